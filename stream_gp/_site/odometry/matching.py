"""Aligning oriented points with a map, and judging the result."""

import math
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Mask, Singles, kernel, lean_kernel
from stream_gp._site.odometry.grid import (
    Bytes,
    Point,
    Starts,
    cell_of,
    index,
    is_free,
    nearest,
)
from stream_gp._site.odometry.poses import Pose, compose, rotate, transform
from stream_gp._site.odometry.scans import HITS

# What a map says of a point.
UNSEEN = 0  # the map has not looked there
AGREES = 1  # it lies on one of the map's surfaces
CONFLICTS = 2  # it lies where the map saw free space
NEAR = 3  # it lies too near a surface to be called either
BEYOND = 4  # it lies off the grid
ROUGH = 5  # it agrees, but only just

_ON_SURFACE = 0.6  # cells across a surface, for a point to agree
BESIDE = 1.5  # cells along a surface or behind it that still belong to it
_ITERATIONS = 12
_WIDE, _NARROW = 1.5, 0.35  # cells: the residual that halves a pair's pull, at first and at last
_PAIRED = 0.4  # cells that the points may move before their neighbours are looked for again
_SETTLED = 0.05  # cells: a step this small ends the iteration


class Tally(NamedTuple):
    """How many points had each verdict."""

    unseen: int
    agree: int
    conflict: int
    near: int
    firm_conflict: int  # by points that were seen more than once
    posts: int  # that agree
    rough: int  # among those that agree
    xx: float  # the scatter of the normals that agree
    xy: float
    yy: float

    @property
    def support(self) -> float:
        """How many agree in the direction with the fewest. A bare corridor gives none."""
        half = (self.xx - self.yy) / 2
        return max((self.xx + self.yy) / 2 - math.sqrt(half * half + self.xy * self.xy), 0.0)


class Surfaces:
    """Oriented points and the free space between them, indexed for matching.

    Each method's `pose` places the frame of the given points in this map's frame.
    """

    def __init__(self, points: Singles, free: Bytes, cell: float) -> None:
        self.points, self.starts = index(points, cell)
        self.free = free  # a bit for each cell
        self.cell = cell

    def align(self, points: Singles, pose: Pose, prior: float, most: int) -> Pose:
        """Point-to-line ICP on at `most` of the points. `pose` pulls as `prior` points would."""
        stride = 1 + len(points) // most
        return align(points, self.points, self.starts, self.cell, pose, prior, stride)

    def verdicts(self, points: Singles, pose: Pose) -> Bytes:
        return verdicts(points, pose, self.points, self.starts, self.free, self.cell)

    def tally(self, points: Singles, pose: Pose) -> Tally:
        return Tally(*tally(points, pose, self.points, self.starts, self.free, self.cell))

    def conflicts(self, points: Singles, pose: Pose, their_cell: float) -> Mask:
        """Quicker than `verdicts`, since most points are not in free space."""
        beside = BESIDE * max(self.cell, their_cell)
        return conflicts(points, pose, self.points, self.starts, self.free, self.cell, beside)


@lean_kernel
def placed(points: Singles, i: int, pose: Pose) -> Point:
    x, y = transform(pose, np.float64(points[i, 0]), np.float64(points[i, 1]))
    nx, ny = rotate(pose, np.float64(points[i, 2]), np.float64(points[i, 3]))
    return x, y, nx, ny


@kernel
def moved(points: Singles, pose: Pose) -> Singles:
    result = points.copy()
    for i in range(len(points)):
        result[i, 0], result[i, 1], result[i, 2], result[i, 3] = placed(points, i, pose)
    return result


@kernel
def align(
    points: Singles,
    target: Singles,
    starts: Starts,
    cell: float,
    guess: Pose,
    prior: float,
    stride: int,
) -> Pose:
    """The guess decides what the walls leave open, such as the position along a corridor."""
    pose, width, strayed = guess, _WIDE * cell, math.inf
    pairs = np.empty(len(points), np.int64)
    for _ in range(_ITERATIONS):
        xx, yy, tt, xy, xt, yt = prior, prior, prior, 0.0, 0.0, 0.0
        gx, gy = prior * (guess[0] - pose[0]), prior * (guess[1] - pose[1])
        gt = prior * (guess[3] * pose[2] - guess[2] * pose[3])
        if strayed > _PAIRED:
            strayed, reach = 0.0, max(2 * width, BESIDE * cell)
            for i in range(0, len(points), stride):
                pairs[i] = nearest(target, starts, cell, placed(points, i, pose), reach)[0]
        for i in range(0, len(points), stride):
            j = pairs[i]
            if j < 0:
                continue
            x, y, nx, ny = placed(points, i, pose)
            ex, ey = target[j, 0] - x, target[j, 1] - y
            nx, ny = (nx + target[j, 2]) / 2, (ny + target[j, 3]) / 2
            posts = nx == 0 and ny == 0
            for axis in range(1 + posts):  # two posts pull along both axes
                if posts:
                    nx, ny = 1.0 - axis, 0.0 + axis
                residual = ex * nx + ey * ny
                lever = (x - pose[0]) * ny - (y - pose[1]) * nx
                square = ex * ex + ey * ey if posts else residual * residual
                weight = width * width / (width * width + square)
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
        step = math.sqrt(dx * dx + dy * dy) / cell + 20 * abs(turn)
        strayed += step
        if step < _SETTLED and width <= _NARROW * cell:
            break
        width = max(_NARROW * cell, min(width * 0.75, 4 * step * cell))
    return pose


@lean_kernel
def in_the_open(free: Bytes, cell: float, point: Point, depth: float) -> bool:
    """Whether beams passed both through a point and behind it. Those that graze a wall do not."""
    x, y, nx, ny = point
    return is_free(free, x, y, cell) and is_free(free, x - depth * nx, y - depth * ny, cell)


@kernel
def verdicts(
    points: Singles, pose: Pose, target: Singles, starts: Starts, free: Bytes, cell: float
) -> Bytes:
    said, beside = np.empty(len(points), np.uint8), (BESIDE * cell) * (BESIDE * cell)
    for i in range(len(points)):
        x, y, nx, ny = query = placed(points, i, pose)
        j, alike, anyhow = nearest(target, starts, cell, query, 1.01 * BESIDE * cell)
        if cell_of(x, y, cell) < 0:
            said[i] = BEYOND
        elif anyhow >= beside:
            said[i] = CONFLICTS if in_the_open(free, cell, query, BESIDE * cell) else UNSEEN
        elif alike >= beside:
            said[i] = NEAR
        else:
            if target[j, 2] or target[j, 3]:
                nx, ny = np.float64(target[j, 2]), np.float64(target[j, 3])
            across = (target[j, 0] - x) * nx + (target[j, 1] - y) * ny
            across = abs(across) if nx or ny else math.sqrt(alike / 2)
            across /= _ON_SURFACE * cell
            said[i] = AGREES if across < 0.5 else ROUGH if across < 1 else NEAR
    return said


@kernel
def conflicts(
    points: Singles,
    pose: Pose,
    target: Singles,
    starts: Starts,
    free: Bytes,
    cell: float,
    beside: float,
) -> Mask:
    found = np.zeros(len(points), np.bool_)
    for i in range(len(points)):
        query = placed(points, i, pose)
        if in_the_open(free, cell, query, beside):
            found[i] = nearest(target, starts, cell, query, 1.01 * beside)[2] >= beside * beside
    return found


@kernel
def tally(
    points: Singles, pose: Pose, target: Singles, starts: Starts, free: Bytes, cell: float
) -> tuple[int, int, int, int, int, int, int, float, float, float]:
    said = verdicts(points, pose, target, starts, free, cell)
    unseen = agree = conflict = near = firm = posts = rough = 0
    xx = xy = yy = 0.0
    for i in range(len(points)):
        unseen += said[i] == UNSEEN
        near += said[i] == NEAR
        conflict += said[i] == CONFLICTS
        firm += said[i] == CONFLICTS and points[i, HITS] > 1
        rough += said[i] == ROUGH
        if said[i] == AGREES or said[i] == ROUGH:
            nx, ny = np.float64(points[i, 2]), np.float64(points[i, 3])
            post = nx == 0 and ny == 0
            agree, posts = agree + 1, posts + post
            xx, xy, yy = xx + nx * nx + post, xy + nx * ny, yy + ny * ny + post
    return unseen, agree, conflict, near, firm, posts, rough, xx, xy, yy
