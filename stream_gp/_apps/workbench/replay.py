"""Sends a feed's items through a pipeline."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from stream_gp._apps.workbench.tally import Tally
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import DroppedLabel, Notice, Pipeline, Prediction, Refusal
from stream_gp._engine.notes import Notes
from stream_gp._io.files.records import Item, Verbatim
from stream_gp._storage.model_files import ModelFile

_REFUSALS_SHOWN = 10
_LABEL_SHOWN = 200  # characters

Start = Callable[[bytes], bytes | None]  # the model file from which a key starts, if any


@dataclass
class Observer:
    """Sees the runs that count."""

    tally: Tally
    publish: Callable[[bytes], object]  # takes each prediction, as a line of JSON
    publish_event: Callable[[bytes], object] | None = None  # and each event
    records: int = 0
    refusals: int = 0

    def see(
        self, key: bytes | None, result: Prediction | Refusal | None, notices: Iterable[Notice]
    ) -> None:
        self.records += 1
        if isinstance(result, Prediction):
            self.publish(_line(key, result.value))
        elif isinstance(result, Refusal):
            self._show(f"record {self.records} refused", result)
        for notice in notices:
            if isinstance(notice, DroppedLabel):
                label = notice.value.decode()[:_LABEL_SHOWN]
                self._show(f"at record {self.records}, {label} refused", notice.refusal)
            elif self.publish_event:
                self.publish_event(_line(key, notice.value))

    def _show(self, subject: str, refusal: Refusal) -> None:
        self.refusals += 1
        if self.refusals <= _REFUSALS_SHOWN:
            print(f"{subject} ({refusal.reason}): {refusal.detail}", file=sys.stderr)


def _line(key: bytes | None, value: bytes) -> bytes:
    field = f'"key":{json.dumps(key_name(key))},'.encode() if key else b""
    return b"{" + field + value[1:] + b"\n"


class Replay:
    """Replays that share their `notes` give each note once between them."""

    def __init__(self, settings: ModelSettings, start: Start, learning: bool, notes: Notes) -> None:
        self.pipeline = Pipeline(settings)
        self.pipeline.context.learning, self.pipeline.context.notes = learning, notes
        self._start = start
        self._opened = lru_cache(1)(ModelFile.loads)  # many keys may start from one file

    def run(
        self, items: Iterable[Item], observer: Observer | None = None, key: bytes | None = None
    ) -> None:
        """`key` is for the items that have none of their own."""
        self.pipeline.context.on_scored = observer.tally.add if observer else None
        notices: list[Notice] = []
        self.pipeline.listener = notices.append if observer else None
        for item in items:
            own = item.key if isinstance(item, Verbatim) else key
            result = self._seed(own or DEFAULT_KEY) or self._send(own, item)
            if observer:
                observer.see(own, result, notices)
                notices.clear()

    def _send(self, key: bytes | None, item: Item) -> Prediction | Refusal | None:
        if isinstance(item, Verbatim):
            return self.pipeline.process(key, item.value)
        return self.pipeline.apply(key, item)

    def _seed(self, key: bytes) -> Refusal | None:
        """A key that cannot be served is refused. A file that does not fit ends the run."""
        if key in self.pipeline.models or not (file := self._start(key)):
            return None
        refusal = self.pipeline.seed(key, self._opened(file))
        if refusal and refusal.reason == "invalid_command":
            raise ValueError(refusal.detail)
        return refusal
