"""The totals of a finished run, for programs and for people."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from stream_gp._monitoring.alarms import alarms
from stream_gp._monitoring.rolling import share
from stream_gp._pipeline import Pipeline
from stream_gp._pipeline.counts import MISTAKES, bags, mistakes


def summarise(pipeline: Pipeline) -> dict[str, Any]:
    models = {key.decode(): model for key, model in pipeline.models.items()}
    total: Counter[str] = Counter()
    for model in models.values():
        total.update(model.counts)
    refused = pipeline.drain().refused
    held = sum(model.waiting_labels for model in models.values())
    return _scores(total) | {
        "labels_without_bag": total["expired_labels"] + held,
        "rejected": refused.total(),
        "rejected_by_reason": dict(refused.most_common()),
        "alarms": [
            {"model": name, **alarm.facts()}
            for name, model in models.items()
            for alarm in alarms(model)
        ],
        "models": {name: _scores(Counter(model.counts)) for name, model in models.items()},
    }


def _scores(counts: Counter[str]) -> dict[str, Any]:
    actual = counts["landmark_labels"]
    right = actual - counts["missed_match"] - counts["wrong_landmark"]
    claimed = right + counts["false_match"] + counts["wrong_landmark"]
    return {
        "bags": bags(counts),
        "labelled": counts["labels"],
        "mistakes": mistakes(counts),
        "mistakes_by_kind": {kind: counts[kind] for kind in MISTAKES},
        "error_rate": share(mistakes(counts), counts["labels"]),
        "precision": share(right, claimed),
        "recall": share(right, actual),
        "f1": share(2 * right, claimed + actual),
        "last_label_mistakes": counts["last_label_mistakes"],
        "never_match_mistakes": actual,
        "coherency_violations": counts["coherency_violations"],
    }


def print_summary(summary: Mapping[str, Any]) -> None:
    rows = [("bags", summary["bags"], ""), ("labelled", summary["labelled"], "")]
    if labelled := summary["labelled"]:
        wrong = [
            ("mistakes", summary["mistakes"]),
            *(
                (f"  {kind.replace('_', ' ')}", n)
                for kind, n in summary["mistakes_by_kind"].items()
            ),
            ("repeating the last label", summary["last_label_mistakes"]),
            ("never matching", summary["never_match_mistakes"]),
        ]
        rows += [(title, count, f"{count / labelled:.1%}") for title, count in wrong]
    problems = {f"refused: {reason}": n for reason, n in summary["rejected_by_reason"].items()}
    problems["labels with no bag"] = summary["labels_without_bag"]
    rows += [(title, count, "") for title, count in problems.items() if count]
    for title, count, note in rows:
        print(f"{title:<28}{count:>9,}{note:>8}".rstrip())
    for name in ("precision", "recall", "f1"):
        if summary[name] is not None:
            print(f"{name.replace('f1', 'F1'):<28}{summary[name]:>9.3f}")
    several = len(summary["models"]) > 1
    for name, own in summary["models"].items() if several else ():
        print(f"model {name!r}: {own['mistakes']:,} mistakes in {own['labelled']:,} labels")
    for alarm in summary["alarms"]:
        where = f" of {alarm['model']!r}" if several else ""
        print(f"alarm at bag {alarm['bag']:,}{where}: {alarm['text']}")
