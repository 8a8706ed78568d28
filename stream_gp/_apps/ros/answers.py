"""The site's answers and events as the node reads them, and the landmark that they add up to."""

import msgspec

from stream_gp._base.events import Label, Pose

_STEADY_ANSWERS = 5


class Answer(msgspec.Struct):
    id: str | int
    prediction: Label
    state: str = "lost"
    fault: str | None = None
    pose: Pose | None = None
    sigma: Pose | None = None
    entered: Label | None = None
    left: Label | None = None


class Event(msgspec.Struct):
    event: str
    landmark: Label | None = None
    time: float | None = None


class Whereabouts:
    """The landmark that the robot has entered and not left.

    A fleet's site may have told of the entry before this node started. So until the first entry or
    exit is heard, a run of like answers stands for it.
    """

    def __init__(self, is_known: bool) -> None:
        self.landmark: Label = False
        self._is_known = is_known
        self._run: tuple[Label, int] = False, 0

    def cross(self, left: Label | None, entered: Label | None) -> None:
        if left is not None or entered is not None:
            self.landmark, self._is_known = entered or False, True

    def guess(self, answer: Answer) -> None:
        named = answer.state == "placed" and answer.prediction
        self._run = named, self._run[1] + 1 if named == self._run[0] else 1
        if not self._is_known and self._run[1] >= _STEADY_ANSWERS:
            self.landmark = named


def landmark_text(landmark: Label) -> str:
    return landmark if isinstance(landmark, str) else "true" * landmark
