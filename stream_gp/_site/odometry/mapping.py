"""Kernels that put scans into a robot's local map."""

import math

import numpy as np

from stream_gp._base.compiled import Singles, kernel
from stream_gp._site.odometry.grid import MAX_POINTS, SIDE, Bytes, Starts, cell_of, nearest
from stream_gp._site.odometry.matching import BESIDE, in_the_open, placed
from stream_gp._site.odometry.poses import IDENTITY, Pose, transform
from stream_gp._site.odometry.scans import COLUMNS, HITS

LIFE = COLUMNS  # a local map's points have this column too
LIFETIME = 7  # stretches that a point or a free cell stays for, after it was last seen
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
        across = abs(dx * nx + dy * ny) if nx or ny else math.sqrt(dx * dx + dy * dy)
        share = 1 - _CLEARANCE / max(across, 1e-9)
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
    points: Singles, starts: Starts, ages: Bytes, cell: float, scan: Singles, pose: Pose
) -> Singles:
    """The local map's points with one more scan. The free cells' `ages` are updated in place."""
    passed = trace(scan, pose, cell)
    for at in range(len(ages)):
        ages[at] = max(ages[at], np.uint8(passed[at] * LIFETIME))
    merged, count = np.empty((len(points) + len(scan), LIFE + 1), np.float32), 0
    seen_as = np.zeros(len(points), np.int64)
    for i in range(len(scan)):
        query = placed(scan, i, pose)
        j = nearest(points, starts, cell, query, _SAME * cell)[0]
        if j >= 0:
            seen_as[j] = i + 1
        else:
            merged[count, 0], merged[count, 1], merged[count, 2], merged[count, 3] = query
            merged[count, HITS], merged[count, LIFE] = 1, LIFETIME
            count += 1
    for j in range(len(points)):
        x, y, nx, ny = placed(points, j, IDENTITY)
        hits, life = int(points[j, HITS]), int(points[j, LIFE])
        if seen_as[j]:
            sx, sy, snx, sny = placed(scan, seen_as[j] - 1, pose)
            dx, dy = (sx - x) / (hits + 1), (sy - y) / (hits + 1)
            if nx or ny:  # a wall's point moves only across its wall
                dx, dy = (dx * nx + dy * ny) * nx, (dx * nx + dy * ny) * ny
                nx, ny = hits * nx + snx, hits * ny + sny
                length = math.sqrt(nx * nx + ny * ny)
                nx, ny = nx / length, ny / length
            elif hits == 1:  # one glimpse of a wall may pass for a post
                nx, ny = snx, sny
            x, y, hits, life = x + dx, y + dy, min(hits + 1, _MOST_HITS), LIFETIME
        elif passed[cell_of(x, y, cell)]:
            hits -= _MISS
        if hits > 0:
            merged[count, 0], merged[count, 1], merged[count, 2], merged[count, 3] = x, y, nx, ny
            merged[count, HITS], merged[count, LIFE] = hits, life
            count += 1
    return merged[:count]


@kernel
def seen_through(points: Singles, cell: float, scan: Singles, pose: Pose) -> int:
    """How many of the local map's settled points the scan's beams would pass through."""
    passed, through = trace(scan, pose, cell), 0
    for j in range(len(points)):
        at = cell_of(np.float64(points[j, 0]), np.float64(points[j, 1]), cell)
        through += at >= 0 and passed[at] > 0 and points[j, HITS] >= 2
    return through


@kernel
def settled(points: Singles, free: Bytes, cell: float, life: int) -> Singles:
    """The points with this much life left, but for passers-by: those seen once, in the open."""
    kept, count = np.empty((min(len(points), MAX_POINTS), COLUMNS), np.float32), 0
    for j in range(len(kept)):
        point = placed(points, j, IDENTITY)
        passing = points[j, HITS] < 2 and in_the_open(free, cell, point, BESIDE * cell)
        if points[j, LIFE] >= life and not passing:
            for column in range(COLUMNS):
                kept[count, column] = points[j, column]
            count += 1
    return kept[:count]


@kernel
def resampled(grid: Bytes, cell: float, frame: Pose, new_cell: float) -> Bytes:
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
                result[np.uint32(row * SIDE + column)] = grid[np.uint32(int(v) * SIDE + int(u))]
    return result
