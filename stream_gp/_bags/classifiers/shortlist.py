"""Finds the stored views whose occupancy bits are nearest a bag's, by Jaccard distance."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import float64, uint64, void
from numpy.typing import NDArray

from stream_gp._bags.geometry import alignment
from stream_gp._bags.lanes import LANES, Lanes, in_steps, on_stack, vector_loop
from stream_gp._base.compiled import Bits, Floats, Records, kernel, lean_kernel, popcount

SIGNATURE = 16  # 64-bit words of occupancy; one more holds their count of ones

# The views' signatures lie side by side in blocks, as (slot // LANES, word, slot % LANES).
Signatures: TypeAlias = NDArray[np.uint64]

CANDIDATE = np.dtype(
    [
        ("slot", "i8"),
        ("label", "i8"),
        ("fresh", "i8"),  # among the newest views
        ("rank", "f8"),  # the best guess so far at how far it is
        ("measures", "f8", len(alignment.MEASURES) + 1),  # the last is the Jaccard distance
    ]
)

_SETTLED, _FRESH = 26, 4  # candidates among the older views, and among the fresh ones
MOST = _SETTLED + _FRESH
_STRETCH = 16  # frames this close are near copies: one candidate stands for them all
_HOPELESS, _SLACK = 2.0, 0.04  # a view is dropped beyond this multiple of the best, plus the slack


def blank_signatures(slots: int) -> Signatures:
    return np.zeros((-(-slots // LANES), SIGNATURE + 1, LANES), np.uint64)


@lean_kernel
def sign(bits: Bits, signatures: Signatures, slot: int) -> None:
    ones, block, lane = 0, slot // LANES, slot % LANES
    for word in range(SIGNATURE):
        low = bits[2 * word] if 2 * word < len(bits) else 0
        high = bits[2 * word + 1] if 2 * word + 1 < len(bits) else 0
        signatures[block, word, lane] = np.uint64(low) | np.uint64(high) << np.uint64(32)
        ones += popcount(signatures[block, word, lane])
    signatures[block, SIGNATURE, lane] = ones


@kernel
def shortlist(
    bits: Bits, metadata: Records, signatures: Signatures, fresh_from: int, found: Records
) -> int:
    """Write the nearest views, one a stretch and a few of the newest, and return their number."""
    own = on_stack((1, SIGNATURE + 1, LANES), np.uint64)
    sign(bits, own, 0)
    by_slot = np.empty(-(-len(metadata) // LANES) * LANES)
    _jaccard_distances(own, signatures, by_slot)
    return _select(by_slot, metadata, fresh_from, found)


@vector_loop(void(uint64[:, :, ::1], uint64[:, :, ::1], float64[::1]))
def _jaccard_distances(builder: Any, own: Any, signatures: Any, distances: Any) -> None:
    """From the first of `own` to as many signatures as there are distances."""
    number, real = ir.IntType(64), ir.VectorType(ir.DoubleType(), LANES)
    first = Lanes(builder, LANES, number(0))
    ours = [
        first.spread(builder.load(builder.gep(own.data, [number(word * LANES)])))
        for word in range(SIGNATURE + 1)
    ]
    with in_steps(builder, number(0), distances.nitems) as slots:
        block = Lanes(builder, LANES, builder.mul(slots.start, number(SIGNATURE + 1)))
        theirs = [block.load(signatures, number(word * LANES)) for word in range(SIGNATURE + 1)]
        differ, one = slots.constant(number, 0), slots.constant(number, 1)
        for word in range(SIGNATURE):
            differ = builder.add(differ, slots.popcount(builder.xor(ours[word], theirs[word])))
        either = builder.lshr(builder.add(builder.add(ours[-1], theirs[-1]), differ), one)
        either = builder.select(builder.icmp_signed(">", either, one), either, one)
        small = ir.VectorType(ir.IntType(32), LANES)  # which every machine converts at once
        counts = (builder.sitofp(builder.trunc(count, small), real) for count in (differ, either))
        slots.store(builder.fdiv(*counts), distances)


@lean_kernel
def _select(by_slot: Floats, metadata: Records, fresh_from: int, found: Records) -> int:
    least = 2.0
    for slot in range(len(metadata)):
        if by_slot[slot] < least and metadata[slot]["stamp"] < fresh_from:
            least = by_slot[slot]
    slots, stretches = on_stack(MOST, np.int64), on_stack(MOST, np.int64)
    distances, bound = on_stack(MOST, np.float64), _HOPELESS * least + _SLACK
    for at in range(MOST):
        slots[at], stretches[at], distances[at] = -1, -1, 2.0
    for slot in range(len(metadata)):  # each part of the arrays stays sorted, by insertion
        if by_slot[slot] > bound:
            continue
        distance, stamp = by_slot[slot], metadata[slot]["stamp"]
        first, place, stretch = _SETTLED, MOST - 1, -2 - slot
        if stamp < fresh_from:
            first, place = 0, _SETTLED - 1
            stretch = (stamp // _STRETCH) << 20 | metadata[slot]["label"]
            for k in range(_SETTLED):
                place = k if stretches[k] == stretch else place
        if distance <= distances[place]:
            while place > first and distance <= distances[place - 1]:
                slots[place], stretches[place] = slots[place - 1], stretches[place - 1]
                distances[place] = distances[place - 1]
                place -= 1
            slots[place], stretches[place], distances[place] = slot, stretch, distance
            bound = min(bound, distances[_SETTLED - 1])
    count = 0
    for at in range(MOST):
        if slots[at] >= 0 and distances[at] <= bound:
            view, count = found[count], count + 1
            view["slot"], view["label"] = slots[at], metadata[slots[at]]["label"]
            view["fresh"], view["rank"], view["measures"][-1] = at >= _SETTLED, 0, distances[at]
            for measure in range(len(alignment.MEASURES)):
                view["measures"][measure] = 0
    return count
