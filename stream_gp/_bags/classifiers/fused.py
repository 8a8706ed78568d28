"""Several steps over a pool of boxes in one kernel. Each call costs as much as the arithmetic."""

import numpy as np

from stream_gp._bags.classifiers import view_store
from stream_gp._bags.classifiers.memory import put
from stream_gp._bags.classifiers.pooled import RECENT
from stream_gp._bags.classifiers.shortlist import Signatures
from stream_gp._bags.geometry.occupancy import write_box_bits
from stream_gp._bags.geometry.thinning import KEPT, thin_into
from stream_gp._bags.lanes import on_stack
from stream_gp._bags.winnow import experts, kernels
from stream_gp._base.compiled import Bits, Floats, Ints, Records, Singles, lean_kernel

# How learning ends: the bag is stored and learned; it is stored, and is a clear miss that its own
# row has yet to learn; or nothing is done, as the store must grow first.
LEARNED, MISSED, STORE_FULL = range(3)
SMALL = KEPT  # coordinates of a bag that is thinned again at less cost than it is cached


@lean_kernel
def chance(cuts: Floats, table: Bits, weights: Singles, learners: Ints, points: Floats) -> float:
    bits = on_stack(table.shape[2], np.uint32)
    write_box_bits(cuts, table, points, bits)
    return kernels.match_probability(weights, learners, 0, bits)


@lean_kernel
def learn_and_remember(
    cuts: Floats,
    table: Bits,
    weights: Singles,
    learners: Ints,
    store: Floats,
    metadata: Records,
    unit: Floats,
    seen: int,
    points: Floats,
    match: bool,
    importance: float,
) -> int:
    label = int(match)
    if not put(store, metadata, unit, seen % RECENT, seen, points, label, importance):
        return STORE_FULL
    bits = on_stack(table.shape[2], np.uint32)
    write_box_bits(cuts, table, points, bits)
    chances = on_stack(1, np.float64)
    return int(kernels.teach(weights, learners, bits, label, importance, chances))


@lean_kernel
def thin_and_encode(
    cuts: Floats, table: Bits, unit: Floats, points: Floats, kept: Floats, bits: Bits
) -> int:
    """Writes the points that are kept, and their bits. Returns how many there are."""
    count = thin_into(points, unit, kept)
    write_box_bits(cuts, table, kept[:count], bits)
    return count


@lean_kernel
def answer_by_patterns(
    cuts: Floats,
    table: Bits,
    weights: Singles,
    learners: Ints,
    unit: Floats,
    points: Floats,
    threshold: float,
) -> int:
    bits = on_stack(table.shape[2], np.uint32)
    kept = on_stack(points.shape, np.float64)
    thin_and_encode(cuts, table, unit, points, kept, bits)
    return experts.answer(weights, learners, bits, threshold)


@lean_kernel
def learn_and_keep_view(
    cuts: Floats,
    table: Bits,
    weights: Singles,
    learners: Ints,
    store: Floats,
    metadata: Records,
    unit: Floats,
    view_weights: Floats,
    signatures: Signatures,
    capacity: int,
    seen: int,
    points: Floats,
    label: int,
    importance: float,
) -> tuple[int, float]:
    """Also returns the share that the patterns gave the label."""
    bits = on_stack(table.shape[2], np.uint32)
    kept = on_stack(points.shape, np.float64)
    kept = kept[: thin_and_encode(cuts, table, unit, points, kept, bits)]
    slot = seen if seen < capacity else -1
    if not view_store.keep(
        store, metadata, unit, view_weights, signatures,
        capacity, seen, len(learners) + 1, slot, kept, bits, label, importance,
    ):  # fmt: skip
        return STORE_FULL, 0.0
    share, missed = experts.teach(weights, learners, bits, label, importance)
    return int(missed), share
