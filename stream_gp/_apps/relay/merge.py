"""Puts the records of several partitions into one order, by the times that they tell of.

A worker keeps only a little odometry and a window of scans. So after an outage the relay must not
send one topic's backlog and then another's.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from stream_gp._io.ros.clocks import is_punctual

HOLD_SECONDS = 0.1  # how long a live record waits for one elsewhere that should go first
PATIENCE_SECONDS = 5  # how long all wait for a partition that is behind and gives nothing

T = TypeVar("T")


class _Entry(NamedTuple, Generic[T]):
    time: float  # by the robot's clock
    sent: float  # by the record's
    read_at: float  # by ours, as every `now` is
    item: T


class Queue(Generic[T]):
    """What has been read of one partition and not yet sent. Its own order is never changed."""

    def __init__(self) -> None:
        self._entries: deque[_Entry[T]] = deque()
        self.is_behind = True  # the partition holds records that have not been read
        self._awaited_since: float | None = None

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def first(self) -> T:
        return self._entries[0].item

    def push(self, time: float, sent: float, item: T, now: float) -> None:
        self._entries.append(_Entry(time, sent, now, item))
        self._awaited_since = None

    def pop(self) -> T:
        return self._entries.popleft().item

    @property
    def is_punctual(self) -> bool:
        """Whether its next record was sent at the time that it is stamped with."""
        return is_punctual(self._entries[0].time, self._entries[0].sent)

    def next_time(self, as_sent: bool) -> float:
        """One wild stamp must not hold up the partition, so the next record has a say too."""
        first, second = self._entries[0], self._entries[min(len(self) - 1, 1)]
        return first.sent if as_sent and not self.is_punctual else min(first.time, second.time)

    def is_held(self, now: float) -> bool:
        return not self.is_behind and now - self._entries[0].read_at < HOLD_SECONDS

    def is_awaited(self, now: float) -> bool:
        if self._entries or not self.is_behind:
            self._awaited_since = None
            return False
        if self._awaited_since is None:
            self._awaited_since = now
        return now - self._awaited_since < PATIENCE_SECONDS


def in_order(queues: Sequence[Queue[T]], now: float) -> Iterator[T]:
    """Release the earliest record, again and again, until one that is unread may be earlier."""
    if [queue for queue in queues if queue.is_awaited(now)]:
        return
    filled = [queue for queue in queues if queue]
    while filled:
        queue = _earliest(filled)
        if len(filled) < len(queues) and queue.is_held(now):
            return
        yield queue.pop()
        if queue.is_awaited(now):
            return
        if not queue:
            filled.remove(queue)


def _earliest(queues: Sequence[Queue[T]]) -> Queue[T]:
    """Among records that were sent as they were stamped, any other stamp is by a wrong clock."""
    as_sent = any(queue.is_punctual for queue in queues)
    return min(queues, key=lambda queue: queue.next_time(as_sent))
