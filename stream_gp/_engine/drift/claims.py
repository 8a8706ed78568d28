"""Notices a place that has taken another landmark's name.

The model follows a new name within a visit or two, which is too brief for a trend to show.
"""

import msgspec

from stream_gp._base.events import Label

_TRUSTED, _MOST_CREDIT = 20, 30  # right answers that a landmark needs, and that it can save up
_PENALTY = 3  # what a wrong one costs
_RUN = 8  # distinct wrong answers in a row, all at one other landmark, that show a new name


class Claims(msgspec.Struct):
    """How the predictions of one landmark have fared."""

    credit: int = 0
    truth: Label = False  # the label of the current run of wrong ones
    run: int = 0
    trusted: bool = False  # whether it was when that run began

    def right(self) -> None:
        self.credit, self.run = min(self.credit + 1, _MOST_CREDIT), 0

    def wrong(self, label: Label) -> bool:
        """Whether this completes a run."""
        if not self.run or label != self.truth:
            self.truth, self.run, self.trusted = label, 0, self.credit >= _TRUSTED
        self.credit, self.run = max(self.credit - _PENALTY, 0), self.run + 1
        return self.run == _RUN and self.trusted and label is not False
