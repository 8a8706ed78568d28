"""The regions that vote on a landmark. All hold the origin, where a positive label lies."""

import functools
import math
from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Singles, exp, kernel
from stream_gp._site.landmarks.majority import CX, CY, SIZE, UX, VY
from stream_gp._site.odometry.poses import pose_of


class Family(NamedTuple):
    regions: int
    prior: float
    spread: float  # sizes lie within e to this power of the family's size, either way
    aspect: float = 0.0  # the same for a box's sides, about its size; 0 makes discs


# Irrational steps spread the regions more evenly than chance would.
_GOLDEN = 0.6180339887498949
_STEPS = (0.41421356237309515, 0.7766393890897682, 0.6844301295853426)


def unit_regions(family: Family) -> Singles:
    columns = []
    for k in range(family.regions):
        a, b, c = ((0.5 + k * step) % 1 for step in _STEPS)
        along, around = (k + 0.5) / family.regions, k * _GOLDEN % 1
        size = exp(family.spread * (2 * a - 1))
        if family.aspect:
            stretch = exp(family.aspect * b)
            length, width = 0.886 * size * stretch, 0.886 * size / stretch  # the disc's area
            _, _, cos, sin = pose_of(0.0, 0.0, math.pi * c)
            u, v = length * (2 * along - 1), width * (2 * around - 1)
            x, y = cos * u - sin * v, sin * u + cos * v
            axes = cos / length, sin / length, -sin / width, cos / width, 0.0
        else:
            _, _, cos, sin = pose_of(0.0, 0.0, math.tau * around)
            x, y = size * math.sqrt(along) * cos, size * math.sqrt(along) * sin
            axes = 1 / size, 0.0, 0.0, 1 / size, 1.0
        columns.append((x, y, *axes, size, family.prior / family.regions))
    return np.ascontiguousarray(np.array(columns, np.float32).T)


@functools.cache
def unit_table(empty: float, *families: Family) -> Singles:
    """Each family at a size of 1. The first region is empty: the label was a mistake.

    Families of discs must come before those of boxes.
    """
    nowhere = np.array([[1e6, 0, 1, 0, 0, 1, 1, 1, empty]], np.float32).T
    return np.ascontiguousarray(np.hstack([nowhere, *map(unit_regions, families)]))


@kernel
def scaled(unit: Singles, split: int, first: float, rest: float) -> Singles:
    """The table with the regions before `split` at one size, and the rest at another."""
    table = np.empty_like(unit)
    for row in range(len(unit)):
        for size, start, end in ((first, 0, split), (rest, split, unit.shape[1])):
            is_length, is_inverse = row in (CX, CY, SIZE), UX <= row <= VY
            factor = np.float32(size if is_length else 1 / size if is_inverse else 1.0)
            source, target = unit[row, start:end], table[row, start:end]
            for r in range(len(source)):
                target[r] = source[r] * factor
    return table
