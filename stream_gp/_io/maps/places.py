"""Reads a list of named places in any of its forms, and checks it against the map."""

import math
import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.events import Label
from stream_gp._base.floor import Disc, OccupancyMap, Outline
from stream_gp._io.files.columns import TOTAL
from stream_gp._io.files.headed import HeadedTable
from stream_gp._io.files.source import Source, quoted
from stream_gp._io.json.sizes import MAX_TEXT
from stream_gp._io.maps.entries import Entry, Point
from stream_gp._io.maps.geojson import MOST_BYTES, read_geojson, signed_area
from stream_gp._io.maps.nav2_places import read_nav2_places

MOST_PLACES = 1000  # as many landmarks as a worker takes by default
USUAL_RADIUS = 1.0

_MOST_OTHER_BYTES = 1 << 20
_LARGEST_RADIUS = 100.0
_LEAST_SPAN = 0.05  # a site spans less than this in degrees, and more in metres
_JSON = re.compile(rb"[\s\0\x80-\xff]*\{")  # after any byte-order mark
_YAML = re.compile(r"\s*(docks|waypoints|ros__parameters):")
_METRES = "positions are metres in the map's frame, not degrees or pixels"


def read_places(
    path: str | os.PathLike[str],
    grid: OccupancyMap | None = None,
    *,
    radius: float | None = None,
    frame: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
) -> dict[Label, Outline]:
    """`radius` is for points that have none. With a `frame`, places in other frames are left out.

    Raises InputError, a ValueError, that names the place and the cause.
    """
    with Source(path) as source:
        entries = list(islice(_entries(source, decimal), MOST_PLACES + 1))
    if len(entries) > MOST_PLACES:
        raise source.error(None, f"it has more than {MOST_PLACES:,} places")
    entries = [entry for entry in entries if _is_in_frame(source, entry, frame)]
    if entries:
        _check_extent(source, entries)
    places: dict[Label, Outline] = {}
    for entry in entries:
        try:
            name, outline = _name(entry), _outline(entry, radius)
            if name in places:
                raise ValueError("is given twice")
            if grid:
                _check_on_map(_corners(entry), grid)
        except ValueError as error:
            raise source.error(entry.number, f"{quoted(str(entry.name))} {error}") from None
        places[name] = outline
    bare = sum(isinstance(each.shape, Point) and each.shape.radius is None for each in entries)
    if bare and radius is None:
        remark = f"taking a radius of {USUAL_RADIUS:g} m for the {bare:,} with none"
        source.warn(None, f"{remark}; --radius gives another")
    return places


def _entries(source: Source, decimal: Literal["point", "comma"] | None) -> Iterator[Entry]:
    is_json = source.suffix in (".geojson", ".json") or bool(_JSON.match(source.start))
    source.limit(MOST_BYTES if is_json else _MOST_OTHER_BYTES)
    head = [line for _, line in islice(source.peek(), 100)]
    if not head:
        raise source.error(None, "there is nothing to read: it is empty")
    if is_json:
        return read_geojson(source)
    if source.suffix in (".yaml", ".yml") or any(map(_YAML.match, head)):
        return read_nav2_places(source)
    return _read_table(source, decimal)


def _read_table(source: Source, decimal: Literal["point", "comma"] | None) -> Iterator[Entry]:
    table = HeadedTable(source, "a table of places", ("name", "x", "y"), ("radius", "frame"))
    rows = list(islice(table, MOST_PLACES + 1))
    if not rows:
        raise source.error(None, "there are no rows of data")
    if len(rows) > 2 and TOTAL.fullmatch(name := rows[-1][1]["name"]):
        cause = "looks like a row of totals; remove it, or move the place to another row"
        raise source.error(rows[-1][0], f"{quoted(name)} {cause}")
    number = table.numbers(rows, ("x", "y", "radius"), decimal)
    for line, row in rows:
        radius = number(line, row["radius"]) if row.get("radius") else None
        point = Point(number(line, row["x"]), number(line, row["y"]), radius)
        yield Entry(line, row["name"], point, row.get("frame") or None)


def _is_in_frame(source: Source, entry: Entry, frame: str | None) -> bool:
    if entry.frame is None or entry.frame.lstrip("/") == (frame or "map").lstrip("/"):
        return True
    remark = f"{quoted(str(entry.name))} is in the frame {quoted(entry.frame)}"
    if frame is None:
        advice = "name the map's frame with --map-frame, which leaves out the places in others"
        raise source.error(entry.number, f"{remark}, not 'map'; {advice}")
    source.warn(entry.number, f"{remark}, so it is left out")
    return False


def _check_extent(source: Source, entries: list[Entry]) -> None:
    corners = np.concatenate([_corners(entry) for entry in entries])
    if 0 < (span := np.ptp(corners, axis=0).max()) < _LEAST_SPAN:
        raise source.error(None, f"all its places lie within {span:.2g} of each other: {_METRES}")


def _corners(entry: Entry) -> NDArray[np.float64]:
    if isinstance(entry.shape, Point):
        return np.array([entry.shape[:2]])
    return np.array([corner for part in entry.shape.parts for ring in part for corner in ring])


def _name(entry: Entry) -> Label:
    if not isinstance(entry.name, str):
        return entry.name
    name = unicodedata.normalize("NFC", entry.name.strip())
    if not 0 < len(name) <= MAX_TEXT or re.search("[\0-\x1f\ud800-\udfff]", name):
        raise ValueError(f"is no name: that has 1 to {MAX_TEXT:,} printable characters")
    return name


def _outline(entry: Entry, usual: float | None) -> Outline:
    if not isinstance(entry.shape, Point):
        if not all(signed_area(part[0]) for part in entry.shape.parts):
            raise ValueError("has an outline that encloses no area, or crosses itself")
        return entry.shape
    x, y, own = entry.shape
    radius = next(each for each in (own, usual, USUAL_RADIUS) if each is not None)
    if not 0 < radius <= _LARGEST_RADIUS:
        raise ValueError(f"needs a radius above 0 and up to {_LARGEST_RADIUS:g} m, not {radius:g}")
    return Disc(x, y, radius)


def _check_on_map(corners: NDArray[np.float64], grid: OccupancyMap) -> None:
    """An outline may reach past the map's edge."""
    x, y, yaw = grid.origin
    cos, sin = math.cos(yaw), math.sin(yaw)
    own = (corners - (x, y)) @ [[cos, -sin], [sin, cos]]
    width, height = size = grid.resolution * np.array(grid.cells.shape[::-1])
    if (own.max(axis=0) < 0).any() or (own.min(axis=0) > size).any():
        at = f"at {corners[0, 0]:g}, {corners[0, 1]:g}"
        extent = f"which is {width:g} by {height:g} m from {x:g}, {y:g}"
        raise ValueError(f"lies off the map, {extent}, {at}: {_METRES}")
