"""A site's floor as other tools describe it: an occupancy map, and the outlines of places."""

from dataclasses import dataclass
from typing import TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

FREE, OCCUPIED, UNKNOWN = 0, 100, -1  # as in ROS's OccupancyGrid

Ring: TypeAlias = list[tuple[float, float]]  # the first corner is not repeated at the end


@dataclass(frozen=True, eq=False)
class OccupancyMap:
    cells: NDArray[np.int8]  # (rows, columns); row 0 is the bottom
    resolution: float  # metres in a cell
    origin: tuple[float, float, float]  # x, y and yaw of the lower left corner


class Disc(msgspec.Struct, frozen=True, tag="disc"):
    x: float
    y: float
    radius: float


class Polygons(msgspec.Struct, frozen=True, tag="polygons"):
    """Each part is an outer ring, followed by the rings of its holes."""

    parts: list[list[Ring]]


Outline: TypeAlias = Disc | Polygons
