"""What the labels in a file mean: truth values, or the names of landmarks."""

import re
from typing import Literal

from stream_gp._io.files.numbers import MISSING, is_number, plain_name
from stream_gp._io.files.source import Origin, quoted

Label = str | bool | None
LabelKind = Literal["binary", "names"]

_MOST_LABELS = 100_000
_WHOLE = re.compile(r"\+?(-?\d+)([.,]0*)?([eE][+-]?0+)?")
_TRUTH = dict.fromkeys(["1", "true", "yes", "positive", "pos", "t", "y", "+"], True)
_TRUTH |= dict.fromkeys(["0", "-1", "false", "no", "negative", "neg", "f", "n", "-"], False)
# Spreadsheets translate TRUE and FALSE.
_TRUTH |= dict.fromkeys(["wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"], True)
_FALSE = ("false", "falsch", "faux", "falso", "onwaar")
_TRUTH |= dict.fromkeys(_FALSE, False)
_NEGATIONS = ("0", "-1", "no", "none", "negative", "background")


def is_truth(text: str) -> bool:
    return _tidy(text).casefold() in _TRUTH


def truth_of(text: str) -> bool:
    return _TRUTH[_tidy(text).casefold()]


def _tidy(text: str) -> str:
    """`1`, `+1`, `1.` and `1,0` are one label."""
    text = " ".join(text.strip("'").replace("\u2212", "-").split())
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else plain_name(text)


class Labels:
    """Collects a file's labels, since only all of them together say what `1` means."""

    def __init__(self, origin: Origin, kind: LabelKind | None) -> None:
        self._origin, self._kind = origin, kind
        self._lines: dict[str, int] = {}

    def note(self, line: int, text: str) -> None:
        self._lines.setdefault(text, line)
        if len(self._lines) > _MOST_LABELS:
            raise self._origin.error(line, "too many different labels: is this the right column?")

    def meanings(self) -> dict[str, Label]:
        """The meaning of each label as it was written."""
        written = {text: _tidy(text) for text in self._lines}
        absent = MISSING - {"-"} if "+" in written.values() else MISSING
        if self._kind == "names":
            absent = frozenset({"", "?"})
        lines: dict[str, int] = {}
        for text, label in written.items():
            if label.casefold() not in absent:
                lines.setdefault(label, self._lines[text])
        binary = self._kind == "binary" if self._kind else self._look_binary(lines)
        meaning = self._truths(lines) if binary else self._names(lines)
        return {text: meaning.get(label) for text, label in written.items()}

    def _look_binary(self, lines: dict[str, int]) -> bool:
        labels = {label.casefold() for label in lines}
        if labels == {"-1", "0", "1"}:
            raise self._doubt(max(lines.values()), "the labels are -1, 0 and 1")
        others = [label for label in lines if not is_truth(label)]
        # Single letters and further numbers are a set of classes; a stray word may be a slip.
        truths = {
            _TRUTH[label] for label in labels & _TRUTH.keys() if not re.fullmatch(r"\D", label)
        }
        words = [label for label in others if not is_number(label)]
        if len(truths) == 2 and words and len(words) == len(others):
            raise self._doubt(lines[words[0]], f"{quoted(words[0])} stands among truth values")
        return not others

    def _doubt(self, line: int, cause: str) -> ValueError:
        return self._origin.error(
            line, f"{cause}; mend it, or say what they are with --labels names or --labels binary"
        )

    def _truths(self, lines: dict[str, int]) -> dict[str, Label]:
        for label, line in lines.items():
            if not is_truth(label):
                cause = f"the label {quoted(label)} is not a truth value, such as 1, 0, yes or no"
                raise self._origin.error(line, cause)
        return {label: _TRUTH[label.casefold()] for label in lines}

    def _names(self, lines: dict[str, int]) -> dict[str, Label]:
        first: dict[str, str] = {}
        meaning: dict[str, Label] = {}
        guessing, words = not self._kind, not all(map(is_number, lines))
        for label, line in lines.items():
            folded = label.casefold()
            name = first.setdefault(folded, label) if guessing else label
            meaning[label] = False if folded in (_FALSE if guessing else ["false"]) else name
            if guessing and words and folded in _NEGATIONS:
                remark = f"taking {quoted(label)} for a landmark's name; no landmark is 'false'"
                self._origin.warn(line, remark)
            if meaning[label] and name != label:
                remark = (
                    f"reading {quoted(label)} as {quoted(name)}; --labels names keeps them apart"
                )
                self._origin.warn(line, remark)
        return meaning
