"""Kernels that put scans into a map, and move a map to another frame."""

import math

import numpy as np

from stream_gp._base.compiled import Singles, kernel
from stream_gp._site.odometry.grid import SIDE, Bytes, cell_of, index, nearest
from stream_gp._site.odometry.matching import placed
from stream_gp._site.odometry.poses import Pose, transform

HITS, LIFE = 0, 1  # the columns of a local map's counts

MAX_POINTS = 1500  # in one map
LIFETIME = 7  # submaps that a point or a free cell stays for, after it was last seen

_MOST_HITS = 6  # so that what has gone is soon dropped
_MISS = 2  # hits that a point loses when a beam passes through it
_SAME = 0.9  # cells within which a scan's point is one that the map already has
_CLEARANCE = 1.2  # cells before a surface at which a beam stops freeing space


@kernel
def trace(scan: Singles, pose: Pose, cell: float) -> Bytes:
    """The cells that the scan's beams passed through."""
    passed = np.zeros(SIDE * SIDE, np.uint8)
    column, row = pose[0] / cell + SIDE / 2, pose[1] / cell + SIDE / 2
    for i in range(len(scan)):
        x, y, nx, ny = placed(scan, i, pose)
        dx, dy = (x - pose[0]) / cell, (y - pose[1]) / cell
        # A beam at a slant runs close to its wall for longer, so the clearance is measured across.
        share = 1 - _CLEARANCE / max(abs(dx * nx + dy * ny), 1e-9)
        steps = max(abs(dx), abs(dy))
        dx, dy = dx / steps, dy / steps
        for step in range(int(max(share, 0.0) * steps) + 1):
            u, v = column + step * dx, row + step * dy
            if not (0 <= u < SIDE and 0 <= v < SIDE):
                break
            passed[np.uint32(int(v) * SIDE + int(u))] = 1
    for i in range(len(scan)):
        x, y, _, _ = placed(scan, i, pose)
        at = cell_of(x, y, cell)
        if at >= 0:
            passed[at] = 0
    return passed


@kernel
def insert(
    points: Singles, counts: Bytes, free: Bytes, cell: float, scan: Singles, pose: Pose
) -> tuple[Singles, Bytes]:
    """The local map's points and counts with one more scan. `free` is updated in place."""
    passed = trace(scan, pose, cell)
    for at in range(len(free)):
        free[at] = max(free[at], np.uint8(passed[at] * LIFETIME))
    starts, rows = index(points, cell)
    size = min(len(points) + len(scan), MAX_POINTS)
    merged, tallies = np.empty((size, 4), np.float32), np.empty((size, 2), np.uint8)
    seen_as, new = np.zeros(len(points), np.int64), np.zeros(len(scan), np.bool_)
    for i in range(len(scan)):
        query = placed(scan, i, pose)
        j, square, _ = nearest(points, starts, rows, cell, query)
        if square < (_SAME * cell) * (_SAME * cell):
            seen_as[j] = i + 1
        else:
            new[i] = cell_of(query[0], query[1], cell) >= 0
    count = 0
    for i in range(len(scan)):  # first, so that a full map drops its oldest points
        if new[i] and count < size:
            for axis, value in enumerate(placed(scan, i, pose)):
                merged[count, axis] = value
            tallies[count, HITS], tallies[count, LIFE] = 1, LIFETIME
            count += 1
    for j in range(len(points)):
        x, y = np.float64(points[j, 0]), np.float64(points[j, 1])
        nx, ny = np.float64(points[j, 2]), np.float64(points[j, 3])
        hits, life = int(np.int64(counts[j, HITS])), int(np.int64(counts[j, LIFE]))
        at = cell_of(x, y, cell)
        if seen_as[j]:
            sx, sy, snx, sny = placed(scan, seen_as[j] - 1, pose)
            across = ((sx - x) * nx + (sy - y) * ny) / (hits + 1)
            x, y, nx, ny = x + across * nx, y + across * ny, hits * nx + snx, hits * ny + sny
            length = math.sqrt(nx * nx + ny * ny)
            nx, ny, hits, life = nx / length, ny / length, min(hits + 1, _MOST_HITS), LIFETIME
        elif at < 0 or passed[at]:
            hits -= _MISS
        if hits > 0 and count < size:
            merged[count, 0], merged[count, 1], merged[count, 2], merged[count, 3] = x, y, nx, ny
            tallies[count, HITS], tallies[count, LIFE] = hits, life
            count += 1
    return merged[:count], tallies[:count]


@kernel
def seen_through(points: Singles, counts: Bytes, cell: float, scan: Singles, pose: Pose) -> int:
    """How many of the local map's settled points the scan's beams would pass through."""
    passed, through = trace(scan, pose, cell), 0
    for j in range(len(points)):
        at = cell_of(np.float64(points[j, 0]), np.float64(points[j, 1]), cell)
        if at >= 0 and passed[at] and counts[j, HITS] >= 2:
            through += 1
    return through


@kernel
def moved(points: Singles, pose: Pose) -> Singles:
    result = np.empty((len(points), 4), np.float32)
    for i in range(len(points)):
        for axis, value in enumerate(placed(points, i, pose)):
            result[i, axis] = value
    return result


@kernel
def resampled(free: Bytes, cell: float, frame: Pose, new_cell: float) -> Bytes:
    """The grid as seen from `frame`, which is given in the grid's own frame."""
    result = np.zeros(SIDE * SIDE, np.uint8)
    scale = new_cell / cell
    dx, dy = frame[2] * scale, frame[3] * scale
    for row in range(SIDE):
        x, y = transform(frame, (0.5 - SIDE / 2) * new_cell, (row + 0.5 - SIDE / 2) * new_cell)
        x, y = x / cell + SIDE / 2, y / cell + SIDE / 2
        for column in range(SIDE):
            u, v = x + column * dx, y + column * dy
            if 0 <= u < SIDE and 0 <= v < SIDE:
                result[np.uint32(row * SIDE + column)] = free[np.uint32(int(v) * SIDE + int(u))]
    return result
