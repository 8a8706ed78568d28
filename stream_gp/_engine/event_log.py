"""A site's events: each is counted, published, and kept for a while for the status page."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from stream_gp._engine.answers import SiteEvent
from stream_gp._engine.context import Context
from stream_gp._engine.counts import Counts
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas.pipeline import RECENT_EVENTS, RecentEvents

_KEPT = 200
_NAME = "events"
_EVENT_BYTES = 50  # of memory, beside its JSON

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class EventLog(Sequence[dict[str, Any]]):
    def __init__(self, key: bytes, context: Context, counts: Counts) -> None:
        self.total = 0
        self.nbytes = 0
        self._key, self._context, self._counts = key, context, counts
        self._recent: deque[bytes] = deque()
        self._changed = False

    def __getitem__(self, index: int) -> dict[str, Any]:  # type: ignore[override]
        """A recent event, from the oldest. Its `number` counts the site's events from 1."""
        number = range(self.total - len(self._recent) + 1, self.total + 1)[index]
        return _decode(self._recent[index]) | {"number": number}

    def __len__(self) -> int:
        return len(self._recent)

    def emit(
        self, kind: str, fields: Mapping[str, Any], bulk: Mapping[str, Any] | None = None
    ) -> None:
        """Fields that are None are left out. Those in `bulk` are published, but not kept."""
        event = {"event": kind} | {name: v for name, v in fields.items() if v is not None}
        self._keep(value := _encode(event))
        self.total, self._changed = self.total + 1, True
        self._counts[f"{kind}_events"] += 1
        if listener := self._context.listener:
            whole = _encode({**event, **bulk}) if bulk else value
            listener(SiteEvent(self._key, whole, fields.get("robot")))

    def _keep(self, value: bytes) -> None:
        self._recent.append(value)
        self.nbytes += _EVENT_BYTES + len(value)
        if len(self._recent) > _KEPT:
            self.nbytes -= _EVENT_BYTES + len(self._recent.popleft())

    @property
    def unsaved_bytes(self) -> int:
        return self.nbytes if self._changed else 0

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        if self._changed:
            yield _NAME, RECENT_EVENTS.dump(RecentEvents(list(self._recent)))
        self._changed = False

    def restore(self, total: int, parts: Mapping[str, bytes]) -> None:
        self.total = total
        for value in RECENT_EVENTS.load(parts[_NAME]).events if _NAME in parts else ():
            _decode(value)
            self._keep(value)
        expect(len(self._recent) == min(total, _KEPT), "its recent events")
