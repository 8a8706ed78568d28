"""A model's lifetime totals, by name."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Literal, get_args

from stream_gp._base.events import Label

Mistake = Literal["false_match", "missed_match", "wrong_landmark"]
Symptom = Literal[
    Mistake, "returned_pattern", "contested_bags", "unrecognised_bags", "unfamiliar_bags"
]
MISTAKES: tuple[Mistake, ...] = get_args(Mistake)

Counts = defaultdict[str, int]  # a Counter takes twice as long to add to


def kind_of_mistake(prediction: Label, label: Label) -> Mistake:
    if label is False:
        return "false_match"
    return "missed_match" if prediction is False else "wrong_landmark"


def mistakes(counts: Mapping[str, int]) -> int:
    return sum(counts.get(kind, 0) for kind in MISTAKES)


def bags(counts: Mapping[str, int]) -> int:
    return counts.get("match", 0) + counts.get("no_match", 0)


def knows_precision(counts: Mapping[str, int]) -> bool:
    """Without `false` labels, a match made away from every landmark is never found out."""
    return counts.get("labels", 0) > counts.get("landmark_labels", 0)
