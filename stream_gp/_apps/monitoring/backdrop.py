"""An imported map as a picture, to lie beneath the plan."""

import io
import math
import zlib
from typing import NamedTuple

import numpy as np
from PIL import Image

from stream_gp._base.events import Points
from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from stream_gp._site.plan.floor_plan import FloorPlan

_KEPT = 8  # pictures
_LONGEST_SIDE = 4096  # pixels; phones refuse much larger pictures
# Unknown, free and occupied, in greys that show on a light page and on a dark one.
_PALETTE = [0, 0, 0, 0, 125, 140, 170, 36, 135, 145, 163, 220]


class Backdrop(NamedTuple):
    origin: tuple[float, float, float]  # x, y and yaw of the lower left corner
    size: tuple[float, float]  # metres
    png: bytes

    @property
    def version(self) -> int:
        return zlib.crc32(self.png)

    def corners(self) -> Points:
        x, y, yaw = self.origin
        corners = np.array([0, 1, 1j, 1 + 1j])
        at = (
            x
            + 1j * y
            + np.exp(1j * yaw) * (corners.real * self.size[0] + 1j * corners.imag * self.size[1])
        )
        return np.column_stack([at.real, at.imag])


_drawn: dict[int, Backdrop] = {}  # by the digest of the map


def backdrop_of(floor: FloorPlan) -> Backdrop | None:
    if (digest := floor.imported_digest()) is None:
        return None
    if known := _drawn.get(digest):
        return known
    for old in list(_drawn)[: -_KEPT + 1]:
        _drawn.pop(old, None)
    return _drawn.setdefault(digest, backdrop(floor.occupancy()))


def backdrop(grid: OccupancyMap) -> Backdrop:
    small = _shrunk(_cropped(grid))
    shades = (small.cells == FREE) + 2 * (small.cells == OCCUPIED).astype(np.uint8)
    image, file = Image.fromarray(shades[::-1]), io.BytesIO()
    image.putpalette(_PALETTE, "RGBA")
    image.save(file, "png", compress_level=1)
    width, height = (side * small.resolution for side in image.size)
    return Backdrop(small.origin, (width, height), file.getvalue())


def _cropped(grid: OccupancyMap) -> OccupancyMap:
    """Mappers pad a map with unknown cells, often to many times its size."""
    known = grid.cells != UNKNOWN
    (bottom, top), (left, right) = (np.flatnonzero(known.any(axis))[[0, -1]] for axis in (1, 0))
    x, y, yaw = grid.origin
    corner = complex(x, y) + np.exp(1j * yaw) * complex(left, bottom) * grid.resolution
    origin = float(corner.real), float(corner.imag), yaw
    return OccupancyMap(grid.cells[bottom : top + 1, left : right + 1], grid.resolution, origin)


def _shrunk(grid: OccupancyMap) -> OccupancyMap:
    """A block takes its greatest value, so that no thin wall is lost."""
    cells, step = grid.cells, math.ceil(max(grid.cells.shape) / _LONGEST_SIDE)
    for axis in (0, 1) if step > 1 else ():
        cells = np.maximum.reduceat(cells, np.arange(0, cells.shape[axis], step), axis)
    return OccupancyMap(cells, grid.resolution * step, grid.origin)
