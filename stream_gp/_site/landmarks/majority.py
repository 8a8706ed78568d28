"""Littlestone and Warmuth's weighted majority over regions of the floor.

Each expert is a disc or a turned box, and every label demotes those that disagree with it. No
weight falls below a floor, so a region that was wrong for a long time comes back within a few
labels. A weight is kept as its number of demotions: integers vectorise, and give the same bits on
any machine.
"""

import math

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Floats, Singles, kernel, lean_kernel
from stream_gp._site.landmarks.marks import NAME, STAMP, X, Y

# The rows of a table of regions. With d the offset from the centre, u = d . (UX, UY) and
# v = d . (VX, VY), a region holds the points where max(u², v²) + ROUND * min(u², v²) < 1.
CX, CY, UX, UY, VX, VY, ROUND, SIZE, PRIOR = range(9)

_PER_SIZE = 7  # squares of the thinning lattice in one size
_LATTICE = 36  # squares across the disc in which marks are heard


@kernel
def thin(marks: Floats, name: float, x: float, y: float, size: float) -> Singles:
    """The examples for one landmark round (x, y), oldest first: x, y, and 1 if it is a positive.

    Each square of a lattice gives its newest positive and its newest negative, so that a place
    where a robot lingered counts no more than one that it passed.
    """
    newest = np.zeros(2 * _LATTICE * _LATTICE, np.int32)
    chosen, count = np.empty(len(marks), np.int64), 0
    for k in range(len(marks)):
        u, v = (marks[k, X] - x) * _PER_SIZE / size, (marks[k, Y] - y) * _PER_SIZE / size
        if u * u + v * v < _LATTICE * _LATTICE / 4 - 1:
            square = int(v + _LATTICE / 2) * _LATTICE + int(u + _LATTICE / 2)
            at = 2 * square + int(marks[k, NAME] == name)
            if not newest[at]:
                chosen[count], newest[at] = k, count + 1
                count += 1
            elif marks[k, STAMP] > marks[chosen[newest[at] - 1], STAMP]:
                chosen[newest[at] - 1] = k
    stamps, examples = np.empty(count), np.empty((count, 3), np.float32)
    for i in range(count):
        stamps[i] = marks[chosen[i], STAMP]
    for i in range(count):
        rank = 0  # counting vectorises, and for so few it beats a sort
        for j in range(count):
            rank += (stamps[j] < stamps[i]) | ((stamps[j] == stamps[i]) & (j < i))
        k = chosen[i]
        examples[rank, 0], examples[rank, 1] = marks[k, X] - x, marks[k, Y] - y
        examples[rank, 2] = marks[k, NAME] == name
    return examples


@lean_kernel
def positives(examples: Singles) -> tuple[int, float]:
    """How many examples are positive, and how far off the farthest of them is."""
    count, square = 0, 0.0
    for k in range(len(examples)):
        if examples[k, 2]:
            x, y = float(examples[k, 0]), float(examples[k, 1])
            count, square = count + 1, max(square, x * x + y * y)
    return count, math.sqrt(square)


@lean_kernel
def holds(regions: Singles, r: int, x: np.float32, y: np.float32) -> bool:
    dx, dy = x - regions[CX, r], y - regions[CY, r]
    u, v = dx * regions[UX, r] + dy * regions[UY, r], dx * regions[VX, r] + dy * regions[VY, r]
    u, v = u * u, v * v
    return bool((u + regions[ROUND, r] * v < 1) & (v + regions[ROUND, r] * u < 1))


@kernel
def train(regions: Singles, examples: Singles, floor: int) -> NDArray[np.int32]:
    """Each region's demotions, less the best one's. At most `floor` of them are held against it."""
    demotions, best, discs = np.zeros(regions.shape[1], np.int32), np.int32(0), 0
    while discs < len(demotions) and regions[ROUND, discs]:
        discs += 1
    # This is `holds`, with a loop for each shape: that halves the work. The discs come first.
    split, end = np.uint32(discs), np.uint32(len(demotions))  # numba checks a signed index
    for k in range(len(examples)):
        x, y, positive = examples[k, 0], examples[k, 1], examples[k, 2] > 0
        inside, outside = np.int32(not positive), np.int32(positive)  # the demotion of each
        most, best = np.int32(best + floor), np.int32(1 << 30)
        for r in range(split):
            u, v = (x - regions[CX, r]) * regions[UX, r], (y - regions[CY, r]) * regions[VY, r]
            wrong = inside if u * u + v * v < 1 else outside
            demotions[r] = count = min(np.int32(demotions[r] + wrong), most)
            best = min(best, count)
        for r in range(split, end):
            dx, dy = x - regions[CX, r], y - regions[CY, r]
            u = dx * regions[UX, r] + dy * regions[UY, r]
            v = dx * regions[VX, r] + dy * regions[VY, r]
            wrong = inside if max(abs(u), abs(v)) < 1 else outside
            demotions[r] = count = min(np.int32(demotions[r] + wrong), most)
            best = min(best, count)
    for r in range(len(demotions)):
        demotions[r] -= best
    return demotions


@kernel
def weigh(regions: Singles, demotions: NDArray[np.int32], beta: float, tightness: int) -> Floats:
    """Weights that sum to 1. `tightness` favours small regions, for want of negatives."""
    powers, weights, total = np.empty(64), np.empty(len(demotions)), 0.0
    powers[0] = 1
    for k in range(1, len(powers)):
        powers[k] = powers[k - 1] * beta
    for r in range(len(demotions)):
        weight = regions[PRIOR, r] * powers[min(demotions[r], len(powers) - 1)]
        for _ in range(tightness):
            weight /= regions[SIZE, r]
        weights[r] = weight
        total += weight
    for r in range(len(demotions)):
        weights[r] /= total
    return weights


@lean_kernel
def vote(regions: Singles, weights: Floats, x: float, y: float) -> tuple[float, float, float]:
    """The weight of the regions that hold (x, y), and the mean centre of all but the empty."""
    inside = cx = cy = total = 0.0
    for r in range(1, len(weights)):
        total += weights[r]
        inside += weights[r] * holds(regions, r, np.float32(x), np.float32(y))
        cx, cy = cx + weights[r] * regions[CX, r], cy + weights[r] * regions[CY, r]
    return inside, cx / total, cy / total


@lean_kernel
def moments(regions: Singles, weights: Floats) -> tuple[float, float]:
    """The mean and the variance of the size of the regions that are not empty."""
    total = mean = square = 0.0
    for r in range(1, len(weights)):
        size = np.float64(regions[SIZE, r])
        total, mean = total + weights[r], mean + weights[r] * size
        square += weights[r] * size * size
    return mean / total, square / total - (mean / total) * (mean / total)


@lean_kernel
def refine(
    chance: float, examples: Singles, x: float, y: float, reach: float, rate: float
) -> float:
    """Move a chance towards the labels given at this very spot, the newest last. This is what
    carves shapes that no one region has.
    """
    for k in range(len(examples)):
        dx, dy = (examples[k, 0] - x) / reach, (examples[k, 1] - y) / reach
        closeness = max(0.0, 1 - dx * dx - dy * dy)
        chance += rate * closeness * (examples[k, 2] - chance)
    return chance
