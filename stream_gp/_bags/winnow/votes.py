"""Winnow over stored views. The attribute of a view is how near the bag is to it.

Nearness is exp(-distance), where the distance is a learned sum of several measures. A view votes
for its label with its Winnow weight times its nearness. "No landmark", label 0, has one more vote,
as if from a view at a learned distance, the radius: it wins where the bag resembles nothing stored.

A candidate is a record of a view: its slot, label, measures, and whether it is fresh.
"""

import numpy as np

from stream_gp._bags.lanes import on_stack
from stream_gp._bags.winnow.experts import choose
from stream_gp._bags.winnow.rules import MAX_STEP
from stream_gp._base.compiled import Floats, Records, exp, kernel, lean_kernel

# One scale for each measure, then the radius.
FIRST_METRIC = (2.0, 70.0, 8.0, 60.0, 4.0, 5.0, 30.0)
_FIRST_METRIC = np.array(FIRST_METRIC)
FLOOR = 1e-4  # of a view's weight, whose ceiling is 1

_SMOOTHING = 0.01  # the probability that is spread evenly over the labels
_PROMOTION = 0.5  # the step on the views' weights after a right answer
_DEMOTION = 600.0  # after a wrong one it is this times the cube of the label's recent error rate
_ERROR_DECAY = 0.2  # the newest claim's part in that rate
_METRIC_RATE = 0.07  # the learning rate of the metric's logarithms,
_RADIUS_RATE = 0.1  # and the radius's, as a share of that
_MAX_SLOPE = 2.0  # one bag's gradient is clipped to this
_LEAST_SHARE = 0.1  # added to the true label's share in the log loss
_MIN_SCALE, _MAX_SCALE = 0.3, 1000.0

# How a label's claims have fared: their recent error rate, what the last one turned out to be,
# and how many in a row turned out so.
RECORD = np.dtype([("misled", "f8"), ("truth", "i8"), ("run", "i8")])

_RENAMED = 3  # views take another landmark's name when their claims show it so often in a row


@kernel
def cast(candidates: Records, weights: Floats, metric: Floats, with_fresh: bool) -> Floats:
    """Each view's share of the vote, and last the radius's."""
    votes = np.empty(len(candidates) + 1)
    _cast(candidates, weights, metric, with_fresh, votes)
    return votes


@lean_kernel
def _cast(
    candidates: Records, weights: Floats, metric: Floats, with_fresh: bool, votes: Floats
) -> None:
    votes[-1] = nearest = metric[-1]
    for k in range(len(candidates)):
        counts = with_fresh or not candidates[k]["fresh"]
        votes[k] = _distance(candidates[k]["measures"], metric) if counts else np.inf
        nearest = min(nearest, votes[k])
    total = 0.0
    for k in range(len(votes)):
        weight = weights[candidates[k]["slot"]] if k < len(candidates) else 1.0
        votes[k] = exp(nearest - votes[k]) * weight
        total += votes[k]
    for k in range(len(votes)):
        votes[k] /= total


@lean_kernel
def _distance(measures: Floats, metric: Floats) -> float:
    total = 0.0
    for i in range(len(measures)):
        total += metric[i] * measures[i]
    return total


@lean_kernel
def nearest(candidates: Records, with_fresh: bool) -> tuple[int, float]:
    """The nearest candidate, or -1, and its strangeness: its distance as a share of the radius.

    It uses the first metric, since noisy labels make the learned one wander as if by drift.
    """
    best, least, metric = -1, np.inf, _FIRST_METRIC
    for k in range(len(candidates)):
        distance = _distance(candidates[k]["measures"], metric)
        if distance < least and (with_fresh or not candidates[k]["fresh"]):
            best, least = k, distance
    return best, float(least / metric[-1])


@lean_kernel
def continues(candidates: Records, label: int) -> bool:
    """Whether the nearest view is a fresh one with this label."""
    k = nearest(candidates, True)[0]
    return bool(k >= 0 and candidates[k]["fresh"] and candidates[k]["label"] == label)


@kernel
def on_border(candidates: Records, label: int, strangeness: float) -> bool:
    """Whether views this near have the label, and also another: twice, as once may be noise."""
    metric, own, rival, others = _FIRST_METRIC, False, False, [label]
    for view in candidates:
        if _distance(view["measures"], metric) < strangeness * metric[-1]:
            own = own or view["label"] == label
            rival = rival or (view["label"] != label and view["label"] in others)
            others.append(view["label"])
    return own and rival


@kernel
def shares(candidates: Records, weights: Floats, metric: Floats, labels: int) -> Floats:
    """Each label's probability. None is ruled out, as only the nearest views vote."""
    tally = np.empty(labels)
    _tally(candidates, weights, metric, tally)
    return tally


@lean_kernel
def answer(
    candidates: Records, weights: Floats, metric: Floats, labels: int, threshold: float
) -> int:
    """What the views alone choose."""
    tally = on_stack(labels, np.float64)
    _tally(candidates, weights, metric, tally)
    return choose(tally, threshold)[0]


@lean_kernel
def _tally(candidates: Records, weights: Floats, metric: Floats, tally: Floats) -> None:
    votes = on_stack(len(candidates) + 1, np.float64)
    _cast(candidates, weights, metric, True, votes)
    for label in range(len(tally)):
        tally[label] = _SMOOTHING / len(tally)
    for k in range(len(votes)):
        tally[candidates[k]["label"] if k < len(candidates) else 0] += (1 - _SMOOTHING) * votes[k]


@lean_kernel
def learn(
    candidates: Records,
    metadata: Records,
    weights: Floats,
    metric: Floats,
    records: Records,
    label: int,
    importance: float,
) -> tuple[float, bool]:
    """Learn a bag. Returns the share that the settled views gave its label, and `continues`.

    Neighbouring frames are near copies, and a label may come many frames late. So the metric is
    judged without the fresh views, which would only repeat the last label.
    """
    tally = on_stack(len(records), np.float64)
    votes = on_stack(len(candidates) + 1, np.float64)
    _tally(candidates, weights, metric, tally)
    _cast(candidates, weights, metric, False, votes)
    claimed, share = tally.argmax(), _tune(candidates, votes, metric, label, importance)
    record = records[claimed]
    record["run"] = record["run"] + 1 if record["truth"] == label else 1
    record["truth"] = label
    # One mistake, as at a landmark's edge, changes the weights little, and a run of them a lot.
    misled = record["misled"]
    step = _PROMOTION if claimed == label else _DEMOTION * misled * misled * misled
    by = 1 + min(importance * step, MAX_STEP)
    renamed = record["run"] >= _RENAMED and claimed != 0 and label != 0
    for view in candidates:
        slot = view["slot"]
        if view["label"] == label:
            weights[slot] = min(weights[slot] * by, 1.0)
        elif view["label"] == claimed and renamed:
            metadata[slot]["label"] = label
        elif view["label"] == claimed:
            weights[slot] = max(weights[slot] / by, FLOOR)
    record["misled"] += _ERROR_DECAY * ((claimed != label) - record["misled"])
    return share, continues(candidates, label)


@lean_kernel
def _tune(
    candidates: Records, votes: Floats, metric: Floats, label: int, importance: float
) -> float:
    """One multiplicative step toward a larger share for the true label. Returns that share."""
    share = votes[-1] * (label == 0)
    for k in range(len(candidates)):
        share += votes[k] * (candidates[k]["label"] == label)
    # This bounds the loss, so that a bag with no right view teaches little. It shrinks as the
    # radius takes the vote, or a radius that was far too small could never grow.
    bound = _LEAST_SHARE * votes[:-1].sum() + 1e-300
    for i in range(len(metric)):
        slope = 0.0
        if i == len(metric) - 1:
            slope = _RADIUS_RATE * votes[-1] * ((label == 0) - share)
        else:
            for k in range(len(candidates)):
                slope += (
                    votes[k]
                    * ((candidates[k]["label"] == label) - share)
                    * candidates[k]["measures"][i]
                )
        step = min(max(importance * (slope * metric[i] / (share + bound)), -_MAX_SLOPE), _MAX_SLOPE)
        metric[i] = min(max(metric[i] * exp(-_METRIC_RATE * step), _MIN_SCALE), _MAX_SCALE)
    return float(share)
