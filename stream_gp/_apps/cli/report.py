"""The summary of a run, for people."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

_LANDMARKS, _CONFUSIONS = 20, 5  # the most that are listed; --json has more
_RATES = {"precision": "precision", "recall": "recall", "f1": "F1"}


def print_summary(summary: Mapping[str, Any], folds: int | None = None, passes: int = 1) -> None:
    _print_totals(summary)
    several = len(summary["models"]) > 1
    for name, own in summary["models"].items() if several else ():
        print(f"model {name!r}: {own['mistakes']:,} mistakes in {own['labelled']:,} labels")
    for alarm in summary["alarms"]:
        where = f" of {alarm['model']!r}" if several else ""
        print(f"alarm at bag {alarm['bag']:,}{where}: {alarm['text']}")
    if folds:
        print(f"Each bag was scored by a model that learned only the other {folds - 1} folds.")
    elif passes > 1:
        print(f"Only the first of the {passes} passes is scored. --folds scores them all.")
    if summary["labelled"]:
        _print_details(summary)


def _print_totals(summary: Mapping[str, Any]) -> None:
    rows = [("bags", summary["bags"], ""), ("labelled", summary["labelled"], "")]
    if labelled := summary["labelled"]:
        kinds = summary["mistakes_by_kind"].items()
        wrong = [
            ("mistakes", summary["mistakes"]),
            *((f"  {kind.replace('_', ' ')}", count) for kind, count in kinds),
            ("repeating the last label", summary["last_label_mistakes"]),
            ("never matching", summary["never_match_mistakes"]),
        ]
        rows += [(title, count, f"{count / labelled:.1%}") for title, count in wrong]
    problems = {f"refused: {reason}": n for reason, n in summary["rejected_by_reason"].items()}
    problems["labels with no bag"] = summary["labels_without_bag"]
    rows += [(title, count, "") for title, count in problems.items() if count]
    for title, count, note in rows:
        print(f"{title:<28}{count:>9,}{note:>8}".rstrip())
    for name, title in _RATES.items():
        if summary[name] is not None:
            print(f"{title:<28}{summary[name]:>9.3f}")
        elif name == "precision" and not summary["precision_known"]:
            print(f"{title:<28}{'unknown':>9}  (no bag is labelled false)")


def _print_details(summary: Mapping[str, Any]) -> None:
    landmarks = summary["landmarks"]
    if len(landmarks) > 1:
        rows = (
            (_name(each["landmark"]), each["labelled"], each) for each in landmarks[:_LANDMARKS]
        )
        _print_table("landmark", "labelled", rows)
    if len(landmarks) > _LANDMARKS:
        print(f"and {len(landmarks) - _LANDMARKS:,} rarer ones, which --json lists")
    if len(landmarks) > 1 and summary["confusions"]:
        print("\ncommonest confusions")
        for each in summary["confusions"][:_CONFUSIONS]:
            print(
                f"{each['count']:>9,}  {_name(each['label'])} taken for {_name(each['prediction'])}"
            )
    if landmarks:
        used = {summary["threshold"]: " (used)"}
        rows = (
            (f"{each['threshold']:g}{used.get(each['threshold'], '')}", each["mistakes"], each)
            for each in summary["thresholds"]
        )
        _print_table("threshold", "mistakes", rows)


def _print_table(
    subject: str, counted: str, rows: Iterable[tuple[str, int, Mapping[str, Any]]]
) -> None:
    print(f"\n{subject:<28}{counted:>9}" + "".join(f"{title:>11}" for title in _RATES.values()))
    for title, count, row in rows:
        rates = ("-" if row[name] is None else f"{row[name]:.3f}" for name in _RATES)
        print(f"{title:<28}{count:>9,}" + "".join(f"{rate:>11}" for rate in rates))


def _name(label: str | bool) -> str:
    """Quoted and escaped, since it is the user's text."""
    return repr(label) if isinstance(label, str) else json.dumps(label)
