"""The relays' offsets, as they are also written on the topics that outlive a group's own.

Kafka forgets a group that has been idle for a week. So one record of each transaction has a header
with the offsets that the transaction commits.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain

import msgspec

from stream_gp._apps.kafka import requests
from stream_gp._apps.kafka.client import Output, Reader, Record, Topic
from stream_gp._apps.kafka.client.subscription import Place
from stream_gp._base.events import DEFAULT_KEY

HEADER = "stream_gp.relayed"

_SPARE_BYTES = 512  # of the room that `Topic.max_bytes` leaves for framing
_FIRST_WINDOW, _LARGEST_WINDOW = 256, 16384  # offsets that a search reads at a time


class _Source(msgspec.Struct):
    topic_id: str
    offsets: dict[int, int]


class _Progress(msgspec.Struct):
    group: str
    key: bytes
    sources: dict[str, _Source]


class _Identified(msgspec.Struct):
    id: str


def header(
    group: str, key: bytes, sources: Mapping[str, Topic], offsets: Mapping[Place, int]
) -> tuple[str, bytes]:
    by_topic = defaultdict[str, dict[int, int]](dict)
    for (name, number), offset in offsets.items():
        by_topic[name][number] = offset
    entries = {name: _Source(sources[name].id, own) for name, own in by_topic.items()}
    return HEADER, msgspec.json.encode(_Progress(group, key, entries))


def attach(outputs: list[Output], header: tuple[str, bytes], *topics: Topic) -> None:
    """Add the header to the last record with room for it, on the first topic that has one."""
    for topic in topics:
        for index, output in reversed(list(enumerate(outputs))):
            headers = [*(output.headers or ()), header]
            size = len(output.key or b"") + len(output.value or b"")
            size += sum(len(name) + len(value) for name, value in headers)
            if output.topic == topic.name and size <= topic.max_bytes + _SPARE_BYTES:
                outputs[index] = output._replace(headers=headers)
                return


@dataclass
class Search:
    """What the relays' output shows of their past. It is read from the newest record back."""

    group: str
    key: bytes
    sources: Mapping[str, Topic]
    wanted: Collection[Place]
    deadline: float
    offsets: dict[Place, int] = field(default_factory=dict)
    has_messages: bool = False  # with this key
    has_scans: bool = False  # with this key, from these sources
    has_headers: bool = False  # of any group that relays to this key
    gave_up: bool = False

    @property
    def is_unmarked(self) -> bool:
        """Whether the last relay to this key was of a release that wrote no headers."""
        return self.has_scans and not self.has_headers

    def read_messages(self, reader: Reader, topic: str, number: int) -> None:
        for window in self._backwards(reader, topic, number):
            for record in window:
                self._note_headers(record)
                if (record.key or DEFAULT_KEY) == self.key and not requests.is_marker(record):
                    self.has_messages = True
                    self.has_scans = self.has_scans or self._is_relayed_scan(record)
            if self.is_unmarked or self.offsets.keys() >= set(self.wanted):
                return

    def read_rejections(self, reader: Reader, topic: str, number: int) -> None:
        """A transaction with no message has its header here."""
        for window in self._backwards(reader, topic, number):
            seen = {place for record in window for place in self._note_headers(record)}
            if seen >= set(self.wanted):
                return

    def _backwards(self, reader: Reader, topic: str, number: int) -> Iterator[Iterator[Record]]:
        span, size = reader.span(topic, number), _FIRST_WINDOW
        while span:
            if time.monotonic() > self.deadline:
                self.gave_up = True
                return
            window, span, size = span[-size:], span[:-size], min(2 * size, _LARGEST_WINDOW)
            yield chain.from_iterable(reader.scan(topic, number, window))

    def _note_headers(self, record: Record) -> list[Place]:
        places: list[Place] = []
        for value in (value for name, value in record.headers if name == HEADER):
            with suppress(msgspec.DecodeError):
                progress = msgspec.json.decode(value or b"", type=_Progress)
                self.has_headers |= progress.key == self.key
                if (progress.group, progress.key) == (self.group, self.key):
                    places += self._note_offsets(progress)
        return places

    def _note_offsets(self, progress: _Progress) -> Iterator[Place]:
        for name, source in progress.sources.items():
            if name in self.sources and not self.sources[name].has_replaced(source.topic_id):
                for number, offset in source.offsets.items():
                    self.offsets[name, number] = max(offset, self.offsets.get((name, number), 0))
                    yield name, number

    def _is_relayed_scan(self, record: Record) -> bool:
        try:
            name = msgspec.json.decode(record.value or b"", type=_Identified).id
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return False
        return name.count(":") == 2 and name.partition(":")[0] in self.sources
