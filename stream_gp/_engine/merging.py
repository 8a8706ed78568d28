"""Merges one robot's last few scans by odometry, so that a bag shows more than one glance does."""

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from stream_gp._base.events import Points, Pose, RefusedError

_FAR = 1e12  # no coordinate below this can overflow when it is turned, moved or snapped


class Merger:
    """Keeps the last `scans` bags in the odometry's frame, and thins their union to a grid."""

    def __init__(self, scans: int, cell: float, state: Iterable[Points] = ()) -> None:
        self._cell = cell
        self._recent = deque(state, maxlen=scans)

    def state(self) -> list[Points]:
        return list(self._recent)

    @property
    def nbytes(self) -> int:
        return sum(scan.nbytes for scan in self._recent)

    def merge(self, points: Points, frame: Pose, max_points: float = math.inf) -> Points:
        """Add a bag whose axes lie at `frame`, and give the recent bags' points in those axes.

        The older bags are left out if the result would have more than `max_points`.
        """
        if points.shape[1] != 2 and len(points):
            detail = f"merging needs points in the plane, not in {points.shape[1]}-D"
            raise RefusedError("invalid_points", detail)
        if not (np.abs(np.append(points, frame)) < _FAR).all():
            detail = f"merging needs points and odometry below {_FAR:g} in size"
            raise RefusedError("invalid_points", detail)
        origin, angle = np.array(frame[:2]), frame[2]
        self._recent.append(_turned(points.reshape(-1, 2), angle) + origin)
        while True:
            seen = _turned(np.concatenate(self._recent) - origin, -angle)
            # As complex numbers the rows sort far faster than with `axis=0`. Zero drops -0.0.
            cells = np.unique((np.rint(seen / self._cell) + 0.0).view(np.complex128))
            if len(cells) <= max_points or len(self._recent) == 1:
                return np.round(cells.view(np.float64).reshape(-1, 2) * self._cell, 9)
            self._recent.popleft()


def _turned(points: Points, angle: float) -> Points:
    """No matrix product: a replay must round alike on every machine."""
    cos, sin = round(math.cos(angle), 12), round(math.sin(angle), 12)
    x, y = points.T
    return np.column_stack([cos * x - sin * y, sin * x + cos * y])
