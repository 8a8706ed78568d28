"""A partition that this worker serves, and when it commits and takes snapshots."""

import time
from concurrent.futures import Executor, Future

from stream_gp._apps.kafka.client import Cursor
from stream_gp._apps.kafka.takeover import Taken
from stream_gp._engine import MemoryLimits

_TRANSACTION_SECONDS = 0.8  # of work on a backlog between two commits
_SNAPSHOT_SHARE = 0.1  # of the time, at most, however large the models are
_STATE_PER_INPUT = 1.5  # the most bytes of state to write for each byte of input
_MOST_CREDIT = 16 << 20  # the most of that allowance that can be saved up
_MOST_SECONDS = 600  # between snapshots, whatever the allowance
_RETENTION_SHARE = 0.5  # of the input's retention, after which a record must be in a snapshot
_MOST_UNSAVED_BYTES = 128 << 20  # so that a snapshot fits well within a transaction's time
_LARGE_BYTES = 4 << 20  # snapshots above this take turns, since each holds memory


class Task:
    """While `commit` is under way, the partition belongs to the thread that runs it."""

    def __init__(self, taken: Taken, cursor: Cursor, interval: float, retention: float) -> None:
        self.partition, self.writer, self.lease, _ = taken
        self.cursor = cursor
        self.commit: Future[None] | None = None
        self.leaving = False  # it takes a last snapshot, and no more records
        self.failed = False  # it is dropped with no snapshot
        self.writing_large = False
        self.nbytes = self.partition.pipeline.nbytes  # as last seen outside a commit
        now = time.monotonic()
        self.worked = self.started = now  # when it last took records, and began a commit
        self._opened = self._snapshot_at = now  # the transaction's first record; the last snapshot
        self._interval = self._pause = interval
        self._retention = retention
        self._records = self._written = 0  # as the commit began
        self._credit = 0.0

    @property
    def has_work(self) -> bool:
        return bool(self.cursor.fetched) and not (self.leaving or self.failed or self.commit)

    def obey(self, limits: MemoryLimits) -> bool:
        """Whether the pipeline has the limits. It cannot take new ones during a commit."""
        if not self.commit:
            self.partition.obey(limits)
            self.nbytes = self.partition.pipeline.nbytes
        return self.partition.pipeline.limits == limits

    def work(self, seconds: float, headroom: float, max_output: int) -> int:
        """Process records for a while. Returns the bytes by which the pipeline has grown."""
        partition, before = self.partition, self.nbytes
        self.worked = time.monotonic()
        if not partition.records:
            self._opened = self.worked
        partition.process(self.cursor, self.worked + seconds, before + headroom, max_output)
        self.nbytes = partition.pipeline.nbytes
        return self.nbytes - before

    def is_due(self, cramped: bool) -> bool:
        """Whether the work so far should be committed now."""
        partition = self.partition
        if partition.offset == partition.committed_offset:
            return False
        old = time.monotonic() > self._opened + _TRANSACTION_SECONDS
        return old or cramped or partition.request is not None or not self.has_work

    def wants_snapshot(self, cramped: bool) -> bool:
        """Snapshots wait, to keep state writes under 1.5 times the input. A replay covers them."""
        partition = self.partition
        # A replay cannot cover for records that Kafka may delete soon, as it does a backfill's.
        expiring = time.time() - self.cursor.oldest / 1000 > _RETENTION_SHARE * self._retention
        if expiring and (partition.offset == partition.committed_offset or self.is_due(cramped)):
            partition.must_snapshot |= partition.offset != partition.snapshot_offset
        if partition.must_snapshot or partition.offset == partition.snapshot_offset:
            return partition.must_snapshot
        age = time.monotonic() - self._snapshot_at
        allowed = self._balance() >= 0 or age > _MOST_SECONDS
        if self.leaving or (age >= self._pause and allowed):
            return True
        return self.is_due(cramped=False) and self.is_large(_MOST_UNSAVED_BYTES)

    def is_large(self, size: int = _LARGE_BYTES) -> bool:
        """Whether a snapshot would now be larger than this."""
        return self.nbytes > size and self.partition.pipeline.unsaved_bytes > size

    def start_commit(self, threads: Executor, snapshot: bool) -> None:
        self._records, self._written = self.partition.records, self.partition.written_bytes
        self.started = time.monotonic()
        self.writing_large = snapshot and self.is_large()
        if snapshot and self.partition.offset == self.cursor.offset:
            self.cursor.forget_stamps()
        self.commit = threads.submit(self._commit, snapshot)

    def finish_commit(self, done: Future[None]) -> tuple[list[float], int]:
        """The latency of each record, and the bytes of state written. Raises if it failed."""
        self.commit, self.writing_large = None, False
        done.result()
        latency = time.monotonic() - self._opened
        return [latency] * self._records, self.partition.written_bytes - self._written

    def _commit(self, snapshot: bool) -> None:
        self.writer.commit(self.partition.transaction(snapshot))
        if snapshot:
            self._snapshot_at = now = time.monotonic()
            self._pause = max(self._interval, (now - self.started) / _SNAPSHOT_SHARE)
            self._credit -= max(self._balance() - _MOST_CREDIT, 0)

    def _balance(self) -> float:
        partition = self.partition
        return self._credit + _STATE_PER_INPUT * partition.read_bytes - partition.written_bytes
