"""Merges one robot's last few scans by odometry, so that a bag shows more than one glance does."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

import numpy as np

from stream_gp._base.events import Points, Pose, Reading, RefusedError, Scan
from stream_gp._base.settings import ModelSettings

_FAR = 1e12  # no coordinate below this can overflow when it is turned, moved or snapped


def file_settings(settings: ModelSettings) -> dict[str, Any]:
    """What a model's file must say of merging, since it decides which points a scan gives."""
    cell = {"merge_cell": settings.merge_cell} if settings.merges else {}
    return {"merge_scans": settings.merge_scans, **cell}


class Merger:
    """Keeps the last `scans` bags in the odometry's frame, and thins their union to a grid."""

    def __init__(self, scans: int, cell: float, state: Iterable[Points] = ()) -> None:
        self._cell = cell
        self._recent = deque(state, maxlen=scans)

    @classmethod
    def of(cls, settings: ModelSettings, state: Iterable[Points] = ()) -> "Merger":
        return cls(settings.merge_scans, settings.merge_cell, state)

    def merge_bag(
        self, reading: Reading, points: Points, odometry: Pose | None, max_points: int
    ) -> Points:
        if odometry is None:
            raise RefusedError("invalid_message", "--merge-scans needs `odometry` with each bag")
        x, y, angle = odometry
        if isinstance(reading, Scan):
            angle -= reading.heading or 0  # the points are north up already
        return self.merge(points, (x, y, angle), max_points)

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
