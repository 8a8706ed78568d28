"""Kernels that put a view in its slot, and choose the view that it replaces."""

import numpy as np

from stream_gp._bags.classifiers.memory import put
from stream_gp._bags.classifiers.shortlist import Signatures, sign
from stream_gp._bags.lanes import on_stack
from stream_gp._bags.winnow import votes
from stream_gp._base.compiled import Bits, Floats, Records, kernel, lean_kernel

_SPARE_AMONG = 127  # slots that are searched for a view to replace


@lean_kernel
def keep(
    store: Floats,
    metadata: Records,
    unit: Floats,
    weights: Floats,
    signatures: Signatures,
    capacity: int,
    seen: int,
    labels: int,
    slot: int,
    points: Floats,
    bits: Bits,
    label: int,
    importance: float,
) -> bool:
    """Store a view, in a spare slot if given -1, or return False if the arrays must grow first.

    It is one kernel, as each call from Python costs more than its work.
    """
    slot = slot if slot >= 0 else _spare(metadata[:capacity], labels, seen)
    fits = slot < len(weights)
    if not (fits and put(store, metadata, unit, slot, seen, points, label, importance)):
        return False
    weights[slot] = 1.0
    sign(bits, signatures, slot)
    return True


@kernel
def sign_all(bits: Bits, signatures: Signatures) -> None:
    for slot in range(len(bits)):
        sign(bits[slot], signatures, slot)


@kernel
def repeated(candidates: Records, weights: Floats, metric: Floats, label: int) -> int:
    """The slot of the view that a new one would only repeat, or -1."""
    best = votes.cast(candidates, weights, metric, True).argmax()
    return (
        int(candidates[best]["slot"])
        if best < len(candidates) and candidates[best]["label"] == label
        else -1
    )


@lean_kernel
def _spare(metadata: Records, labels: int, seen: int) -> int:
    """Among some slots, taken in turn, the oldest view of the commonest label."""
    counts, oldest = on_stack(labels, np.int64), on_stack(labels, np.int64)
    counts[:] = 0
    slot = seen * _SPARE_AMONG % len(metadata)
    for _ in range(min(_SPARE_AMONG, len(metadata))):
        label = metadata[slot]["label"]
        if counts[label] == 0 or metadata[slot]["stamp"] < metadata[oldest[label]]["stamp"]:
            oldest[label] = slot
        counts[label] += 1
        slot = slot + 1 if slot + 1 < len(metadata) else 0
    return int(oldest[counts.argmax()])
