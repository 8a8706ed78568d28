"""Places in GeoJSON, in the map's metres. A stated `crs` is ignored: Nav2's graphs state one."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np

from stream_gp._base.events import Label
from stream_gp._base.floor import Disc, Outline, Polygons, Ring
from stream_gp._base.outputs import Output
from stream_gp._io.files.source import Source, quoted
from stream_gp._io.maps.entries import Entry, Point
from stream_gp._io.maps.map_reader import FARTHEST

MOST_BYTES = 8 << 20

_MOST_CONTAINERS = 200_000  # a corner is one
_LINES = ("LineString", "MultiLineString")


def geojson(outlines: Mapping[Any, Outline]) -> bytes:
    """A feature a line. A landmark that covers no ground has nothing to draw, and is left out."""
    features = (
        json.dumps(_feature(name, outline), ensure_ascii=False, default=str)
        for name, outline in outlines.items()
        if isinstance(outline, Disc) or outline.parts
    )
    return ('{"type": "FeatureCollection", "features": [\n%s\n]}\n' % ",\n".join(features)).encode()  # noqa: UP031


def _feature(name: Any, outline: Outline) -> dict[str, Any]:
    properties = {"name": name}
    if isinstance(outline, Disc):
        properties["radius"] = outline.radius
        geometry: dict[str, Any] = {"type": "Point", "coordinates": [outline.x, outline.y]}
    else:
        parts = [[_wound(ring, i > 0) for i, ring in enumerate(part)] for part in outline.parts]
        geometry = {"type": "MultiPolygon", "coordinates": parts}
        if len(parts) == 1:
            geometry = {"type": "Polygon", "coordinates": parts[0]}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


def _wound(ring: Ring, is_hole: bool) -> Ring:
    """RFC 7946 closes each ring, and winds outer ones anticlockwise and holes clockwise."""
    closed = [*ring, ring[0]]
    return closed[::-1] if (signed_area(ring) > 0) == is_hole else closed


def signed_area(ring: Ring) -> float:
    x, y = (np.array(ring) - ring[0]).T
    return float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2


def read_geojson(source: Source) -> Iterator[Entry]:
    features = _features(source)
    source.unit = "feature"
    for number, feature in enumerate(features, 1):
        try:
            if place := _place(feature):
                yield Entry(number, *place)
        except ValueError as error:
            raise source.error(number, str(error)) from None


def _features(source: Source) -> list[Any]:
    text = source.text(MOST_BYTES)
    if text.count("[") + text.count("{") > _MOST_CONTAINERS:
        raise source.error(
            None, f"it has more than {_MOST_CONTAINERS:,} corners, lists and objects"
        )
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"this is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise source.error(None, "the JSON is nested too deeply, or has a huge number") from None
    match document:
        case {"type": "FeatureCollection", "features": list(features)}:
            return features
        case {"type": "Feature"}:
            return [document]
    raise source.error(None, "GeoJSON must be a FeatureCollection with `features`, or a Feature")


def _place(feature: Any) -> tuple[Label, Point | Polygons] | None:
    if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
        raise ValueError("a feature must be an object, with `properties` and a `geometry`")
    # GIS programs write `Name` or `NAME`, and null or "" for a field that was left empty.
    given = sorted((feature.get("properties") or {}).items())
    properties = {key.strip().casefold(): value for key, value in given if value not in (None, "")}
    shape: Point | Polygons
    match feature.get("geometry"):
        case {"type": kind} if kind in _LINES and (
            "startid" in properties or "name" not in properties
        ):
            return None  # an edge of a route graph
        case {"type": "Point", "coordinates": at} | {"type": "MultiPoint", "coordinates": [at]}:
            shape = Point(*_position(at), _radius(properties.get("radius")))
        case {"type": "Polygon", "coordinates": rings}:
            shape = Polygons([_polygon(rings)])
        case {"type": "MultiPolygon", "coordinates": [_, *_] as parts}:
            shape = Polygons([_polygon(rings) for rings in parts])
        case _:
            raise ValueError("its geometry must be a Point, a Polygon or a MultiPolygon")
    return _name(properties.get("name", properties.get("id", feature.get("id")))), shape


def _name(value: Any) -> Label:
    if value is True or isinstance(value, str):  # `true` is a model's only landmark
        return value
    if isinstance(value, int | float) and value is not False:
        return str(value).removesuffix(".0")
    raise ValueError("it needs a `name` among its properties, or an `id`, as text or a number")


def _radius(value: Any) -> float | None:
    if value is None:
        return None
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool):
            return float(value)  # a GIS field of text holds it in quotes
    raise ValueError(f"its radius must be a number of metres, not {quoted(str(value))}")


def _polygon(rings: Any) -> list[Ring]:
    if not (rings and isinstance(rings, list) and all(isinstance(ring, list) for ring in rings)):
        raise ValueError("a polygon's coordinates must be a list of rings: [[[x, y], ...]]")
    polygon = [[_position(corner) for corner in ring] for ring in rings]
    polygon = [ring[:-1] if ring[:1] == ring[-1:] else ring for ring in polygon]
    if min(map(len, polygon)) < 3:
        raise ValueError("a polygon's ring needs three corners")
    return polygon


def _position(value: Any) -> tuple[float, float]:
    match value:
        case [x, y, *rest] if len(rest) < 3 and {type(x), type(y)} <= {int, float}:
            if abs(x) <= FARTHEST and abs(y) <= FARTHEST:
                return float(x), float(y)
    raise ValueError(f"a position must be [x, y] in the map's metres, not {quoted(str(value))}")


def _holds_only_places(file: BinaryIO) -> bool:
    """A route graph, or a layer with fields of its own, holds more than we would write back."""
    with suppress(ValueError, TypeError, KeyError), Source(file.name) as source:
        fields = [set(feature["properties"]) for feature in _features(source)]
        return all({"name"} <= each <= {"name", "radius"} for each in fields)
    return False


PLACES = Output("GeoJSON that holds only named places", _holds_only_places)
