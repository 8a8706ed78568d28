"""Finds the stored views nearest a bag: many by their occupancy bits, then a few by alignment."""

import numpy as np

from stream_gp._bags.classifiers.shortlist import MOST, Signatures, shortlist
from stream_gp._bags.geometry import alignment
from stream_gp._bags.geometry.thinning import KEPT, normalise
from stream_gp._bags.lanes import LANES, on_stack
from stream_gp._base.compiled import Bits, Floats, Ints, Records, Singles, kernel, lean_kernel

_NEWEST = 50  # so many views count as fresh,
_NEWEST_SHARE = 4  # but at most one in this many
_ROUNDS = ((1, 14), (2, 9))  # steps of sliding, and how many candidates then stay
_SHIFT_RANK, _JACCARD_RANK = 0.1, 0.2  # what these count beside the misfit, in ranking candidates


@lean_kernel
def search(
    points: Floats,
    bits: Bits,
    store: Floats,
    metadata: Records,
    signatures: Signatures,
    axes: Floats,
    held: int,
    seen: int,
    found: Records,
) -> int:
    """Write the bag's neighbours, at most MOST, and return how many there are.

    `axes` holds the origin and the unit that lengths are measured in.
    """
    fresh_from = seen - min(_NEWEST, seen // _NEWEST_SHARE)
    count = shortlist(bits, metadata[:held], signatures, fresh_from, found)
    if _all_background(found, count):
        return count
    return _align(points, store, metadata, axes, found, count)


@kernel
def _align(
    points: Floats, store: Floats, metadata: Records, axes: Floats, found: Records, count: int
) -> int:
    rows = max(points.shape[1], 2)
    bags = np.zeros((count + 1, rows, KEPT), np.float32)
    return _measure(points, store, metadata, axes, found, bags, np.zeros((count, rows), np.float32))


@lean_kernel
def _measure(
    points: Floats,
    store: Floats,
    metadata: Records,
    axes: Floats,
    found: Records,
    bags: Singles,
    shifts: Singles,
) -> int:
    """Slide the views to fit the bag, keep the best, and measure them. Returns how many stay.

    `bags` has room for each view, and last for the bag.
    """
    count, n, bag = len(shifts), len(points), bags[-1]
    keys = on_stack(KEPT, np.int32)
    live, sizes = on_stack(MOST, np.int64), on_stack(MOST, np.int64)
    normalise(points, axes[0], axes[1], bag)
    for k in range(count):
        live[k], sizes[k] = k, metadata[found[k]["slot"]]["size"]
        normalise(store[found[k]["slot"], : sizes[k]], axes[0], axes[1], bags[k])
    for steps, kept in _ROUNDS:
        for _ in range(steps):  # the views take turns, so that the processor can overlap them
            for place in range(count):
                k = live[place]
                misfit = alignment.slide(bag, n, bags[k], sizes[k], shifts[k], keys)
                moved, jaccard = alignment.length(shifts[k]), found[place]["measures"][-1]
                found[place]["rank"] = misfit + _SHIFT_RANK * moved + _JACCARD_RANK * jaccard
        if n > LANES:  # small bags are cheap
            count = _keep_best(found, live, count, kept)
        if _all_background(found, count):
            return count
    for place in range(count):
        k = live[place]
        alignment.measure(bag, n, bags[k], sizes[k], shifts[k], keys, found[place]["measures"])
    return count


@lean_kernel
def _keep_best(found: Records, live: Ints, count: int, most: int) -> int:
    """Keep the best `most` settled views, and the fresh ones that rank among them, in order."""
    ahead = on_stack(count, np.int64)
    for k in range(count):
        ahead[k] = 0
        for other in range(count):
            ahead[k] += (found[other]["rank"] < found[k]["rank"]) & (found[other]["fresh"] == 0)
    kept = 0
    for k in range(count):
        if ahead[k] < most:
            found[kept], live[kept] = found[k], live[k]
            kept += 1
    return kept


@lean_kernel
def _all_background(found: Records, count: int) -> bool:
    """Then the answer is "no landmark" whatever the distances, so they need not be measured."""
    for k in range(count):  # noqa: SIM110  (numba compiles no generator here)
        if found[k]["label"] != 0:
            return False
    return True
