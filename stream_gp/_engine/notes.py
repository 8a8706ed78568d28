"""Warnings about input that is accepted, but may not mean what its sender thinks."""

import logging
from collections.abc import Iterable

from stream_gp._base.events import Label
from stream_gp._engine.checks import LATEST_TIME

log = logging.getLogger(__name__)

_MOST_NOTES = 100
_LOOKALIKES = {"": "false", "false": "false", "true": "true"}


class Notes:
    """Logs each note once. No outcome depends on a note, so they are not stored."""

    def __init__(self) -> None:
        self._given: set[object] = set()

    def give(self, topic: object, text: str) -> None:
        if topic not in self._given and len(self._given) < _MOST_NOTES:
            self._given.add(topic)
            log.warning(text)

    def on_time(self, time: float) -> None:
        if time > LATEST_TIME:
            self.give("time", f"the time {time:.0f} is far ahead: times are seconds since 1970")

    def on_new_landmark(self, name: Label, known: Iterable[Label]) -> None:
        if not isinstance(name, str):
            return
        plain = _plain(name)
        if plain in _LOOKALIKES:
            advice = f"for the truth value, send {_LOOKALIKES[plain]} with no quotes"
            self.give(
                ("label", name), f"the label {name!r} is taken as a landmark's name: {advice}"
            )
        if (other := twin(name, known)) is not None:
            text = f"the landmarks {other!r} and {name!r} differ only by spaces or case"
            self.give(("twins", name), f"{text}: `rename` merges them")

    def on_new_robot(self, name: str, known: Iterable[str]) -> None:
        if (other := twin(name, known)) is not None:
            text = f"the robots {other!r} and {name!r} differ only by spaces or case"
            self.give(("robots", name), f"{text}, and are taken for two")


def twin(name: str, known: Iterable[Label]) -> Label | None:
    """A known name that differs only by spaces or case."""
    plain = _plain(name)
    return next((each for each in known if isinstance(each, str) and _plain(each) == plain), None)


def _plain(name: str) -> str:
    return "".join(name.split()).casefold()
