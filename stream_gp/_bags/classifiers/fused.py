"""A pattern over boxes in one kernel call a bag. Each call costs as much as all the arithmetic."""

from stream_gp._bags.classifiers.memory import put
from stream_gp._bags.classifiers.pooled import RECENT
from stream_gp._bags.geometry.occupancy import box_bits
from stream_gp._bags.winnow import kernels
from stream_gp._base.compiled import Bits, Floats, Ints, Records, Singles, kernel


@kernel
def chance(cuts: Floats, table: Bits, weights: Singles, learners: Ints, points: Floats) -> float:
    return kernels.match_probability(weights, learners, 0, box_bits(cuts, table, points))


@kernel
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
) -> bool:
    """Does neither, and returns False, if the store must grow first."""
    if not put(store, metadata, unit, seen % RECENT, seen, points, int(match), importance):
        return False
    kernels.learn(weights, learners, 0, box_bits(cuts, table, points), match, importance)
    return True
