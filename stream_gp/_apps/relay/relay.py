"""The relay's loop: takes its share of the source topics, and commits batch after batch."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress

from stream_gp._apps.kafka.client import Cluster, Reader, Topic, Writer
from stream_gp._apps.kafka.client.subscription import Place, Share, Subscription
from stream_gp._apps.kafka.errors import BrokerError, Halt
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._apps.kafka.topics import open_input, open_rejected
from stream_gp._apps.monitoring import Probes
from stream_gp._apps.relay import progress
from stream_gp._apps.relay.frame_store import FrameStore
from stream_gp._apps.relay.inlet import Destination, Inlet, Relayed
from stream_gp._apps.relay.merge import in_order
from stream_gp._apps.relay.metrics import Metrics
from stream_gp._apps.relay.resume import Resumption
from stream_gp._apps.relay.route import Route
from stream_gp._apps.relay.translator import Translator

log = logging.getLogger(__name__)

_BATCH_SECONDS = 0.1
_FETCH_SECONDS = 0.02
_RETRY_SECONDS = 1
_INSPECT_SECONDS = 5
_STUCK_TIMEOUTS = 8  # no turn of the loop can spend this many on waiting for Kafka


class Relay:
    """One transaction holds a batch's messages and the offsets of all the relay's partitions.

    Its one remedy for any failure is to drop what it has read, and read on from those offsets.
    """

    def __init__(
        self, kafka: KafkaSettings, route: Route, translator: Translator, probes: Probes
    ) -> None:
        if own := {kafka.topic, f"{kafka.topic}.rejected"}.intersection(route.sources):
            raise ValueError(f"--from cannot be {min(own)}, since the relay writes to it")
        self._kafka, self._route, self._translator = kafka, route, translator
        self._share: Share | None = None
        self._writer: Writer | None = None
        self._inlets: dict[Place, Inlet] = {}
        self._sources: dict[str, Topic] = {}  # those of the share, as it was taken over
        self._missing: set[str] = set()
        self._standing_by = False
        self._explained: set[tuple[str, str]] = set()
        self._beat = self._inspect_at = time.monotonic()
        self._metrics = Metrics(probes.registry, route.sources)
        self._metrics.partitions.set_function(lambda: len(self._inlets))
        self._metrics.ready.set_function(self._is_ready)
        probes.ready, probes.healthy = self._is_ready, self._is_healthy

    def run(self, stop: threading.Event) -> None:
        kafka, route = self._kafka, self._route
        with (
            closing(Cluster(kafka)) as self._cluster,
            closing(Reader(kafka, linger_ms=20)) as self._reader,
        ):
            messages = open_input(self._cluster, kafka)
            rejected = open_rejected(self._cluster, messages)
            self._to = Destination(messages, rejected, route.key)
            self._frames = FrameStore(self._cluster, self._reader, kafka.topic, route.key)
            self._check_group()
            resumption = Resumption(self._cluster, self._reader, route, messages, rejected)
            resumption.run(kafka.patience, stop, self._stand_by)
            self._standing_by = False
            while not stop.is_set():
                self._take_part(stop)

    def _take_part(self, stop: threading.Event) -> None:
        """Until a missing topic appears: the client may overlook one that it has not seen."""
        route, self._must_rejoin = self._route, False
        self._inspect_at = time.monotonic()
        member = Subscription(self._kafka, route.sources, route.group, route.session_timeout)
        with closing(member):
            try:
                while not (stop.is_set() or self._must_rejoin):
                    self._beat = time.monotonic()
                    self._attempt(lambda: self._step(member), stop)
            finally:
                self._drop()

    def _stand_by(self) -> None:
        """Ready while it waits for older relays, or a rolling update would never stop them."""
        self._standing_by, self._beat = True, time.monotonic()

    def _is_ready(self) -> bool:
        return self._standing_by or self._share is not None

    def _is_healthy(self) -> bool:
        return time.monotonic() - self._beat < _STUCK_TIMEOUTS * self._kafka.timeout

    def _attempt(self, step: Callable[[], None], stop: threading.Event) -> None:
        try:
            step()
        except BrokerError as error:
            log.warning("%s", error)
            self._metrics.failures.inc()
            share, was_writing = self._share, self._writer is not None
            self._drop()
            if share and was_writing:
                with suppress(BrokerError):  # until it is undone, a transaction holds up workers
                    self._fence(share).close()
            stop.wait(_RETRY_SECONDS)

    def _step(self, member: Subscription) -> None:
        if time.monotonic() >= self._inspect_at:
            self._inspect()
        share = member.share()
        if share is not self._share:
            self._drop()
            if share is not None:
                self._take_over(share, member)
        if self._inlets:
            self._commit(self._gather())
        elif share is not None:
            time.sleep(_BATCH_SECONDS)

    def _inspect(self) -> None:
        """Also shows whether Kafka still answers, when there is nothing to relay."""
        self._check_group()
        sources = {name: self._cluster.describe(name) for name in self._route.sources}
        missing = {name for name, topic in sources.items() if not topic}
        for name in sorted(missing - self._missing):
            log.warning("topic %s does not exist; it will be relayed once it does", name)
        self._must_rejoin, self._missing = bool(self._missing - missing), missing
        for name, taken in self._sources.items():
            if (now := sources[name]) and now.has_replaced(taken.id):
                self._drop()  # our offsets are another topic's
        known, topic = self._to.messages, self._cluster.describe(self._to.messages.name)
        if topic is None or topic.partitions != known.partitions:
            raise Halt(f"topic {known.name} was deleted, or has other partitions: start again")
        self._inspect_at = time.monotonic() + _INSPECT_SECONDS

    def _check_group(self) -> None:
        """Relays to two sites that shared a group would each get a part of the records."""
        route = self._route
        notes = {each.note for each in self._cluster.group_offsets(route.group).values()}
        if others := {note for note in notes if note.startswith("--key ")} - {route.note}:
            raise Halt(
                f"the group {route.group} relays with {min(others)}, and each --key needs a group "
                "of its own: give another --group, or none"
            )

    def _take_over(self, share: Share, member: Subscription) -> None:
        for name in {name for name, _ in share.partitions}:
            if (topic := self._cluster.describe(name, expected=True)) is None:
                raise BrokerError(f"topic {name} was deleted")
            self._sources[name] = topic
        self._writer = self._fence(share) if share.partitions else None
        self._translator.restart(self._frames.read() if share.partitions else {})
        committed = member.committed(share.partitions)
        for place in share.partitions:
            kept = self._reader.span(*place)
            offset = committed.get(place, kept.start)
            if offset < kept.start:
                facts = {"source": place[0], "partition": place[1], "offset": offset}
                log.error("records were deleted before they were relayed", extra=facts)
                offset = kept.start
            cursor = self._reader.add(*place, offset)
            self._inlets[place] = Inlet(cursor, kept.stop, self._translator, self._to)
        self._share = share
        log.info("relaying", extra={"partitions": [f"{t}:{n}" for t, n in share.partitions]})

    def _fence(self, share: Share) -> Writer:
        """A relay that takes a dead one's place takes its id too, which undoes its transaction."""
        topic, number = share.partitions[0]
        return Writer(self._kafka, f"{self._route.group}-{topic}-{number}")

    def _gather(self) -> list[Relayed]:
        batch: list[Relayed] = []
        queues = [inlet.queue for inlet in self._inlets.values()]
        due, wait = time.monotonic() + _BATCH_SECONDS, 0.0
        while time.monotonic() < due:
            self._reader.fetch(wait)
            for inlet in self._inlets.values():
                inlet.fill()
            released = [each.relay() for each in in_order(queues, time.monotonic())]
            batch += released
            wait = 0 if released else _FETCH_SECONDS
        return batch

    def _commit(self, batch: list[Relayed]) -> None:
        assert self._writer and self._share
        if batch:
            offsets = {place: inlet.offset for place, inlet in self._inlets.items()}
            outputs, route = [output for each in batch for output in each.outputs], self._route
            header = progress.header(route.group, route.site, self._sources, offsets)
            progress.attach(outputs, header, self._to.messages, self._to.rejected)
            outputs += self._frames.outputs(self._translator.changed_frames())
            self._writer.commit(outputs, offsets, self._share.generation, route.note)
        for source in self._route.sources:
            lags = [inlet.lag for inlet in self._inlets.values() if inlet.topic == source]
            self._metrics.lag.labels(source).set(sum(lags))
        for (source, kind), count in Counter((e.source, e.kind) for e in batch if e.kind).items():
            self._metrics.relayed.labels(source, kind).inc(count)
        for source, offset, _, _, refusal in batch:
            if refusal:
                self._metrics.rejected.labels(source, refusal.reason).inc()
                if (source, refusal.reason) not in self._explained:  # the topic has the others
                    self._explained.add((source, refusal.reason))
                    facts = {"source": source, "offset": offset, "reason": refusal.reason}
                    log.warning("rejected: %s", refusal.detail, extra=facts)

    def _drop(self) -> None:
        inlets, writer = self._inlets, self._writer
        self._share, self._writer, self._inlets, self._sources = None, None, {}, {}
        if writer:
            writer.close()
        for inlet in inlets.values():
            self._reader.remove(inlet.cursor)
