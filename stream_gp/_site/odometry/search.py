"""Finding points in a map with no first guess: turns from normals, then shifts by correlation."""

import math

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Floats, Singles, kernel
from stream_gp._site.odometry.grid import SIDE, Bytes
from stream_gp._site.odometry.matching import placed
from stream_gp._site.odometry.poses import Pose, bearing, pose_of

DIRECTIONS = 72  # bins in a histogram of normals
SAMPLE = 60  # points that vote; their scores must add up within one signed byte
WINDOW = 16  # coarse cells that a search may shift each way

_COARSE = 2  # cells in a coarse one
_SECTORS = 8  # a point scores only on a surface that faces into the same sector
_HIT, _FREE = 2, -2  # what a point scores on a surface, and in free space
_STRIDE = SIDE // _COARSE + 2 * WINDOW  # the score table has a border as wide as the window
_LAYER = _STRIDE * _STRIDE


@kernel
def directions(points: Singles) -> Singles:
    """The root of the histogram of normals, so that one long wall does not drown the rest."""
    histogram = np.zeros(DIRECTIONS, np.float32)
    for i in range(len(points)):
        at = bearing(np.float64(points[i, 2]), np.float64(points[i, 3])) * DIRECTIONS
        histogram[int(at)] += 1 - (at - int(at))
        histogram[(int(at) + 1) % DIRECTIONS] += at - int(at)
    for k in range(DIRECTIONS):
        histogram[k] = math.sqrt(histogram[k])
    return histogram


@kernel
def sample(points: Singles, histogram: Singles) -> Singles:
    """An even choice of points, but with more of those that face a rare way: they fix the shift."""
    weights, total = np.empty(len(points)), 0.0
    for i in range(len(points)):
        at = int(bearing(np.float64(points[i, 2]), np.float64(points[i, 3])) * DIRECTIONS + 0.5)
        weights[i] = 1 / (1 + histogram[at % DIRECTIONS])
        total += weights[i]
    chosen, count, credit = np.empty((SAMPLE, 4), np.float32), 0, 0.5
    for i in range(len(points)):
        credit += weights[i] * SAMPLE / total
        if credit >= 1 and count < SAMPLE:
            for axis in range(4):
                chosen[count, axis] = points[i, axis]
            count, credit = count + 1, credit - 1
    return chosen[:count]


@kernel
def turns(histogram: Singles, target: Singles, most: int) -> Floats:
    """The angles that best turn one histogram of normals into another, best first."""
    twice, fit = np.empty(2 * DIRECTIONS, np.float32), np.zeros(DIRECTIONS, np.float32)
    for k in range(DIRECTIONS):
        twice[k] = twice[k + DIRECTIONS] = target[k]
    for k in range(DIRECTIONS):
        weight, turned = histogram[k], twice[k:]
        for shift in range(DIRECTIONS):
            fit[shift] += weight * turned[shift]
    angles, taken = np.empty(most), np.zeros(DIRECTIONS, np.bool_)
    for count in range(most):
        best = -1
        for k in range(DIRECTIONS):
            peak = fit[k - 1] < fit[k] >= fit[k + 1 - DIRECTIONS]
            if peak and not taken[k] and (best < 0 or fit[k] > fit[best]):
                best = k
        if best < 0:
            return angles[:count]
        before, after = fit[best - 1] - fit[best], fit[best + 1 - DIRECTIONS] - fit[best]
        angles[count] = (best + (before - after) / (before + after) / 2) * math.tau / DIRECTIONS
        taken[best] = True
    return angles


@kernel
def score_table(points: Singles, free: Bytes, cell: float) -> NDArray[np.int8]:
    """For each sector of normals, what a point scores in each coarse cell."""
    table = np.zeros(_SECTORS * _LAYER, np.int8)
    for row in range(SIDE // _COARSE):
        upper, lower = free[2 * row * SIDE :], free[(2 * row + 1) * SIDE :]
        line = table[(row + WINDOW) * _STRIDE + WINDOW :]
        for k in range(SIDE // _COARSE):
            least = min(upper[2 * k], upper[2 * k + 1], lower[2 * k], lower[2 * k + 1])
            line[k] = _FREE if least else 0
    for sector in range(1, _SECTORS):
        layer = table[sector * _LAYER :]
        for at in range(_LAYER):
            layer[at] = table[at]
    for i in range(len(points)):
        # The four nearest cells of the two nearest sectors, so that no boundary splits a vote.
        u = points[i, 0] / (_COARSE * cell) + _STRIDE / 2 - 0.5
        v = points[i, 1] / (_COARSE * cell) + _STRIDE / 2 - 0.5
        if 0 <= u < _STRIDE - 1 and 0 <= v < _STRIDE - 1:
            first = int(
                bearing(np.float64(points[i, 2]), np.float64(points[i, 3])) * _SECTORS + 7.5
            )
            for sector in range(first, first + 2):
                at = sector % _SECTORS * _LAYER + int(v) * _STRIDE + int(u)
                table[at] = table[at + 1] = table[at + _STRIDE] = table[at + _STRIDE + 1] = _HIT
    return table


@kernel
def correlate(
    points: Singles, table: NDArray[np.int8], cell: float, guess: Pose, radius: float
) -> tuple[int, Pose]:
    """The best score among the shifts within `radius` of the guess each way, and its pose."""
    coarse = _COARSE * cell
    window = min(int(radius / coarse) + 1, WINDOW)
    # The window is added as one run of memory, the columns beside it too, since that vectorises.
    span = 2 * window * _STRIDE + 2 * window + 1
    scores = np.zeros(span, np.int8)
    for i in range(len(points)):
        x, y, nx, ny = placed(points, i, guess)
        u, v = x / coarse + _STRIDE / 2, y / coarse + _STRIDE / 2
        if window <= u < _STRIDE - window and window <= v < _STRIDE - window:
            corner = (int(v) - window) * _STRIDE + int(u) - window
            run = table[int(bearing(nx, ny) * _SECTORS) * _LAYER + corner :]
            for at in range(span):
                scores[at] += run[at]
    best, best_u, best_v = scores[window * _STRIDE + window], 0, 0
    for row in range(2 * window + 1):
        line = scores[row * _STRIDE :]
        for column in range(2 * window + 1):
            if line[column] >= best:
                du, dv = column - window, row - window
                if line[column] > best or du * du + dv * dv < best_u * best_u + best_v * best_v:
                    best, best_u, best_v = line[column], du, dv
    return int(best), (guess[0] + best_u * coarse, guess[1] + best_v * coarse, guess[2], guess[3])


@kernel
def locate(
    points: Singles,
    angles: Floats,
    table: NDArray[np.int8],
    cell: float,
    centre: tuple[float, float],
    radius: float,
) -> list[tuple[int, Pose]]:
    """`correlate` at each angle."""
    return [
        correlate(points, table, cell, pose_of(centre[0], centre[1], angle), radius)
        for angle in angles
    ]
