"""The worker: takes over the partitions that the group gives it, and commits batch after batch."""

import logging
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass

from prometheus_client import Counter, Gauge, Summary

from stream_gp._kafka.client import Batch, Membership, Reader, Writer
from stream_gp._kafka.errors import BrokerError
from stream_gp._kafka.partition import Partition
from stream_gp._kafka.session import Session
from stream_gp._kafka.settings import WorkerSettings
from stream_gp._monitoring import Monitor
from stream_gp._settings import ModelSettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1
_INSPECT_SECONDS = 5
_SNAPSHOT_SHARE = 0.1  # of the time, at most, however large the models are


class _Interrupted(Exception):
    """The partition that is being restored is no longer wanted."""


@dataclass
class _Claim:
    partition: Partition
    writer: Writer
    lease: object
    snapshot_due: float


class Worker:
    """Its one remedy for any failure is to drop a partition's writer and memory, and restore."""

    def __init__(
        self, session: Session, settings: WorkerSettings, model: ModelSettings, monitor: Monitor
    ) -> None:
        self._session, self._settings, self._model = session, settings, model
        self._claims: dict[int, _Claim] = {}
        self._connected = True
        self._beat = self._retry_at = self._inspect_at = time.monotonic()
        self._monitor, registry = monitor, monitor.registry
        self._restores = Summary(
            "stream_gp_restore_seconds", "Time to take over a partition.", registry=registry
        )
        self._failures = Counter(
            "stream_gp_transactions_failed", "Commits that failed.", registry=registry
        )
        owned = Gauge("stream_gp_partitions", "Partitions being served.", registry=registry)
        owned.set_function(lambda: len(self._claims))

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set, and then store everything."""
        kafka, group = self._session.settings, self._session.topics.group
        with ExitStack() as stack:
            self._stop = stop
            self._feed = stack.enter_context(closing(Reader(kafka)))
            self._member = Membership(kafka, group, self._settings.session_timeout)
            stack.callback(self._member.close)
            self._committers = stack.enter_context(ThreadPoolExecutor(16))
            stack.callback(lambda: self._drop(self._claims))
            self._monitor.ready, self._monitor.healthy = self._is_ready, self._is_healthy
            while not stop.is_set():
                self._beat = time.monotonic()
                self._attend()
                self._serve()
            self._release(self._claims)

    def _is_ready(self) -> bool:
        leases = self._member.leases
        return self._connected and leases is not None and leases.keys() == self._claims.keys()

    def _is_healthy(self) -> bool:
        return time.monotonic() - self._beat < 360

    def _serve(self) -> None:
        try:
            self._commit(self._feed.poll())
        except BrokerError as error:
            self._back_off(error)
            self._drop(self._claims)

    def _commit(self, batches: dict[int, Batch], final: bool = False) -> None:
        """A transaction for each partition: its outputs, its next offset, and maybe a snapshot."""
        started = time.monotonic()
        commits = {}
        for number, batch in batches.items():
            claim = self._claims[number]
            self._monitor.set_lag(number, batch.lag)
            outputs = claim.partition.process(batch)
            processed = time.monotonic()
            state, snapshot = claim.partition.checkpoint(final or started >= claim.snapshot_due)
            if state:
                commit = self._committers.submit(claim.writer.commit, state + outputs)
                commits[number] = commit, snapshot, processed
        for number, (commit, snapshot, processed) in commits.items():
            claim = self._claims[number]
            try:
                commit.result()
            except BrokerError as error:
                self._failures.inc()
                self._back_off(error, partition=number)
                self._drop([number])
                continue
            now = time.monotonic()
            if snapshot:
                pause = max(self._settings.snapshot_interval, (now - processed) / _SNAPSHOT_SHARE)
                claim.snapshot_due = now + pause
            self._monitor.committed(number, [now - started] * len(batches[number].records))
            self._member.report(number, claim.partition.offset)

    def _attend(self) -> None:
        """Follow the group's wishes, one take-over at a time, and keep an eye on the topics."""
        stable, leases = self._member.stable, self._member.leases or {}
        self._release(n for n, claim in self._claims.items() if leases.get(n) is not claim.lease)
        now = time.monotonic()
        if now < self._retry_at:
            return
        wanted = leases.keys() - self._claims.keys() if stable else set()
        try:
            if wanted or now >= self._inspect_at:
                self._session.check_topics()
                self._connected, self._inspect_at = True, now + _INSPECT_SECONDS
            if wanted:
                self._take_over(min(wanted), leases[min(wanted)])
        except BrokerError as error:
            self._connected = False
            self._back_off(error)
        except _Interrupted:
            log.info("restore given up", extra={"partition": min(wanted)})

    def _take_over(self, number: int, lease: object) -> None:
        def heed() -> None:
            self._beat = time.monotonic()
            if self._stop.is_set() or (self._member.leases or {}).get(number) is not lease:
                raise _Interrupted

        log.info("restoring", extra={"partition": number})
        started = time.monotonic()
        writer = self._session.fence(number)  # first, so that the state can no longer change
        try:
            restored = Partition.restore(self._session, number, heed)
            partition = restored or Partition.fresh(self._session, number, self._model)
            partition.adopt(self._model)
        except BaseException:
            writer.close()
            raise
        now = time.monotonic()
        self._monitor.attach(number, partition.pipeline)
        due = now + self._settings.snapshot_interval
        self._claims[number] = _Claim(partition, writer, lease, due)
        self._follow()
        if restored:
            self._member.report(number, partition.offset)
        self._restores.observe(now - started)
        facts = {"offset": partition.offset, "models": len(partition.pipeline.models)}
        log.info(
            "serving", extra={"partition": number, **facts, "seconds": round(now - started, 3)}
        )

    def _release(self, numbers: Iterable[int]) -> None:
        """Leave a snapshot, if the next owner has not fenced us yet, to spare it the replay."""
        batches = {n: Batch([], self._claims[n].partition.offset, 0) for n in numbers}
        self._commit(batches, final=True)
        self._drop(batches.keys() & self._claims.keys())

    def _drop(self, numbers: Iterable[int]) -> None:
        for number in list(numbers):
            self._claims.pop(number).writer.close()
            self._monitor.drop(number)
            self._follow()
            log.info("released", extra={"partition": number})

    def _follow(self) -> None:
        offsets = {number: claim.partition.offset for number, claim in self._claims.items()}
        self._feed.follow(self._session.topics.input.name, offsets)

    def _back_off(self, error: BrokerError, **fields: int) -> None:
        log.warning("%s", error, extra=fields)
        self._retry_at = time.monotonic() + _RETRY_SECONDS
