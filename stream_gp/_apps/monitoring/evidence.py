"""An alarm's before and after, as the page draws them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from stream_gp._apps.monitoring.plane import bounds, listed
from stream_gp._base.events import Points

_MOST_POINTS = 4000  # in each layer
_NEAR = 0.15  # of the old bag's spread: a point that is farther from the other bag is a difference
_STEPS = 20


class Evidence(NamedTuple):
    before: Points
    now: Points
    differences: tuple[Points, Points] | None = None  # what appeared and what vanished, if known


def drawn(evidence: Evidence) -> dict[str, Any]:
    """A tracked site's evidence is in metres. An untracked model's is two bags, in any unit."""
    before, now, differences = evidence
    if differences is None:
        before, differences = _compared(before, now)
    layers = {"before": before, "now": now, "appeared": differences[0], "vanished": differences[1]}
    return {name: listed(points, _MOST_POINTS) for name, points in layers.items()} | {
        "bounds": listed(bounds([before, now], margin=0.05)),
        "unit": "units" if evidence.differences is None else "m",
    }


def _compared(before: Points, now: Points) -> tuple[Points, tuple[Points, Points]]:
    """The old bag, shifted onto the new one as views are for matching, and their differences."""
    if not (len(before) and len(now)):
        return before, (now, before)
    tree, near = KDTree(now), _NEAR * float(np.hypot(*before.std(axis=0)))
    for _ in range(_STEPS):
        distances, nearest = tree.query(before)
        paired = distances <= max(near, np.median(distances))
        before = before + (now[nearest] - before)[paired].mean(axis=0)
    appeared = now[KDTree(before).query(now)[0] > near]
    return before, (appeared, before[tree.query(before)[0] > near])
