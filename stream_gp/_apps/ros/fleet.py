"""A fleet's site, behind Kafka. One thread writes to it and another reads, so neither blocks."""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing, suppress

from stream_gp._apps.kafka import events, rejected
from stream_gp._apps.kafka.client import (
    Cluster,
    Cursor,
    Output,
    Reader,
    Record,
    Writer,
    default_partition,
)
from stream_gp._apps.kafka.errors import BrokerError, Halt
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._apps.kafka.topics import open_input
from stream_gp._apps.ros.link import Level, Plan, Problem, Reply, Request
from stream_gp._apps.ros.outbox import Outbox
from stream_gp._base.events import DEFAULT_KEY, Bag, BagLabel
from stream_gp._base.floor import OccupancyMap
from stream_gp._engine import Prediction, Refusal, SiteEvent

_RETRY_SECONDS = 1
_LOOK_SECONDS = 30  # between looks for a topic that the node can do without
_LATE_SECONDS = 2
_RESENT = (b"duplicate_id", b"duplicate_label")  # after a write whose outcome was unknown


class FleetSite:
    """`wake` is called, from another thread, when there are replies."""

    is_remote = True

    def __init__(
        self, kafka: KafkaSettings, key: bytes, robot: str, wake: Callable[[], None]
    ) -> None:
        self.has_events = False
        self._kafka, self._key, self._wake = kafka, key, wake
        self._header = events.ROBOT, robot.encode()
        self._run = b""  # how this run's ids start
        self._outbox, self._replies = Outbox(), deque[Reply]()
        self._offsets: dict[str, int] = {}  # in each topic of replies
        self._faults: dict[str, Problem] = {}
        self._bug: Exception | None = None
        self._stop, self._has_looked = threading.Event(), threading.Event()
        for work in (self._write, self._read):
            threading.Thread(target=self._persist, args=[work], daemon=True).start()

    @property
    def is_ready(self) -> bool:
        return True  # the outbox takes scans while Kafka is away

    def send(self, request: Request) -> None:
        if isinstance(request, Bag):
            self._run = str(request.id).rpartition("-")[0].encode()
        if not self._outbox.put(request):
            assert isinstance(request, BagLabel)
            detail = f"too many labels wait for Kafka, so {request.label!r} is refused"
            self._replies.append(Refusal("over_budget", detail))

    def replies(self) -> list[Reply]:
        return [self._replies.popleft() for _ in range(len(self._replies))]

    def tick(self, expects_map: bool | None) -> None:
        if self._bug:
            raise self._bug

    def offer(self, grid: OccupancyMap) -> None:
        """A fleet's site is seeded by its operator, not by one robot."""

    def plan(self) -> Plan:
        return Plan({}, {})

    def problems(self) -> list[Problem]:
        found = list(dict.fromkeys(self._faults.copy().values()))
        if self._outbox.delay > _LATE_SECONDS:
            found.append(Problem(Level.ERROR, "waiting for Kafka; labels and some scans are kept"))
        return found

    def close(self) -> None:
        self._outbox.flush(self._kafka.timeout if self._outbox.labels else _LATE_SECONDS)
        self._stop.set()
        if labels := self._outbox.labels:
            raise ConnectionError(f"{labels} label(s) had not reached Kafka when the node stopped")

    def _persist(self, work: Callable[[], None]) -> None:
        """A refusal is tried again too: an operator can mend it, and the labels wait here."""
        while not self._stop.is_set():
            try:
                work()
            except (BrokerError, Halt) as error:
                self._faults[work.__name__] = Problem(Level.ERROR, str(error))
                self._stop.wait(_RETRY_SECONDS)
            except Exception as error:
                self._bug = error
                return

    def _write(self) -> None:
        with closing(Cluster(self._kafka)) as cluster:
            topic = open_input(cluster, self._kafka)
        number = default_partition(self._key, topic.partitions)
        with closing(Writer(self._kafka)) as writer:
            self._has_looked.wait(self._kafka.timeout)  # or the first answers could pass unread
            while not self._stop.is_set():
                if values := self._outbox.take(_RETRY_SECONDS):
                    fitting = [v for v in values if len(v) + len(self._key) <= topic.max_bytes]
                    if len(fitting) < len(values):
                        detail = f"a scan is above max.message.bytes of {topic.name}"
                        self._replies.append(Refusal("too_large", detail))
                    writer.send(Output(topic.name, number, self._key, each) for each in fitting)
                    self._outbox.confirm()
                self._faults.pop("_write", None)

    def _read(self) -> None:
        with closing(Reader(self._kafka, linger_ms=500, max_bytes=4 << 20)) as reader:
            cursors: dict[str, Cursor] = {}
            look_at = 0.0
            while not self._stop.is_set():
                if len(cursors) < len(_READERS) and time.monotonic() > look_at:
                    self._look(reader, cursors)
                    has_all = "predictions" in cursors and not self._faults.get("_read")
                    look_at = time.monotonic() + (_LOOK_SECONDS if has_all else _RETRY_SECONDS)
                reader.fetch(0.5)
                for suffix, cursor in cursors.items():
                    ours = (each for each in cursor if (each.key or DEFAULT_KEY) == self._key)
                    self._replies.extend(filter(None, (_READERS[suffix](self, r) for r in ours)))
                    self._offsets[suffix] = cursor.offset
                    if time.monotonic() - cursor.heard > self._kafka.timeout:
                        raise BrokerError(f"could not read {cursor.partition.topic}: no answer")
                if self._replies:
                    self._wake()

    def _look(self, reader: Reader, cursors: dict[str, Cursor]) -> None:
        """Follow each topic from where it was left, from its end, or whole if it is new."""
        with closing(Cluster(self._kafka)) as cluster:
            number = default_partition(self._key, open_input(cluster, self._kafka).partitions)
            for suffix in [each for each in _READERS if each not in cursors]:
                name = f"{self._kafka.topic}.{suffix}"
                with suppress(*() if suffix == "predictions" else (Halt,)):
                    if topic := cluster.describe(name):
                        kept = reader.span(name, number % topic.partitions)
                        offset = min(
                            max(self._offsets.get(suffix, kept.stop), kept.start), kept.stop
                        )
                        cursors[suffix] = reader.add(name, number % topic.partitions, offset)
                    else:
                        self._offsets[suffix] = 0
        self.has_events = "events" in cursors
        self._has_looked.set()
        self._faults.pop("_read", None)
        if "predictions" not in cursors:
            text = f"waiting for a worker to serve {self._kafka.topic}"
            self._faults["_read"] = Problem(Level.WARN, text)

    # Other robots' records are told by their headers, and never decoded.

    def _prediction(self, record: Record) -> Reply | None:
        return Prediction(record.value or b"") if self._header in record.headers else None

    def _event(self, record: Record) -> Reply | None:
        return SiteEvent(self._key, record.value or b"") if self._header in record.headers else None

    def _rejection(self, record: Record) -> Reply | None:
        headers = dict(record.headers)
        if (
            self._run
            and self._run in (record.value or b"")
            and headers.get(rejected.REASON) not in _RESENT
        ):
            return Refusal(
                "invalid_message", (headers.get(rejected.DETAIL) or b"").decode(errors="replace")
            )
        return None


_READERS = {
    "events": FleetSite._event,  # first, so that an answer finds its landmark entered
    "predictions": FleetSite._prediction,
    "rejected": FleetSite._rejection,
}
