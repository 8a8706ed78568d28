"""The worker: takes over the partitions that the group gives it, and serves them in turn.

One thread processes records, a slice of time for each partition. Whatever waits for Kafka, that is
commits, snapshots and take-overs, runs on other threads and holds up only its own partition.
"""

import logging
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from typing import Any

from stream_gp._apps.kafka.budget import Budget
from stream_gp._apps.kafka.client import Membership, Reader
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.lookout import Lookout
from stream_gp._apps.kafka.session import Session
from stream_gp._apps.kafka.settings import WorkerSettings
from stream_gp._apps.kafka.takeover import Takeovers
from stream_gp._apps.kafka.task import Task
from stream_gp._apps.kafka.vitals import Vitals
from stream_gp._apps.monitoring import Monitor
from stream_gp._base.settings import ModelSettings

log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.1  # shared among the partitions that have records
_GLANCE_SECONDS = 0.01  # the longest wait for a commit before looking for records again
_THREADS = 64


class Worker:
    """Its one remedy for any failure is to drop a partition's writer and memory, and restore."""

    def __init__(
        self, session: Session, settings: WorkerSettings, model: ModelSettings, monitor: Monitor
    ) -> None:
        self._session, self._settings, self._model = session, settings, model
        self._monitor, self._vitals = monitor, Vitals(monitor.registry)
        self._budget = Budget(settings.max_memory_mb)
        self._beat = time.monotonic()
        self._tasks: dict[int, Task] = {}

    def partition_of(self, key: bytes) -> int | None:
        """The partition on which this worker holds a key. Any thread may ask."""
        tasks = self._tasks.copy().items()
        return next((n for n, task in tasks if key in task.partition.pipeline.models), None)

    def run(self, stop: threading.Event) -> None:
        """Serve until `stop` is set, and then store everything."""
        session, settings, budget = self._session, self._settings, self._budget
        with ExitStack() as stack:
            reader = Reader(session.settings, max_bytes=budget.batch_bytes)
            self._feed = stack.enter_context(closing(reader))
            member = Membership(session.settings, session.topics.group, settings.session_timeout)
            self._member = stack.enter_context(closing(member))
            self._threads = stack.enter_context(ThreadPoolExecutor(_THREADS))
            self._lookout = Lookout(session, self._threads)
            self._takeovers = Takeovers(session, member, budget, self._model)
            stack.callback(self._abandon)
            self._publish_vitals()
            while not stop.is_set() or self._tasks:
                self._round(stop.is_set())

    def _round(self, stopping: bool) -> None:
        self._beat = time.monotonic()
        self._monitor.beat()
        self._lookout.attend(idle=self._member.leases == {})
        self._follow_group(stopping)
        self._fetch()
        self._finish_commits()
        self._process()
        self._start_commits()
        self._describe(stopping)

    def _follow_group(self, stopping: bool) -> None:
        leases = self._member.leases or {}
        for number, task in self._tasks.items():
            task.leaving |= stopping or leases.get(number) is not task.lease
        if taken := self._takeovers.attend(self._threads, self._tasks.keys(), stopping):
            partition, seconds = taken.partition, taken.seconds
            number, source = partition.number, self._session.topics.input
            cursor = self._feed.add(source.name, number, partition.offset)
            task = Task(taken, cursor, self._settings.snapshot_interval, source.retention)
            self._monitor.attach(number, partition.pipeline)
            self._tasks[number] = task
            self._member.report(number, partition.offset)
            self._vitals.restores.observe(seconds)
            facts = {"offset": partition.offset, "models": len(partition.pipeline.models)}
            log.info("serving", extra={"partition": number, **facts, "seconds": round(seconds, 3)})

    def _fetch(self) -> None:
        """Wait for records or for a thread, unless there is work."""
        tasks = self._tasks.values()
        working = any(task.has_work for task in tasks) and self._may_process()
        jobs: list[Future[Any] | None] = [self._takeovers.running, *(t.commit for t in tasks)]
        running = [job for job in jobs if job]
        if running and not working:
            wait(running, _GLANCE_SECONDS, FIRST_COMPLETED)
        try:
            self._feed.fetch(0 if working or running else _ROUND_SECONDS)
        except BrokerError as error:
            log.warning("%s", error)
            for task in tasks:
                task.failed = True

    def _may_process(self) -> bool:
        outputs = sum(task.partition.outbox.nbytes for task in self._tasks.values())
        return outputs <= self._budget.batch_bytes and self._headroom() >= 0

    def _headroom(self) -> float:
        return (
            min(self._budget.headroom(), self._takeovers.headroom()) if self._budget.settled else -1
        )

    def _process(self) -> None:
        budget = self._budget
        self._limit_memory()
        working = [t for t in self._tasks.values() if t.has_work and not t.partition.request]
        for task in sorted(working, key=lambda task: task.worked):
            if not self._may_process():
                return
            grown = task.work(_ROUND_SECONDS / len(working), self._headroom(), budget.batch_bytes)
            budget.held += grown
            self._takeovers.grown += grown

    def _limit_memory(self) -> None:
        """Step until memory is within the budget. A pipeline that is being committed must wait."""
        budget, tasks = self._budget, self._tasks.values()
        while True:
            obeyed = [task.obey(budget.limits) for task in tasks]
            budget.held = sum(task.nbytes for task in tasks)
            if not (all(obeyed) and budget.adjust()):
                return

    def _start_commits(self) -> None:
        tasks = list(self._tasks.values())
        cramped = not self._may_process()
        for task in tasks:
            if task.commit:
                continue
            snapshot = task.wants_snapshot(cramped)
            if task.failed or (task.leaving and not snapshot):
                self._drop(task)
            elif snapshot and not (task.is_large() and any(t.writing_large for t in tasks)):
                task.start_commit(self._threads, snapshot=True)
            elif task.is_due(cramped) and not task.partition.must_snapshot:
                task.start_commit(self._threads, snapshot=False)

    def _finish_commits(self) -> None:
        for number, task in self._tasks.items():
            self._monitor.set_lag(number, task.cursor.lag)
            if not (task.commit and task.commit.done()):
                continue
            try:
                latencies, written = task.finish_commit(task.commit)
            except BrokerError as error:
                log.warning("%s", error, extra={"partition": number})
                self._vitals.failures.inc()
                task.failed = True
                continue
            self._takeovers.succeeded(number)
            self._vitals.state_bytes.inc(written)
            self._monitor.committed(number, latencies)
            self._member.report(number, task.partition.offset)

    def _drop(self, task: Task) -> None:
        number = task.partition.number
        del self._tasks[number]
        task.writer.close()
        self._feed.remove(task.cursor)
        self._monitor.drop(number)
        if task.failed:
            self._takeovers.failed(number)
        log.info("released", extra={"partition": number})

    def _abandon(self) -> None:
        for task in list(self._tasks.values()):
            self._drop(task)
        self._takeovers.close()

    def _silence(self) -> float:
        """The longest time for which a partition's leader has not answered."""
        heard = (task.cursor.heard for task in list(self._tasks.values()))
        return self._beat - min(heard, default=self._beat)

    def _is_connected(self) -> bool:
        return not self._lookout.trouble and self._silence() < self._session.settings.timeout

    def _is_ready(self) -> bool:
        """With no partition, it is ready only as a standby, once others have them all."""
        leases = self._member.leases
        if leases is None or leases.keys() != self._tasks.keys():
            return False
        return self._is_connected() and (bool(leases) or self._lookout.all_assigned)

    def _is_healthy(self) -> bool:
        """A restart does not help while Kafka is away, so only the loop itself counts then."""
        now, patience = time.monotonic(), self._session.settings.patience
        if now - self._beat > patience:
            return False
        if self._lookout.trouble or now - self._lookout.reachable_since < patience:
            return True
        longest = self._session.settings.transaction_timeout + patience
        hung = any(t.commit and now - t.started > longest for t in list(self._tasks.values()))
        outside = self._member.overdue() > patience
        return not (hung or outside or self._silence() > patience or self._takeovers.is_stuck())

    def _describe(self, stopping: bool) -> None:
        if stopping:
            self._monitor.set_state("stopping")
        elif not self._is_connected():
            self._monitor.set_state("unreachable", self._lookout.trouble or "a leader is silent")
        elif self._is_ready():
            self._monitor.set_state("serving")
        else:
            self._monitor.set_state("restoring" if self._member.leases else "joining")

    def _publish_vitals(self) -> None:
        vitals, budget = self._vitals, self._budget
        self._monitor.ready, self._monitor.healthy = self._is_ready, self._is_healthy
        vitals.partitions.set_function(lambda: len(self._tasks))
        vitals.topic_partitions.set(self._session.topics.input.partitions)
        vitals.events_up.set(self._session.topics.events is not None)
        vitals.kafka_up.set_function(self._is_connected)
        vitals.healthy.set_function(self._is_healthy)
        vitals.held.set_function(lambda: budget.held + budget.incoming)
        vitals.budget.set(budget.total)
        vitals.pressure.set_function(lambda: budget.pressure)
