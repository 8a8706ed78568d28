"""Notices a coordinate that gives the label away."""

import re

import numpy as np

from stream_gp._io.files.labels import Label
from stream_gp._io.files.source import Origin, quoted
from stream_gp.encoders._mappings import Points

_ANSWER = re.compile(
    r"labels?|lbl|class(es)?|target|truth|gt|outcome|witness|positive|category", re.IGNORECASE
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_LEAST_REPEATS = 8  # bags that repeat their label's value, before that is more than chance
_MOST_LABELS = 1000
_ADVICE = "as a coordinate it gives the answer away, so give it to --ignore-column"


class Leaks:
    """Looks at the headings, and for a column whose greatest value in a bag fixes the label.

    That is true of a copy of the label, and of the labels of single points.
    """

    def __init__(self, origin: Origin, names: list[str]) -> None:
        self._origin, self._names = origin, names
        self._suspects = np.ones(len(names), bool)
        self._greatest: dict[Label, Points] = {}
        self._repeats: dict[Label, int] = {}
        for j, name in enumerate(names):
            if any(map(_ANSWER.fullmatch, _WORD.findall(name))):
                origin.warn(None, f"column {quoted(name)} is headed like a label; {_ADVICE}")
                self._suspects[j] = False

    def see(self, points: Points, label: Label) -> None:
        if label is None or not len(points) or not self._suspects.any():
            return
        greatest = points.max(axis=0)
        self._suspects &= greatest == self._greatest.setdefault(label, greatest)
        self._suspects &= len(self._greatest) <= _MOST_LABELS
        self._repeats[label] = self._repeats.get(label, -1) + 1

    def note(self) -> None:
        repeats = self._repeats.values()
        if sum(repeats) < _LEAST_REPEATS or sum(map(bool, repeats)) < 2:
            return
        for j in np.flatnonzero(self._suspects):
            if len({greatest[j] for greatest in self._greatest.values()}) == len(self._greatest):
                name = quoted(self._names[j])
                self._origin.warn(None, f"column {name} alone tells every bag's label; {_ADVICE}")
                return
