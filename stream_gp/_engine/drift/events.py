"""Counts mistakes or violations as evidence: those on near copies of a bag count once."""

import math

import msgspec
import numpy as np

from stream_gp._base.compiled import kernel
from stream_gp._base.events import Points

_COPY = 0.04  # a near copy's mean and spread are the same to within this share of the spread


class Events(msgspec.Struct):
    """Without it, a robot that parks where the model errs would look like drift."""

    count: int = 0
    moments: list[tuple[float, float]] = []  # on each axis, of the last bag that counted

    def add(self, points: Points) -> bool:
        """Whether it counted."""
        moments = [(mean, spread) for mean, spread in _moments(points).tolist()]
        if self.moments and all(map(_alike, moments, self.moments)):
            return False
        self.count, self.moments = self.count + 1, moments
        return True

    def take(self) -> int:
        count, self.count = self.count, 0
        return count


def _alike(one: tuple[float, float], other: tuple[float, float]) -> bool:
    return max(abs(one[0] - other[0]), abs(one[1] - other[1])) <= _COPY * other[1]


@kernel
def _moments(points: Points) -> Points:
    moments, n = np.zeros((points.shape[1], 2)), max(len(points), 1)
    for axis in range(points.shape[1]):
        mean = points[:, axis].sum() / n
        offsets = points[:, axis] - mean
        moments[axis, 0], moments[axis, 1] = mean, math.sqrt((offsets * offsets).sum() / n)
    return moments
