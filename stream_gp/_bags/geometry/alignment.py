"""How far a bag is from stored views, once each is slid to fit it.

Bags here are float32, (axis, KEPT) with at least two axes, and in the order that `thin` gives.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_gp._bags.geometry.nearest import INDEX, nearest
from stream_gp._bags.geometry.thinning import KEPT
from stream_gp._bags.lanes import LANES
from stream_gp._base.compiled import Floats, Singles, lean_kernel

# What `measure` gives. Which of them tell landmarks apart is learned.
MEASURES = ("shift", "shift if the fit is good", "gap", "fine misfit", "coarse misfit")

_REACH = 0.4  # pairs further apart than this barely pull
_OVERSHOOT = 1.8  # points slide along walls, so each step falls short
_FINE, _COARSE = 0.1, 0.3
_FAR = 16.0  # longer gaps count as this, and so does the gap to an empty bag
_FIXED = 2.0**16  # sums in fixed point have no order to keep, and so vectorise


@lean_kernel
def slide(
    bag: Singles, n: int, view: Singles, m: int, shift: Singles, keys: NDArray[np.int32]
) -> float:
    """One step of iterated closest points, steered by the first LANES points of either bag.

    Moves the view, adds the move to `shift`, and returns the misfit before it, from 0 to 1.
    """
    ours, theirs = min(n, LANES), min(m, LANES)
    if ours == 0 or theirs == 0:
        return 0.0 if n == m else 1.0
    nearest(bag, 0, view, m, keys, 0)
    nearest(view, 0, bag, n, keys, LANES)
    # The weights go in the spare half of the keys.
    weights, mass = keys.view(np.float32), np.float32(1e-30)
    for i in range(2 * LANES):
        closeness = np.float32(_REACH**2) / (np.float32(_REACH**2) + _square(keys[i]))
        used = i < ours if i < LANES else i - LANES < theirs
        weights[2 * LANES + i] = closeness * closeness if used else np.float32(0)
    for i in range(LANES):
        mass += weights[2 * LANES + i] + weights[3 * LANES + i]
    for axis in range(len(bag)):
        pull = np.float32(0)
        for i in range(LANES):
            forth = bag[axis, i] - view[axis, np.uint64(keys[i] & INDEX)]
            back = bag[axis, np.uint64(keys[LANES + i] & INDEX)] - view[axis, i]
            pull += weights[2 * LANES + i] * forth + weights[3 * LANES + i] * back
        step = np.float32(_OVERSHOOT) * pull / mass
        shift[axis] += step
        for i in range(KEPT):
            view[axis, i] += step
    return float(1 - mass / (ours + theirs))


@lean_kernel
def length(shift: Singles) -> float:
    total = 0.0
    for axis in range(len(shift)):
        total += shift[axis] * shift[axis]
    return float(np.sqrt(total))


@lean_kernel
def measure(
    bag: Singles,
    n: int,
    view: Singles,
    m: int,
    shift: Singles,
    keys: NDArray[np.int32],
    out: Floats,
) -> None:
    """Write the MEASURES of a view that has been slid by `shift`."""
    square, fine, coarse = _one_way(bag, n, view, m, keys)
    square_back, fine_back, coarse_back = _one_way(view, m, bag, n, keys)
    misfit = (fine + fine_back) / 2
    fit = (1 - misfit) * (1 - misfit)
    out[0] = length(shift)
    out[1] = out[0] * fit * fit  # then it is how far the sensor stands from where the view was
    out[2] = np.sqrt((square + square_back) / 2)
    out[3] = misfit * misfit
    out[4] = min(coarse, coarse_back)  # forgives a bag that shows only part of the view


@lean_kernel
def _one_way(
    ours: Singles, n: int, theirs: Singles, m: int, keys: NDArray[np.int32]
) -> tuple[float, float, float]:
    """Three means over the gaps from each of our points to the nearest of theirs."""
    if n == 0 or m == 0:
        differ = 0.0 if n == m else 1.0
        return differ * _FAR * _FAR, differ, differ
    for first in range(0, n, LANES):
        nearest(ours, first, theirs, m, keys, first)
    squares = fine = coarse = np.int32(0)
    for i in range(n):
        square = min(_square(keys[i]), np.float32(_FAR * _FAR))
        squares = _add(squares, square)
        fine = _add(fine, square / (square + np.float32(_FINE**2)))
        coarse = _add(coarse, square / (square + np.float32(_COARSE**2)))
    whole = n * _FIXED
    return float(squares / whole), float(fine / whole), float(coarse / whole)


@lean_kernel
def _add(total: Any, value: Any) -> Any:
    return np.int32(total + np.int32(np.float32(_FIXED) * value))


@lean_kernel
def _square(key: Any) -> Any:
    return np.int32(key & ~INDEX).view(np.float32)
