"""Spreads the drift of a part's loops over their links, by least squares.

Headings are solved first and positions second, so both problems are linear. Conjugate gradients in
a kernel give the same bits on every machine, which a library's solver would not.
"""

import numpy as np

from stream_gp._base.compiled import Floats, Ints, kernel, lean_kernel
from stream_gp._site.map.graph import COST, Graph
from stream_gp._site.odometry.poses import Pose, between, compose, heading_of, pose_of, transform

_CLOSE_ENOUGH = 1e-8  # of the first squared residual
_MOST_STEPS = 400  # which bounds the time; the drift then spreads over this many links each way
_STILL = 5e-5  # metres or radians of movement that are not worth storing


def straighten(graph: Graph, part: int) -> None:
    """The part's fixed submaps stay where they are, or else its oldest does."""
    slots = graph.members(part)
    nodes = [graph.nodes[slot] for slot in slots]
    loose = np.zeros(len(graph.parts), bool)
    loose[slots] = [not node.fixed for node in nodes]
    if not any(node.fixed for node in nodes):
        loose[graph.slots[min(node.number for node in nodes)]] = False
    poses = graph.poses.copy()
    _straighten(poses, graph.ends, graph.links, np.flatnonzero(loose))
    moved = np.abs(poses - graph.poses).max(axis=1) > _STILL
    for slot, node in zip(slots, nodes, strict=True):
        if moved[slot]:
            graph.put(slot, node._replace(pose=tuple(poses[slot].tolist())))


@lean_kernel
def _row(values: Floats, k: int) -> Pose:
    return values[k, 0], values[k, 1], values[k, 2], values[k, 3]


@kernel
def _straighten(poses: Floats, ends: Ints, links: Floats, loose: Ints) -> None:
    for axis in (2, 0, 1):
        pull = np.zeros(len(poses))
        for slot in loose:
            for column in range(ends.shape[1]):
                end = ends[slot, column]
                if end >= 0:
                    error = _error(_row(poses, slot), _row(links[slot], column), _row(poses, end))
                    pull[slot] += error[axis] / links[slot, column, COST]
        shift = _solve(ends, links, loose, pull)
        for slot in loose:
            if axis < 2:
                poses[slot, axis] += shift[slot]
            else:
                turned = compose(_row(poses, slot), pose_of(0.0, 0.0, shift[slot]))
                poses[slot, 2], poses[slot, 3] = turned[2], turned[3]


@lean_kernel
def _error(start: Pose, link: Pose, end: Pose) -> tuple[float, float, float]:
    """How far a link's end lies from where it should. Both ends' headings count alike."""
    x, y = transform(start, link[0], link[1])
    back = between(link, (0.0, 0.0, 1.0, 0.0))
    u, v = transform(end, back[0], back[1])
    turn = heading_of(between(compose(start, link), end))
    return (end[0] - x + u - start[0]) / 2, (end[1] - y + v - start[1]) / 2, turn


@kernel
def _solve(ends: Ints, links: Floats, loose: Ints, residual: Floats) -> Floats:
    """Solves the graph's Laplacian system, in which every other slot stays at zero."""
    solution, direction, image = np.zeros(len(ends)), residual.copy(), np.zeros(len(ends))
    square = 0.0
    for slot in loose:
        square += residual[slot] * residual[slot]
    enough = max(square * _CLOSE_ENOUGH, 1e-20)
    for _ in range(min(2 * len(loose), _MOST_STEPS)):
        if square <= enough:
            break
        curvature = 0.0
        for slot in loose:
            total = 0.0
            for column in range(ends.shape[1]):
                end = ends[slot, column]
                if end >= 0:
                    total += (direction[slot] - direction[end]) / links[slot, column, COST]
            image[slot], curvature = total, curvature + total * direction[slot]
        step, before = square / curvature, square
        square = 0.0
        for slot in loose:
            solution[slot] += step * direction[slot]
            residual[slot] -= step * image[slot]
            square += residual[slot] * residual[slot]
        for slot in loose:
            direction[slot] = residual[slot] + square / before * direction[slot]
    return solution
