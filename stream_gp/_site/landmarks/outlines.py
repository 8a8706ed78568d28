"""The geometry of drawn outlines."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel
from stream_gp._base.floor import Disc, Outline, Polygons, Ring
from stream_gp._site.odometry.poses import IDENTITY, Pose, pose_of, transform


def moved(outline: Outline, pose: Pose) -> Outline:
    if pose == IDENTITY:
        return outline
    if isinstance(outline, Disc):
        return Disc(*transform(pose, float(outline.x), float(outline.y)), outline.radius)
    return Polygons(
        [
            [[transform(pose, float(x), float(y)) for x, y in ring] for ring in part]
            for part in outline.parts
        ]
    )


def union(outlines: Sequence[Outline]) -> Outline:
    if len(outlines) == 1:
        return outlines[0]
    return Polygons([part for outline in outlines for part in _parts(outline)])


def _parts(outline: Outline) -> list[list[Ring]]:
    if isinstance(outline, Polygons):
        return outline.parts
    turns = (pose_of(float(outline.x), float(outline.y), k * math.tau / 32) for k in range(32))
    return [[[transform(turn, float(outline.radius), 0.0) for turn in turns]]]


def area(outline: Outline) -> float:
    if isinstance(outline, Disc):
        return math.pi * outline.radius * outline.radius
    total = 0.0
    for part in outline.parts:
        for number, ring in enumerate(part):
            total += -abs(_signed_area(ring)) if number else abs(_signed_area(ring))
    return max(total, 0.0)


def _signed_area(ring: Ring) -> float:
    return math.fsum(a[0] * b[1] - a[1] * b[0] for a, b in pairwise([*ring, ring[0]])) / 2


class OutlineIndex:
    """Many outlines as arrays. A disc is an edge of no length, with a radius round it. Outer rings
    run anticlockwise and holes clockwise, so that parts may overlap.
    """

    def __init__(self, outlines: Sequence[Outline]) -> None:
        edges = [np.array(_edges(outline), float) for outline in outlines]
        self._edges = np.concatenate([np.empty((0, 4)), *edges])
        self._starts = np.cumsum([0, *map(len, edges)])
        self._radii = np.array([o.radius if isinstance(o, Disc) else 0 for o in outlines], float)
        corners = [(*own[:, :2].min(axis=0), *own[:, :2].max(axis=0)) for own in edges]
        self.boxes = np.reshape(corners, (-1, 4)) + np.outer(self._radii, [-1, -1, 1, 1])

    def depths(self, x: float, y: float, margin: float) -> list[tuple[int, float]]:
        """How far inside each outline (x, y) lies, unless it is over `margin` outside."""
        found = _depths(self.boxes, self._edges, self._starts, self._radii, x, y, margin)
        return [(int(row), depth) for row, depth in found.tolist()]


def _edges(outline: Outline) -> list[tuple[float, ...]]:
    if isinstance(outline, Disc):
        return [(outline.x, outline.y, outline.x, outline.y)]
    edges: list[tuple[float, ...]] = []
    for part in outline.parts:
        for number, ring in enumerate(part):
            corners = [*ring, ring[0]][:: 1 if (_signed_area(ring) > 0) == (number == 0) else -1]
            edges += [(*a, *b) for a, b in pairwise(corners)]
    return edges


@kernel
def _depths(
    boxes: Floats, edges: Floats, starts: Ints, radii: Floats, x: float, y: float, margin: float
) -> Floats:
    found, count = np.empty((len(boxes), 2)), 0
    for row in range(len(boxes)):
        if max(boxes[row, 0] - x, boxes[row, 1] - y, x - boxes[row, 2], y - boxes[row, 3]) > margin:
            continue
        least, winding = math.inf, 0
        for k in range(starts[row], starts[row + 1]):
            ax, ay, bx, by = edges[k, 0] - x, edges[k, 1] - y, edges[k, 2] - x, edges[k, 3] - y
            dx, dy = bx - ax, by - ay
            along = min(max(-(ax * dx + ay * dy) / max(dx * dx + dy * dy, 1e-300), 0.0), 1.0)
            u, v = ax + along * dx, ay + along * dy
            least = min(least, u * u + v * v)
            if (ay > 0) != (by > 0) and ax - ay * dx / dy > 0:
                winding += 1 if by > 0 else -1
        found[count, 0] = row
        found[count, 1] = math.sqrt(least) if winding else radii[row] - math.sqrt(least)
        count += found[count, 1] > -margin
    return found[:count]
