"""Finds the stored views nearest a bag: many by their occupancy bits, then a few by alignment."""

import numpy as np
from numpy.typing import NDArray

from stream_gp._bags.geometry import alignment
from stream_gp._bags.geometry.nearest import LANES
from stream_gp._bags.geometry.thinning import KEPT, normalise
from stream_gp._base.compiled import Bits, Floats, Records, kernel, popcount

SIGNATURE = 16  # 64-bit words of occupancy; one more holds their count of ones

CANDIDATE = np.dtype(
    [
        ("slot", "i8"),
        ("label", "i8"),
        ("fresh", "i8"),  # among the newest views
        ("rank", "f8"),  # the best guess so far at how far it is
        ("measures", "f8", len(alignment.MEASURES) + 1),  # the last is the Jaccard distance
    ]
)

_NEWEST = 50  # so many views count as fresh,
_NEWEST_SHARE = 4  # but at most one in this many
_SETTLED, _FRESH = 26, 4  # candidates among the older views, and among the fresh ones
_STRETCH = 16  # frames this close are near copies: one candidate stands for them all
_HOPELESS, _SLACK = 2.0, 0.04  # a view is dropped beyond this multiple of the best, plus the slack
_ROUNDS = ((1, 14), (2, 9))  # steps of sliding, and how many candidates then stay
_SHIFT_RANK, _JACCARD_RANK = 0.1, 0.2  # what these count beside the misfit, in ranking candidates


@kernel
def sign(bits: Bits, signature: NDArray[np.uint64]) -> None:
    ones = 0
    for word in range(SIGNATURE):
        low = bits[2 * word] if 2 * word < len(bits) else 0
        high = bits[2 * word + 1] if 2 * word + 1 < len(bits) else 0
        signature[word] = np.uint64(low) | np.uint64(high) << np.uint64(32)
        ones += popcount(signature[word])
    signature[SIGNATURE] = ones


@kernel
def search(
    points: Floats,
    bits: Bits,
    store: Floats,
    metadata: Records,
    signatures: NDArray[np.uint64],
    axes: Floats,
    held: int,
    seen: int,
) -> Records:
    """The bag's neighbours. `axes` holds the origin and the unit that lengths are measured in."""
    fresh_from = seen - min(_NEWEST, seen // _NEWEST_SHARE)
    candidates = shortlist(bits, metadata[:held], signatures, fresh_from)
    live = np.arange(len(candidates))
    if _all_background(candidates, live):
        return candidates
    rows = max(points.shape[1], 2)
    bag, views = (
        np.zeros((rows, KEPT), np.float32),
        np.zeros((len(candidates), rows, KEPT), np.float32),
    )
    shifts, keys = np.zeros((len(candidates), rows), np.float32), np.empty(KEPT, np.int32)
    sizes, n = np.empty(len(candidates), np.int64), len(points)
    normalise(points, axes[0], axes[1], bag)
    for k in live:
        sizes[k] = metadata[candidates[k]["slot"]]["size"]
        normalise(store[candidates[k]["slot"], : sizes[k]], axes[0], axes[1], views[k])
    for steps, kept in _ROUNDS:
        for k in live:
            view, shift, misfit = views[k], shifts[k], 0.0
            for _ in range(steps):
                misfit = alignment.slide(bag, n, view, sizes[k], shift, keys)
            moved, jaccard = alignment.length(shift), candidates[k]["measures"][-1]
            candidates[k]["rank"] = misfit + _SHIFT_RANK * moved + _JACCARD_RANK * jaccard
        live = live if n <= LANES else _best(candidates, live, kept)  # small bags are cheap
        if _all_background(candidates, live):
            return candidates[live]
    for k in live:
        alignment.measure(bag, n, views[k], sizes[k], shifts[k], keys, candidates[k]["measures"])
    return candidates[live]


@kernel
def shortlist(
    bits: Bits, metadata: Records, signatures: NDArray[np.uint64], fresh_from: int
) -> Records:
    """The views least far by Jaccard distance: one a stretch, and a few of the newest."""
    own = np.empty(SIGNATURE + 1, np.uint64)
    sign(bits, own)
    size = _SETTLED + _FRESH
    slots, stretches, distances = np.full(size, -1), np.full(size, -1), np.full(size, 2.0)
    bound = 1.0  # each part of these arrays stays sorted, by insertion
    for slot in range(len(metadata)):
        differ = 0
        for word in range(SIGNATURE):
            differ += popcount(own[word] ^ signatures[slot, word])
        either = (int(np.int64(own[SIGNATURE] + signatures[slot, SIGNATURE])) + differ) // 2
        if differ > bound * either:
            continue
        distance, stamp = differ / max(either, 1), metadata[slot]["stamp"]
        first, place, stretch = _SETTLED, size - 1, -2 - slot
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
            bound = min(distances[_SETTLED - 1], _HOPELESS * distances[0] + _SLACK)
    found = np.flatnonzero((slots >= 0) & (distances <= bound))
    candidates = np.zeros(len(found), CANDIDATE)
    for k, at in enumerate(found):
        view = candidates[k]
        view["slot"], view["label"] = slots[at], metadata[slots[at]]["label"]
        view["fresh"], view["measures"][-1] = at >= _SETTLED, distances[at]
    return candidates


@kernel
def _best(candidates: Records, live: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """The best `count` settled views, and the fresh ones that rank among them."""
    kept, total = np.empty(len(live), np.int64), 0
    for k in live:
        ahead = 0
        for other in live:
            ahead += (candidates[other]["rank"] < candidates[k]["rank"]) & (
                candidates[other]["fresh"] == 0
            )
        if ahead < count:
            kept[total] = k
            total += 1
    return kept[:total]


@kernel
def _all_background(candidates: Records, live: NDArray[np.int64]) -> bool:
    """Then the answer is "no landmark" whatever the distances, so they need not be measured."""
    for k in live:  # noqa: SIM110  (numba compiles no generator here)
        if candidates[k]["label"] != 0:
            return False
    return True
