"""Winnow's update rules. Each learns a disjunction: a sum above the threshold says "it fires"."""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, int64, intp

from stream_gp._bags.lanes import vector_loop
from stream_gp._base.compiled import Ints, exp, kernel

# How a learner sizes its steps.
FIXED = 0  # always by alpha, as in the papers
ELIMINATING = 1  # by the margin, in large steps that find a few decisive attributes
BALANCING = 2  # by the margin, in small steps that weigh many weak ones

MAX_STEP = 1e6  # however great a bag's importance

# The eliminating steps. A weight is multiplied or divided by one plus the step, and sums are in
# units of the threshold.
_PROMOTION = 2.0  # the greatest step up,
_HALF_PROMOTION_AT = 0.7  # which falls to half its size at this sum
_DEMOTION = 36.0  # scales the step down,
_HALF_DEMOTION_AT = 0.65  # which reaches half its size at this sum
_CREDIBLE_SUM = 0.1  # a match with a sum above this is doubted as label noise,
_CREDIBLE_WHEN_MISSING = 40.0  # plus this times the cube of the recent rate of missed matches
_MISSED_DECAY = 0.08  # the newest match's part in that rate
_LEAST_ELIMINATING = 0.17  # a smaller step up, or a match with a smaller sum, changes nothing

# An eliminating learner's threshold falls toward 1 as matches go by, since an attribute that none
# of them had is ever more likely to matter.
_THRESHOLD_MATCHES, _THRESHOLD_HEAD_START = 350.0, 18.0

# How a change of pattern shows: in a run of clear misses that is too long to be chance.
CLEAR_MISS = 1.5  # a match with a sum above this
_LEAST_USUAL, _USUAL_PER_NOISE = 0.02, 2.0  # the chance of one is at least this much

# The balancing steps.
_BALANCING_SHARPNESS = 60.0  # how fast they die away as the margin grows
_LEAST_BALANCING = 0.004

# The fit of probabilities to margins.
_FIRST_SHARPNESS, _SHARPNESS_RATE, _SHARPNESS_RANGE = 5.0, 0.2, (1.0, 200.0)
_FIRST_NOISE, _NOISE_RATE, _NOISE_RANGE = 0.02, 0.03, (0.001, 0.45)

# One learner's constants and running figures. Learners are kept as rows of raw words, and viewed
# as records inside a kernel: numba is slower to recognise a record type than to score a bag.
LEARNER = np.dtype(
    [
        ("steps", "i8"),
        ("alpha", "f8"),
        ("promote_to", "f8"),  # a firing example is promoted when its sum is at most this
        ("demote_from", "f8"),  # a quiet one is demoted when its sum is above this
        ("threshold", "f8"),  # what sums are compared with
        ("floor", "f8"),
        ("ceiling", "f8"),
        ("dice", "u8"),
        ("missed", "f8"),  # the recent error rate on quiet examples
        ("sharpness", "f8"),  # how fast confidence grows with the margin
        ("noise", "f8"),  # the error rate that no margin removes
        ("matches", "f8"),  # the quiet examples that it has learned
        ("usual", "f8"),  # the chance of a clear miss, as it was before the present run of them
        ("run_chance", "f8"),  # the chance of that run, or 1 if there is none
        ("pattern", "i8"),  # tells the pattern from the others that its bank has had
        ("returned", "i8"),  # whether it came back from the shelf
        ("row", "i8"),  # on the shelf, the row that it came from
    ]
)


class Rule(NamedTuple):
    """A rule's constants. Weights are given as totals, to be shared among the N attributes."""

    steps: int
    alpha: float
    promote_to: float
    demote_from: float
    floor: float
    ceiling: float
    occupied: float  # first weight of an "occupied" attribute
    empty: float


# The logarithms are written out, as libm's last bit differs between machines.
_ALPHA, _LOG_ALPHA, _BETA = 2.7, 0.9932517730102834, 0.4
_SHIFTING = (_ALPHA * _LOG_ALPHA + (_ALPHA - 1) * _BETA) / (_ALPHA * _ALPHA - 1)
_STATIC = 1.75 * 0.5596157879354227 / (1.75 * 1.75 - 1)

PATTERN_RULES = {
    # Every weight starts high, and each match lowers those of the attributes that it has.
    "margin": Rule(ELIMINATING, 1.0, 1.0, 1.0, floor=0.14, ceiling=1.75, occupied=4e3, empty=850.0),
    # Scott's Theorem 1. This floor only keeps the weights within float32.
    "static": Rule(FIXED, 1.75, _STATIC, _STATIC, 1e-30, np.inf, 1.0, 1.0),
    "shifting": Rule(FIXED, _ALPHA, _SHIFTING, _SHIFTING, _BETA, np.inf, _BETA, _BETA),
    "randomised": Rule(
        FIXED, _ALPHA, _LOG_ALPHA / (_ALPHA - 1), _BETA, _BETA, np.inf, _BETA, _BETA
    ),
}
MULTI_INSTANCE_RULES = {
    "threshold": Rule(BALANCING, 1.2, 1.0, 1.0, floor=0.02, ceiling=1.5, occupied=2.0, empty=2.0),
    "union": PATTERN_RULES["margin"]._replace(occupied=100.0, empty=0.0),
}


def named_rule(name: str, rules: dict[str, Rule] = PATTERN_RULES) -> Rule:
    if name not in rules:
        raise ValueError(f"rule must be one of {list(rules)}, not {name!r}")
    return rules[name]


def new_learner(rule: Rule, attributes: int, seed: int) -> Ints:
    learner = np.zeros(1, LEARNER)
    for field in ("steps", "alpha", "promote_to", "demote_from", "ceiling"):
        learner[field] = getattr(rule, field)
    learner["threshold"] = (rule.promote_to + rule.demote_from) / 2
    learner["floor"] = rule.floor / attributes
    learner["dice"] = seed % 2**64
    learner["missed"] = 0.5
    learner["sharpness"] = _BALANCING_SHARPNESS if rule.steps == BALANCING else _FIRST_SHARPNESS
    learner["noise"] = _FIRST_NOISE
    learner["usual"], learner["run_chance"] = 0.5, 1.0
    if rule.steps == ELIMINATING:
        learner["threshold"] = 1 + _THRESHOLD_MATCHES / _THRESHOLD_HEAD_START
    return learner.view(np.int64)[None]


@vector_loop(from_dtype(LEARNER)(int64[:, ::1], intp))
def record(builder: Any, learners: Any, row: Any) -> Any:
    """A row as a LEARNER, at none of the cost of a slice and a view."""
    start = builder.gep(learners.data, [builder.mul(row, row.type(LEARNER.itemsize // 8))])
    return builder.bitcast(start, ir.ArrayType(ir.IntType(8), LEARNER.itemsize).as_pointer())


@kernel
def quiet_probability(learner: Any, total: float) -> float:
    """The chance that the disjunction does not fire. It is at least 0.5 up to the threshold."""
    margin = _margin(learner, total)
    wrong = learner.noise + (1 - 2 * learner.noise) * _doubt(learner, margin)
    return float(1 - wrong if margin >= 0 else wrong)


@kernel
def factor(learner: Any, total: float, fires: bool, weight: float) -> float:
    """What the weights of the example's active attributes are multiplied by."""
    if learner.steps == ELIMINATING:
        step = _eliminating_step(learner, total / learner.threshold, fires)
    elif learner.steps == BALANCING:
        margin = _margin(learner, total) * (-1 if fires else 1)
        step = (learner.alpha - 1) / (1 + exp(_BALANCING_SHARPNESS * margin))
        step = step if step > _LEAST_BALANCING else 0.0
    else:
        due = total <= learner.promote_to if fires else total > learner.demote_from
        step = learner.alpha - 1 if due else 0.0
    step = min(step * weight, MAX_STEP)
    return 1 + step if fires else 1 / (1 + step)


@kernel
def _eliminating_step(learner: Any, total: float, fires: bool) -> float:
    """Larger the nearer the sum is to the wrong side, whether or not it crossed.

    A lone match with a very high sum is most likely label noise, and would clear the very
    attributes that matter, so it moves little. A run of them is drift, and is believed.
    """
    if fires:
        beyond = total / _HALF_PROMOTION_AT
        step = _PROMOTION / (1 + beyond * beyond)
        return float(step) if step > _LEAST_ELIMINATING else 0.0
    if total <= _LEAST_ELIMINATING:
        return 0.0
    missed = learner.missed
    believed = _CREDIBLE_SUM + _CREDIBLE_WHEN_MISSING * missed * missed * missed
    return float(_DEMOTION * total / (total + _HALF_DEMOTION_AT) / (1 + total / believed))


@kernel
def observe(learner: Any, total: float, fires: bool) -> None:
    """Move the running figures on by one example."""
    margin = _margin(learner, total)
    erred = (margin < 0) != fires
    if not fires:
        learner.missed += _MISSED_DECAY * (erred - learner.missed)
        learner.matches += 1
        if total > CLEAR_MISS * learner.threshold:
            learner.run_chance *= learner.usual
        else:
            learner.usual = max(learner.missed, _LEAST_USUAL + _USUAL_PER_NOISE * learner.noise)
            learner.run_chance = 1.0
    # A step of gradient descent on the log loss of the probabilities.
    doubt, noise = _doubt(learner, margin), learner.noise
    wrong = noise + (1 - 2 * noise) * doubt
    surprise = (erred - wrong) / (wrong * (1 - wrong))
    sharper = -_SHARPNESS_RATE * surprise * doubt * (1 - doubt) * abs(margin) * learner.sharpness
    learner.sharpness = min(
        max(learner.sharpness + sharper, _SHARPNESS_RANGE[0]), _SHARPNESS_RANGE[1]
    )
    noisier = _NOISE_RATE * surprise * (1 - 2 * doubt) * noise * (noise + _FIRST_NOISE)
    learner.noise = min(max(noise + noisier, _NOISE_RANGE[0]), _NOISE_RANGE[1])
    # Rolled here, so that predicting stays free of side effects.
    learner.dice = learner.dice * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    learner.threshold = next_threshold(learner)


@kernel
def next_threshold(learner: Any) -> float:
    """It falls with experience, or the dice put it between `demote_from` and `promote_to`."""
    if learner.steps == ELIMINATING:
        return float(1 + _THRESHOLD_MATCHES / (learner.matches + _THRESHOLD_HEAD_START))
    roll = (learner.dice >> np.uint64(11)) / 2.0**53
    return float(learner.demote_from + roll * (learner.promote_to - learner.demote_from))


@kernel
def _margin(learner: Any, total: float) -> float:
    return float((learner.threshold - total) / (learner.threshold + total))


@kernel
def _doubt(learner: Any, margin: float) -> float:
    return 1 / (1 + exp(learner.sharpness * abs(margin)))
