"""Aligning oriented points with a map, and judging the result."""

import math

import numpy as np

from stream_gp._base.compiled import Mask, Singles, kernel
from stream_gp._site.odometry.grid import Bytes, Starts, cell_of, index, nearest
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, rotate, transform

# What a map says of a point.
UNSEEN = 0  # the map has not looked there
AGREES = 1  # it lies on one of the map's surfaces
CONFLICTS = 2  # it lies where the map saw free space
NEAR = 3  # it lies too near a surface to be called either

_ON_SURFACE = 0.6  # cells across a surface, for a point to agree
_BESIDE = 1.5  # cells from the nearest point, for a point to agree or to be near
_BEHIND = 1.4  # cells
_ITERATIONS = 12
_WIDE, _NARROW = 1.5, 0.35  # cells: the residual that halves a pair's pull, at first and at last
_SETTLED = 0.03  # cells: a step this small ends the iteration


@kernel
def placed(points: Singles, i: int, pose: Pose) -> tuple[float, float, float, float]:
    x, y = transform(pose, np.float64(points[i, 0]), np.float64(points[i, 1]))
    nx, ny = rotate(pose, np.float64(points[i, 2]), np.float64(points[i, 3]))
    return x, y, nx, ny


@kernel
def align(
    points: Singles, target: Singles, cell: float, guess: Pose, prior: float, stride: int
) -> Pose:
    """Point-to-line ICP on every `stride`-th point.

    The guess pulls as hard as `prior` points would, and so decides what the walls leave open,
    such as the position along a corridor.
    """
    starts, rows = index(target, cell)
    pose, width = guess, _WIDE * cell
    for _ in range(_ITERATIONS):
        xx, yy, tt, xy, xt, yt = prior, prior, prior, 0.0, 0.0, 0.0
        gx, gy = prior * (guess[0] - pose[0]), prior * (guess[1] - pose[1])
        gt = prior * (guess[3] * pose[2] - guess[2] * pose[3])
        for i in range(0, len(points), stride):
            x, y, nx, ny = query = placed(points, i, pose)
            j = nearest(target, starts, rows, cell, query)[0]
            if j < 0:
                continue
            nx, ny = (nx + target[j, 2]) / 2, (ny + target[j, 3]) / 2
            residual = (target[j, 0] - x) * nx + (target[j, 1] - y) * ny
            lever = (x - pose[0]) * ny - (y - pose[1]) * nx
            weight = width * width / (width * width + residual * residual)
            wx, wy, wt = weight * nx, weight * ny, weight * lever
            xx, yy, tt = xx + wx * nx, yy + wy * ny, tt + wt * lever
            xy, xt, yt = xy + wx * ny, xt + wx * lever, yt + wy * lever
            gx, gy, gt = gx + wx * residual, gy + wy * residual, gt + wt * residual
        # The normal equations, by Cramer's rule.
        a, b, c = yy * tt - yt * yt, xt * yt - xy * tt, xy * yt - xt * yy
        d, e, f = xx * tt - xt * xt, xy * xt - xx * yt, xx * yy - xy * xy
        det = xx * a + xy * b + xt * c
        dx, dy = (a * gx + b * gy + c * gt) / det, (b * gx + d * gy + e * gt) / det
        turn = (c * gx + e * gy + f * gt) / det
        unit = 1 / math.sqrt(1 + turn * turn)
        pose = compose(
            (pose[0] + dx, pose[1] + dy, pose[2], pose[3]), (0.0, 0.0, unit, turn * unit)
        )
        moved = math.sqrt(dx * dx + dy * dy) / cell + 20 * abs(turn)
        if moved < _SETTLED and width <= _NARROW * cell:
            break
        width = max(_NARROW * cell, min(width * 0.75, 4 * moved * cell))
    return pose


@kernel
def _in_the_open(free: Bytes, cell: float, point: tuple[float, float, float, float]) -> bool:
    """Whether beams passed both through a point and behind it. Those that graze a wall do not."""
    x, y, nx, ny = point
    at, behind = (
        cell_of(x, y, cell),
        cell_of(x - _BEHIND * cell * nx, y - _BEHIND * cell * ny, cell),
    )
    return bool(at >= 0 and behind >= 0 and free[at] and free[behind])


@kernel
def open_to_view(points: Singles, free: Bytes, cell: float) -> Mask:
    """Which of a map's own points lie in its free space."""
    found = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        found[i] = _in_the_open(free, cell, placed(points, i, IDENTITY))
    return found


@kernel
def _verdict(
    target: Singles,
    starts: Starts,
    rows: Starts,
    free: Bytes,
    cell: float,
    query: tuple[float, float, float, float],
) -> int:
    x, y = query[0], query[1]
    j, alike, anyhow = nearest(target, starts, rows, cell, query)
    beside = (_BESIDE * cell) * (_BESIDE * cell)
    if anyhow >= beside:
        return CONFLICTS if _in_the_open(free, cell, query) else UNSEEN
    if alike >= beside:
        return NEAR
    across = (target[j, 0] - x) * target[j, 2] + (target[j, 1] - y) * target[j, 3]
    return AGREES if abs(across) < _ON_SURFACE * cell else NEAR


@kernel
def verdicts(points: Singles, pose: Pose, target: Singles, free: Bytes, cell: float) -> Bytes:
    """What the map says of each point."""
    starts, rows = index(target, cell)
    said = np.empty(len(points), np.uint8)
    for i in range(len(points)):
        said[i] = _verdict(target, starts, rows, free, cell, placed(points, i, pose))
    return said


@kernel
def tally(points: Singles, said: Bytes, firm: int) -> tuple[int, int, int, float]:
    """How many points agree, conflict and lie near; and how many agree in the direction with the
    fewest, which is the least eigenvalue of their normals' scatter. A bare corridor gives none.
    Only the first `firm` points can conflict.
    """
    agree = conflict = near = 0
    xx = xy = yy = 0.0
    for i in range(len(points)):
        conflict += said[i] == CONFLICTS and i < firm
        near += said[i] == NEAR
        if said[i] == AGREES:
            nx, ny = np.float64(points[i, 2]), np.float64(points[i, 3])
            agree, xx, xy, yy = agree + 1, xx + nx * nx, xy + nx * ny, yy + ny * ny
    return agree, conflict, near, (xx + yy) / 2 - math.sqrt((xx - yy) * (xx - yy) / 4 + xy * xy)
