"""Brings a 3-D cloud down to a bag: thinned, or cut to a band of heights like a laser scan."""

import math
from typing import NamedTuple

import numpy as np

from stream_gp._base.events import Points

MOST_POINTS = 2048  # of a thinned cloud: some 50 kB as a message
_FINEST_CELL = 0.05  # metres
_CELL_GROWTH = 1.2  # the least, from one try to the next
_CELL_STRIDES = np.array([1, 1 << 21, 1 << 42])  # number the cells of a grid 100 km wide
_BEARINGS = 720  # a band keeps the nearest point in each half degree
_FARTHEST = 1e9  # some drivers mark no return with the largest float
DECIMALS = 5  # of a metre: single precision holds no more, and messages stay short


class Band(NamedTuple):
    """Heights in metres."""

    low: float
    high: float

    @classmethod
    def parse(cls, text: str) -> "Band":
        try:
            low, high = map(float, text.split(","))
        except ValueError:
            low = high = math.nan
        if not low < high:
            raise ValueError(f"--height-band {text!r} is not LOW,HIGH in metres, with LOW the less")
        return cls(low, high)


def returned(points: Points) -> Points:
    """Drivers mark a beam with no return as NaN, as infinite, or as the sensor's own position."""
    kept: Points = points[(np.abs(points) < _FARTHEST).all(axis=1) & points.any(axis=1)]
    return kept


def thinned(points: Points) -> Points:
    """One point from each cell of a grid that is just coarse enough to leave `MOST_POINTS`."""
    cell = _FINEST_CELL
    while len(points) > MOST_POINTS:
        cells = np.floor(points / cell).astype(np.int64) @ _CELL_STRIDES[: points.shape[1]]
        points = points[np.sort(np.unique(cells, return_index=True)[1])]
        # A cloud is mostly surfaces, so the count falls with the square of the cell.
        cell *= max(math.sqrt(len(points) / MOST_POINTS), _CELL_GROWTH)
    return np.round(points, DECIMALS)


def sliced(points: Points, band: Band) -> Points:
    """What a planar scanner would see of the band: the nearest point at each bearing, in order."""
    flat = points[(band.low <= points[:, 2]) & (points[:, 2] <= band.high), :2]
    bearings = np.floor(np.arctan2(flat[:, 1], flat[:, 0]) * (_BEARINGS / math.tau))
    bearings, ranges = bearings.astype(np.intp) + _BEARINGS // 2, np.hypot(*flat.T)
    least = np.full(_BEARINGS + 1, np.inf)
    np.minimum.at(least, bearings, ranges)
    nearest = np.flatnonzero(ranges == least[bearings])
    _, first = np.unique(bearings[nearest], return_index=True)
    return np.round(flat[nearest[first]], DECIMALS)
