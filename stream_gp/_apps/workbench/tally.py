"""What a run's labels show beyond its totals: each landmark, confusions, other thresholds."""

from bisect import bisect_right
from collections import Counter
from typing import Any

from stream_gp._apps.monitoring.rolling import share
from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Label
from stream_gp._site.types import Sighting

_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CONFUSIONS = 10
_LEAST_RUN = 3  # the mean length of a run of one label, in a file that is sorted by label

Pairs = Counter[tuple[Label, Label]]  # how often each label met each prediction


class Tally:
    """Its size follows the number of landmarks, not of bags."""

    def __init__(self, threshold: float) -> None:
        self._pairs: Pairs = Counter()
        self._thresholds = sorted({*_THRESHOLDS, threshold})
        self._shares: Counter[tuple[int, bool, bool]] = Counter()  # see `add`
        self._last: dict[bytes, Label] = {}
        self._seen: set[tuple[bytes, Label]] = set()
        self._runs = 0
        self.tracked = False  # whether any bag was

    def add(self, key: bytes, said: Verdict | Sighting, label: Label) -> None:
        self._pairs[label, said.label] += 1
        # How many thresholds the likeliest landmark reached, and what naming it would have meant.
        likeliest, reach = said.runner_up or (False, 0.0)
        reached = bisect_right(self._thresholds, reach)
        self._shares[reached, label is not False, likeliest == label] += 1
        if self._last.get(key) != label:
            self._last[key] = label
            self._seen.add((key, label))
            self._runs += 1
        self.tracked = self.tracked or isinstance(said, Sighting)

    @property
    def is_sorted(self) -> bool:
        """Whether each label came in one or two long runs."""
        labels, runs = len(self._seen), self._runs
        most = 2 * labels if self._pairs.total() >= 10 * runs else labels
        return len(self._last) < labels <= runs <= min(most, self._pairs.total() / _LEAST_RUN)

    def landmarks(self, precise: bool) -> list[dict[str, Any]]:
        """The commonest first. `precise` says whether precision can be known."""
        labelled: Counter[Label] = Counter()
        named: Counter[Label] = Counter()
        for (label, prediction), count in self._pairs.items():
            labelled[label] += count
            named[prediction] += count
        names = sorted({*labelled, *named} - {False}, key=lambda name: (-labelled[name], str(name)))
        return [
            {"landmark": name, "labelled": labelled[name], "predicted": named[name]}
            | rates(self._pairs[name, name], named[name], labelled[name], precise)
            for name in names
        ]

    def confusions(self) -> list[dict[str, Any]]:
        wrong = Counter({pair: n for pair, n in self._pairs.items() if pair[0] != pair[1]})
        return [
            {"label": label, "prediction": prediction, "count": count}
            for (label, prediction), count in wrong.most_common(_CONFUSIONS)
        ]

    def thresholds(self, precise: bool) -> list[dict[str, Any]]:
        """Learning does not depend on the threshold, so one run shows what each would have done."""
        rows = []
        for place, threshold in enumerate(self._thresholds if self._pairs else ()):
            right = named = labelled = mistakes = 0
            for (reached, is_landmark, is_right), count in self._shares.items():
                matches = reached > place
                right += count * (matches and is_right)
                named += count * matches
                labelled += count * is_landmark
                mistakes += count * (not is_right if matches else is_landmark)
            row = {"threshold": threshold, "mistakes": mistakes}
            rows.append(row | rates(right, named, labelled, precise))
        return rows


def rates(right: int, named: int, labelled: int, precise: bool) -> dict[str, Any]:
    """From the bags rightly named, all those given a landmark's name, and those labelled so."""
    return {
        "precision": share(right, named) if precise else None,
        "recall": share(right, labelled),
        "f1": share(2 * right, named + labelled) if precise else None,
    }
