"""Takes over the partitions that the group gives this worker, one at a time, on another thread."""

import logging
import time
from collections.abc import Collection
from concurrent.futures import Executor, Future
from typing import NamedTuple

from stream_gp._apps.kafka.budget import Budget
from stream_gp._apps.kafka.client import Membership, Writer
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.partition import Partition
from stream_gp._apps.kafka.restore import fresh, restore
from stream_gp._apps.kafka.session import Session
from stream_gp._base.settings import ModelSettings

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1
_ROOM_TO_SPARE = 1.1  # a partition that did not fit is tried again when this many times it would


class Taken(NamedTuple):
    partition: Partition
    writer: Writer
    lease: object
    seconds: float


class _UnwantedError(Exception):
    """The partition was given to another worker, or this one is stopping."""


class _NoRoomError(Exception):
    """The partition does not fit in the budget beside those that are being served."""


class Takeovers:
    def __init__(
        self, session: Session, member: Membership, budget: Budget, model: ModelSettings
    ) -> None:
        self.running: Future[Taken] | None = None
        self.grown = 0  # bytes by which the served partitions have grown while others wait
        self._session, self._member, self._budget, self._model = session, member, budget, model
        self._number, self._beat = 0, 0.0  # of the take-over that is running
        self._stopping = False
        self._waiting: set[int] = set()  # to be restored, and with no failure so far
        self._failures: dict[int, tuple[float, float]] = {}  # the first and the last of a streak
        self._too_large: dict[object, int] = {}  # bytes, by lease

    def attend(self, threads: Executor, held: Collection[int], stopping: bool) -> Taken | None:
        """Start or finish a take-over. It never waits."""
        self._stopping = stopping
        if self.running:
            return self._finish(self.running) if self.running.done() else None
        leases, budget = self._member.leases or {}, self._budget
        spare = (budget.room - budget.held) / _ROOM_TO_SPARE
        wanted = [
            number
            for number, lease in leases.items()
            if number not in held
            and (not budget.held or self._too_large.get(lease, spare) <= spare)
        ]
        self._waiting = set(wanted) - self._failures.keys()
        if not self._waiting:
            self.grown = 0
        if self._member.stable and wanted and not stopping:
            failed, number = min((self._failures.get(n, (0, 0))[1], n) for n in wanted)
            if time.monotonic() > failed + _RETRY_SECONDS:
                log.info("restoring", extra={"partition": number})
                self._number, self._beat = number, time.monotonic()
                self.running = threads.submit(self._take_over, number, leases[number])
        return None

    def close(self) -> None:
        """Give up the take-over that is running, and wait for it to end."""
        self._stopping = True
        if self.running and not self.running.exception():
            self.running.result().writer.close()

    def headroom(self) -> float:
        """How much the served partitions may grow, and still leave room for those that wait."""
        budget = self._budget
        if not self._waiting:
            return float("inf")
        if self._waiting == {self._number} and budget.incoming:  # the last, and its size is known
            spare = budget.room - budget.held - budget.incoming - budget.restore_slack
            return max(spare, budget.restore_slack - self.grown)
        return budget.restore_slack - self.grown

    def failed(self, number: int) -> None:
        now = time.monotonic()
        first, last = self._failures.get(number, (now, now))
        self._failures[number] = first if now - last < self._session.settings.patience else now, now

    def succeeded(self, number: int) -> None:
        self._failures.pop(number, None)

    def is_stuck(self) -> bool:
        """Whether a take-over has stopped moving, or a partition fails again and again."""
        now, patience = time.monotonic(), self._session.settings.patience
        streaks = list(self._failures.values())
        failing = any(now - last < patience < last - first for first, last in streaks)
        return failing or (self.running is not None and now - self._beat > patience)

    def _finish(self, done: Future[Taken]) -> Taken | None:
        number, needed = self._number, self._budget.incoming
        self.running, self._budget.incoming = None, 0
        try:
            return done.result()
        except BrokerError as error:
            log.warning("%s", error, extra={"partition": number})
            self.failed(number)
        except _UnwantedError:
            log.info("restore given up", extra={"partition": number})
        except _NoRoomError as error:
            self._too_large[error.args[0]] = needed
            log.error(
                "a partition does not fit beside the others, and is not being served: raise "
                "--max-memory-mb, or start another worker",
                extra={"partition": number, "megabytes": needed >> 20},
            )
        return None

    def _take_over(self, number: int, lease: object) -> Taken:
        def check(nbytes: int) -> None:
            self._make_room(number, lease, nbytes)

        started, session = time.monotonic(), self._session
        session.check_topics()
        writer = session.fence(number)  # first, so that the state can no longer change
        try:
            with session.with_own_reader() as own:
                partition = restore(own, number, self._model, check)
                if partition is None:
                    partition = fresh(own, number, self._model, check)
                    # State precedes any prediction, so predictions without state show a loss.
                    writer.commit(partition.transaction(snapshot=True))
            partition.adopt(self._model)
        except BaseException:
            writer.close()
            raise
        return Taken(partition, writer, lease, time.monotonic() - started)

    def _make_room(self, number: int, lease: object, nbytes: int) -> None:
        """Wait while the served partitions shed. A partition that is alone is always restored."""
        budget = self._budget
        budget.incoming = nbytes
        while True:
            self._beat = time.monotonic()
            if self._stopping or (self._member.leases or {}).get(number) is not lease:
                raise _UnwantedError
            if not budget.held or budget.held + nbytes <= budget.room:
                return
            if not budget.can_shed and budget.settled:
                raise _NoRoomError(lease)
            time.sleep(0.01)
