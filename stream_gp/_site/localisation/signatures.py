"""A submap's signature, which is the same at any pose. It ranks the submaps worth searching."""

import math

import numpy as np

from stream_gp._base.compiled import Singles, kernel
from stream_gp._site.odometry.search import sample

_RINGS, _TURNS, _SIDES = 16, 4, 4
SIGNATURE = _RINGS * _TURNS * _SIDES


@kernel
def signature(points: Singles, histogram: Singles) -> Singles:
    """A histogram over pairs of points: how far apart, how turned, and on which side."""
    counts, chosen = np.zeros(SIGNATURE, np.float32), sample(points, histogram)
    for i in range(len(chosen)):
        x, y, nx, ny = chosen[i, 0], chosen[i, 1], chosen[i, 2], chosen[i, 3]
        for j in range(len(chosen)):
            dx, dy = chosen[j, 0] - x, chosen[j, 1] - y
            ring = int(4 * math.sqrt(math.sqrt(dx * dx + dy * dy)))
            if i != j and ring < _RINGS:
                mx, my = chosen[j, 2], chosen[j, 3]
                turn = _quadrant(mx * nx + my * ny, my * nx - mx * ny)
                side = _quadrant(dx * nx + dy * ny, dy * nx - dx * ny)
                counts[(ring * _TURNS + turn) * _SIDES + side] += 1
    total = 1e-9
    for k in range(SIGNATURE):
        total += counts[k]
    for k in range(SIGNATURE):
        counts[k] = math.sqrt(counts[k] / total)
    return counts


@kernel
def _quadrant(ahead: float, left: float) -> int:
    return 2 * int(ahead + left > 0) + int(ahead - left > 0)


@kernel
def likeness(signatures: Singles, query: Singles) -> Singles:
    """Each row's dot product with the query. BLAS would sum in an order of its own."""
    result, lanes = np.empty(len(signatures), np.float32), np.empty(SIGNATURE // 8, np.float32)
    for row in range(len(signatures)):
        for lane in range(SIGNATURE // 8):
            total = np.float32(0)
            for k in range(8):
                total += (
                    signatures[row, k * SIGNATURE // 8 + lane] * query[k * SIGNATURE // 8 + lane]
                )
            lanes[lane] = total
        result[row] = 0
        for lane in range(SIGNATURE // 8):
            result[row] += lanes[lane]
    return result
