"""The totals of the runs that count, as the JSON object that `evaluate` prints."""

from collections import Counter, defaultdict
from typing import Any

from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._apps.monitoring.rolling import share
from stream_gp._apps.workbench.tally import Tally, rates
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings, flag
from stream_gp._engine import Pipeline
from stream_gp._engine.counts import MISTAKES, bags, knows_precision, mistakes

_ENOUGH_LABELS = 20  # for a comparison with a baseline to mean something
_NEARLY_ALL = 0.9  # the share of labelled bags at which few matches can go unchecked
_UNTRACKED_ONLY = ("shape", "regions", "min_size", "max_size", "max_aspect")


class Outcome:
    """`learns` says whether a bag's label was learned before the later bags were predicted."""

    def __init__(self, settings: ModelSettings, learns: bool, is_drive: bool) -> None:
        self.tally = Tally(settings.threshold)
        self._settings, self._learns, self._is_drive = settings, learns, is_drive
        self._counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._refused: Counter[str] = Counter()
        self._alarms: list[dict[str, Any]] = []
        self._unmatched_labels = 0

    def add(self, pipeline: Pipeline, with_alarms: bool = True) -> None:
        """Count a run that has ended."""
        self._refused.update(pipeline.drain().refused)
        for key, site in pipeline.models.items():
            self._counts[name := key_name(key)].update(site.counts)
            self._unmatched_labels += site.counts.get("expired_labels", 0) + site.waiting_labels
            if with_alarms:
                self._alarms += [{"model": name, **alarm.facts()} for alarm in alarms(site)]

    def summary(self) -> dict[str, Any]:
        total = sum(self._counts.values(), Counter[str]())
        precise = all(map(_is_precise, self._counts.values()))
        return _scores(total, precise) | {
            "labels_without_bag": self._unmatched_labels,
            "rejected": self._refused.total(),
            "rejected_by_reason": dict(self._refused.most_common()),
            "alarms": self._alarms,
            "models": {name: _scores(own, _is_precise(own)) for name, own in self._counts.items()},
            "threshold": self._settings.threshold,
            "landmarks": self.tally.landmarks(precise),
            "confusions": self.tally.confusions(),
            "thresholds": self.tally.thresholds(precise),
            "warnings": self._warnings(total, precise),
        }

    def _warnings(self, total: Counter[str], precise: bool) -> list[str]:
        warnings = []
        if not precise:
            warnings.append(
                "precision cannot be known: no bag is labelled false, so a match made away from "
                "every landmark is never counted as a mistake"
            )
        elif total["labels"] and not knows_precision(total):
            warnings.append(
                "no bag is labelled false, so the precision holds only among these landmarks; "
                "away from them it cannot be known"
            )
        unused = [flag(name) for name in _UNTRACKED_ONLY if getattr(self._settings, name)]
        if unused and self.tally.tracked:
            warnings.append(f"{unused[0]} does nothing for tracked scans: give --untracked")
        if self._learns and self.tally.is_sorted and not (self._is_drive or self.tally.tracked):
            warnings.append(
                "the bags are sorted by label, which flatters these scores and leaves a model that "
                "favours the last label: give --shuffle SEED, or --folds K"
            )
        baseline, enough = total["last_label_mistakes"], total["labels"] >= _ENOUGH_LABELS
        if self._learns and enough and baseline <= mistakes(total):
            warnings.append(
                f"repeating the last label would have done as well, with {baseline:,} mistakes "
                f"against {mistakes(total):,}: these scores do not show that anything was learned"
            )
        return warnings


def _is_precise(counts: Counter[str]) -> bool:
    """Without false labels, the matches among the unlabelled bags go unchecked."""
    return knows_precision(counts) or not 0 < counts["labels"] < _NEARLY_ALL * bags(counts)


def _scores(counts: Counter[str], precise: bool) -> dict[str, Any]:
    actual = counts["landmark_labels"]
    right = actual - counts["missed_match"] - counts["wrong_landmark"]
    named = right + counts["false_match"] + counts["wrong_landmark"]
    return {
        "bags": bags(counts),
        "labelled": counts["labels"],
        "mistakes": mistakes(counts),
        "mistakes_by_kind": {kind: counts[kind] for kind in MISTAKES},
        "error_rate": share(mistakes(counts), counts["labels"]),
        **rates(right, named, actual, precise),
        "precision_known": precise,
        "last_label_mistakes": counts["last_label_mistakes"],
        "never_match_mistakes": actual,
        "coherency_violations": counts["coherency_violations"],
    }
