"""Reads the YAML file and the image that ROS's `map_server` loads."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from yaml import Node

from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from stream_gp._io.files.source import InputError, Source, quoted
from stream_gp._io.maps.yaml_file import MOST_BYTES, YamlFile, line_of

MOST_CELLS = 100_000_000
LONGEST_SIDE = 65_536
FARTHEST = 1e7  # metres from the frame's origin, which allows for UTM
OCCUPIED_THRESH, FREE_THRESH, UNKNOWN_GREY = 0.65, 0.196, 205  # as ROS's savers write them

_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")
_IMAGE_STARTS = (b"P2", b"P5", b"\x89PNG", b"BM")
_STRIP = 1 << 20  # pixels converted at a time
_MODES = ("trinary", "scale", "raw")
_NEGATE = dict.fromkeys(["0", "false", "no", "off"], False)
_NEGATE |= dict.fromkeys(["1", "true", "yes", "on"], True)


@dataclass(frozen=True)
class _Legend:
    """What the shades mean. A graded cell between the thresholds is neither wall nor floor."""

    raw: bool
    negate: bool
    occupied: float
    free: float


def read_map(path: str | os.PathLike[str]) -> OccupancyMap:
    """Raises InputError, a ValueError, that names the file and the cause."""
    with Source(path) as source:
        if source.start.startswith(_IMAGE_STARTS):
            raise source.error(None, "this is the map's image: name its YAML file")
        source.limit(MOST_BYTES)
        file = YamlFile(source)
    fields = file.mapping(file.root, "a map's file")
    for name in ("image", "resolution", "origin"):
        if name not in fields:
            raise source.error(None, f"it has no `{name}`, which a map's YAML file needs")
    resolution = file.number(fields["resolution"], "resolution")
    if not 0.001 <= resolution <= 1:
        cause = f"resolution is metres a pixel, from 0.001 to 1, not {resolution:g}"
        raise file.error(fields["resolution"], cause)
    origin, legend = _origin(file, fields["origin"]), _legend(file, fields)
    return OccupancyMap(_cells(image_path(file, fields["image"]), legend), resolution, origin)


def _origin(file: YamlFile, node: Node) -> tuple[float, float, float]:
    *position, turn = file.triple(node, "origin", "[x, y, yaw]")
    x, y = (file.number(each, "origin") for each in position)
    if max(abs(x), abs(y)) > FARTHEST:
        raise file.error(node, f"origin is more than {FARTHEST:,.0f} metres away")
    # ROS 1's saver writes -nan for a map that was published with no orientation.
    is_unset = file.text(turn, "origin").casefold().lstrip("+-.") == "nan"
    yaw = 0.0 if is_unset else file.number(turn, "origin")
    if abs(yaw) > 6.3:
        raise file.error(node, f"the origin's yaw is in radians, so {yaw:g} is more than a turn")
    if yaw:
        remark = f"turning the map by its origin's yaw of {yaw:g} rad, as RViz does"
        file.source.warn(line_of(node), f"{remark}; AMCL ignores it, so its poses will differ")
    return x, y, yaw


def _legend(file: YamlFile, fields: dict[str, Node]) -> _Legend:
    def choice(name: str, choices: tuple[str, ...], listed: str) -> str:
        text = file.text(fields[name], name).casefold() if name in fields else choices[0]
        if text not in choices:
            raise file.error(fields[name], f"{name} must be {listed}, not {quoted(text)}")
        return text

    def threshold(name: str, usual: float) -> float:
        value = file.number(fields[name], name) if name in fields else usual
        if not 0 <= value <= 1:
            raise file.error(fields[name], f"{name} must be from 0 to 1, not {value:g}")
        return value

    occupied = threshold("occupied_thresh", OCCUPIED_THRESH)
    free = threshold("free_thresh", FREE_THRESH)
    if free > occupied:
        cause = f"free_thresh, {free:g}, is above occupied_thresh, {occupied:g}"
        raise file.source.error(None, cause)
    raw = choice("mode", _MODES, "trinary, scale or raw") == "raw"
    negate = _NEGATE[choice("negate", tuple(_NEGATE), "0, 1, true or false")]
    return _Legend(raw, negate, occupied, free)


def image_path(file: YamlFile, node: Node) -> Path:
    """Savers wrote the path as it was typed, so the image may lie beside the YAML file instead."""
    name, folder = file.text(node, "image"), (file.source.path or Path()).parent
    named = folder / os.path.expanduser(name)  # noqa: PTH111 (Path's raises for an unknown user)
    for path in (named, folder / PureWindowsPath(name).name):
        if os.path.isfile(path):  # noqa: PTH113 (Path's raises for a name that is too long)
            return path
    raise file.error(node, f"the image {quoted(name)} is neither there nor beside this file")


def _cells(path: Path, legend: _Legend) -> NDArray[np.int8]:
    with _opened(path) as image:
        width, height = image.size
        cells = np.empty((height, width), np.int8)
        from_top, rows = cells[::-1], max(1, _STRIP // width)
        for top in range(0, height, rows):
            strip = image.crop((0, top, width, min(top + rows, height)))
            from_top[top : top + rows] = _classified(strip, legend)
    return cells


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The size is checked from the header, before any pixel is unpacked."""
    too_large = f"a map may have {MOST_CELLS:,} pixels, and {LONGEST_SIDE:,} on a side"
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MOST_CELLS or max(image.size) > LONGEST_SIDE:
                raise Image.DecompressionBombError
            image.load()
        except Image.DecompressionBombError:
            raise InputError(f"{path}: the image is too large: {too_large}") from None
        except UnidentifiedImageError:
            raise InputError(f"{path}: this is no PGM, PNG, BMP, JPEG, TIFF or GIF image") from None
        except Exception as error:  # each of Pillow's decoders raises its own
            raise InputError(f"{path}: the image is damaged or cut short ({error})") from None
        if image.mode == "F" or (image.mode == "I" and image.format != "PPM"):
            raise InputError(f"{path}: the image has 32 bits a pixel: save it with 8 or 16")
        yield image


def _classified(strip: Image.Image, legend: _Legend) -> NDArray[np.int8]:
    """A colour's shade is the mean of its channels. A pixel that is not opaque is unknown."""
    if strip.mode.startswith("I") or strip.mode == "L":  # Pillow would clip 16 bits to white
        shades = np.asarray(strip)
        white = 255 if strip.mode == "L" else 65_535
        is_clear = shades == strip.info.get("transparency", -1)
    else:
        red, green, blue, alpha = map(np.asarray, strip.convert("RGBA").split())
        shades, white, is_clear = red.astype(np.uint16) + green + blue, 3 * 255, alpha < 255
    return np.where(is_clear, np.int8(UNKNOWN), _meanings(legend, white)[shades])


@cache
def _meanings(legend: _Legend, white: int) -> NDArray[np.int8]:
    """The cell for each shade from black to `white`."""
    shades = np.arange(white + 1) / white
    if legend.raw:
        occupancy = np.rint(255 * shades) / 100
        is_unknown = occupancy > 1
    else:
        occupancy = shades if legend.negate else 1 - shades
        # Nav2's saver long wrote free_thresh: 0.25, by which its own unknown grey would be free.
        is_unknown = np.rint(255 * (1 - occupancy)) == UNKNOWN_GREY
        is_unknown &= occupancy < legend.free
    is_wall = (occupancy > legend.occupied) | (occupancy == 1)
    is_free = (occupancy < legend.free) | (occupancy == 0)
    cells = np.select([is_unknown, is_wall, is_free], [UNKNOWN, OCCUPIED, FREE], UNKNOWN)
    return cells.astype(np.int8)
