"""Sends a feed's items through a pipeline."""

import json
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from stream_gp._apps.workbench.tally import Tally
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline, Prediction, Refusal
from stream_gp._engine.notes import Notes
from stream_gp._io.files.records import Item, Verbatim

_REFUSALS_SHOWN = 10

Start = Callable[[bytes], bytes | None]  # the model file from which a key starts, if any


@dataclass
class Observer:
    """Sees the runs that count."""

    tally: Tally
    publish: Callable[[bytes], object]  # takes each prediction, as a line of JSON
    records: int = 0
    refusals: int = 0

    def see(self, key: bytes | None, result: Prediction | Refusal | None) -> None:
        self.records += 1
        if isinstance(result, Prediction):
            field = f'"key":{json.dumps(key_name(key))},'.encode() if key else b""
            self.publish(b"{" + field + result.value[1:] + b"\n")
        elif isinstance(result, Refusal):
            self.refusals += 1
            if self.refusals <= _REFUSALS_SHOWN:
                cause = f"({result.reason}): {result.detail}"
                print(f"record {self.records} refused {cause}", file=sys.stderr)


class Replay:
    """Replays that share their `notes` give each note once between them."""

    def __init__(self, settings: ModelSettings, start: Start, learning: bool, notes: Notes) -> None:
        self.pipeline = Pipeline(settings)
        self.pipeline.context.learning, self.pipeline.context.notes = learning, notes
        self._start = start

    def run(
        self, items: Iterable[Item], observer: Observer | None = None, key: bytes | None = None
    ) -> None:
        """`key` is for the items that have none of their own."""
        self.pipeline.context.on_scored = observer.tally.add if observer else None
        for item in items:
            own = item.key if isinstance(item, Verbatim) else key
            result = self._seed(own or DEFAULT_KEY) or self._send(own, item)
            if observer:
                observer.see(own, result)

    def _send(self, key: bytes | None, item: Item) -> Prediction | Refusal | None:
        if isinstance(item, Verbatim):
            return self.pipeline.process(key, item.value)
        return self.pipeline.apply(key, item)

    def _seed(self, key: bytes) -> Refusal | None:
        """A key that cannot be served is refused. A file that does not fit ends the run."""
        if key in self.pipeline.models or not (file := self._start(key)):
            return None
        refusal = self.pipeline.seed(key, file)
        if refusal and refusal.reason == "invalid_command":
            raise ValueError(refusal.detail)
        return refusal
