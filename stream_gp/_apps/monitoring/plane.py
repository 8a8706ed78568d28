"""Points as they are drawn: on a plane, and not too many."""

from collections.abc import Iterable

import numpy as np

from stream_gp._base.events import Points

Plane = list[tuple[float, float]]

_MOST_POINTS = 1500


def flat(points: Points) -> Points:
    """The first two axes. Points on a line are drawn at height zero."""
    plane = np.zeros((len(points), 2))
    plane[:, : points.shape[1]] = points[:, :2]
    return plane


def listed(points: Points, most: int = _MOST_POINTS) -> Plane:
    return [(x, y) for x, y in flat(points[:: 1 + len(points) // most]).tolist()]


def bounds(layers: Iterable[Points], margin: float) -> Points:
    """The low and the high corner of a box round them all, with a share of its size to spare."""
    plane = np.concatenate([np.empty((0, 2)), *map(flat, layers)])
    plane = plane[np.isfinite(plane).all(axis=1)]
    low, high = (plane.min(axis=0), plane.max(axis=0)) if len(plane) else np.zeros((2, 2))
    spare = np.where(high > low, margin * (high - low), np.maximum(np.abs(high), 1))
    return np.array([low - spare, high + spare])
