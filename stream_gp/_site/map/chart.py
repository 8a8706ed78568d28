"""The occupancy map that a site was imported from, kept whole so that it can be exported again."""

import math
import zlib
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from stream_gp._base.compiled import Floats
from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap
from stream_gp._site.odometry.poses import inverse, pose_of, transform


@dataclass(frozen=True, eq=False)
class Chart:
    deflated: bytes
    shape: tuple[int, int]
    resolution: float
    origin: tuple[float, float, float]

    @classmethod
    def of(cls, map: OccupancyMap) -> Self:
        cells, (x, y, yaw) = np.ascontiguousarray(map.cells, np.int8), map.origin
        deflated, (rows, columns) = zlib.compress(cells.data, 3), cells.shape
        return cls(deflated, (rows, columns), map.resolution, (float(x), float(y), float(yaw)))

    @property
    def map(self) -> OccupancyMap:
        raw = zlib.decompressobj().decompress(self.deflated, math.prod(self.shape))
        cells = np.frombuffer(raw, np.int8).reshape(self.shape)
        return OccupancyMap(cells, self.resolution, self.origin)

    @property
    def digest(self) -> int:
        return zlib.crc32(self.deflated)

    @property
    def nbytes(self) -> int:
        return len(self.deflated)

    def covers(self, x: float, y: float) -> bool:
        u, v = transform(inverse(pose_of(*self.origin)), float(x), float(y))
        return (
            0 <= u / self.resolution <= self.shape[1] and 0 <= v / self.resolution <= self.shape[0]
        )

    def painted(self, appeared: Floats, vanished: Floats, cell: float) -> "Chart":
        return Chart.of(paint(self.map, [(appeared, vanished)], cell))


def paint(map: OccupancyMap, edits: list[tuple[Floats, Floats]], cell: float) -> OccupancyMap:
    """The map with each edit's new walls and gaps, whose positions lie about a cell apart."""
    cells, frame = map.cells.copy(), inverse(pose_of(*map.origin))
    # A gap is cut wider than a wall is drawn, since the wall that was there may be fat.
    strokes = (((gaps, FREE, 1.25), (walls, OCCUPIED, 0.6)) for walls, gaps in edits)
    for points, value, radius in chain.from_iterable(strokes):
        reach = max(radius * cell / map.resolution, 0.75)
        for x, y in points.tolist():
            u, v = (each / map.resolution for each in transform(frame, x, y))
            rows, columns = (
                np.arange(max(int(at - reach), 0), min(int(at + reach) + 1, size))
                for at, size in zip((v, u), cells.shape, strict=True)
            )
            dv, du = np.nonzero(
                np.add.outer((rows + 0.5 - v) ** 2, (columns + 0.5 - u) ** 2) < reach**2
            )
            cells[rows[dv], columns[du]] = value
    return OccupancyMap(cells, map.resolution, map.origin)
