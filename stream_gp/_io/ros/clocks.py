"""Pairs the messages of two sources in time, whatever their stamps are worth.

A message has a stamp, and the time at which a recorder, a bridge or our node received it. Stamps
are exact, so they pair the messages when both sources share a clock. But a stamp may be unset or
stuck, or count from a sensor's start. Then the times of receipt pair them.
"""

import math
from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

_IN_STEP_SECONDS = 1  # two clocks that differ by less count as one
_LATEST_SECONDS = 10  # a message may be this late, and still be paired by its stamp
_JAM_SECONDS = 30  # a source that stays late for longer has a wrong clock
_REWIND_SECONDS = 1  # a time this far before the newest means that the clock was set back
_LONGEST_GAP_SECONDS = 5  # between two samples, for the times between them to be covered
_OVERHANG_SECONDS = 0.1  # how long a sample with no such neighbour stands in
_BACKLOG_SAMPLES, _BACKLOG_SPEED = 8, 10
_MOST_SAMPLES = 8192


class Moment(NamedTuple):
    source: str
    stamp: float  # zero if it is unset, or repeats the one before
    received: float


class Sample(NamedTuple, Generic[T]):
    stamp: float
    received: float
    value: T


def is_punctual(stamp: float, received: float) -> bool:
    """Whether a stamp is by the receiver's own clock."""
    return abs(received - stamp) <= _IN_STEP_SECONDS


class _Series(Generic[T]):
    """Samples in the order of one clock."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.samples: list[Sample[T]] = []

    def add(self, time: float, sample: Sample[T]) -> None:
        start, end = bisect_left(self.times, time), bisect_right(self.times, time)
        if self.times and time < self.times[-1] - _REWIND_SECONDS:
            end = len(self.times)
        self.times[start:end], self.samples[start:end] = [time], [sample]

    def forget(self, received_before: float, most: int) -> None:
        samples, count = self.samples, max(len(self.samples) - most, 0)
        while count + 2 < len(samples) and samples[count + 1].received < received_before:
            count += 1
        del self.times[:count], samples[:count]


class Lookup(NamedTuple, Generic[T]):
    """What a stream holds round one moment."""

    series: _Series[T]
    time: float
    by_stamp: bool

    @property
    def is_reached(self) -> bool:
        return self.series.times[-1] >= self.time

    @property
    def has_begun(self) -> bool:
        """A localiser dates its first pose a little ahead, so this is generous."""
        return self.series.times[0] - _LONGEST_GAP_SECONDS <= self.time

    @property
    def is_covered(self) -> bool:
        """Whether the samples are near enough to give more than a guess."""
        around = self.series.times[self._around()]
        if len(around) == 2 and around[1] - around[0] <= _LONGEST_GAP_SECONDS:
            return True
        return any(abs(each - self.time) <= _OVERHANG_SECONDS for each in around)

    def neighbours(self) -> tuple[T, T, float]:
        """The values before and after, and the share of the way from one to the other.

        The first and the last value hold beyond the ends.
        """
        times, samples = self.series.times[self._around()], self.series.samples[self._around()]
        share = (self.time - times[0]) / (times[1] - times[0]) if len(times) == 2 else 0.0
        return samples[0].value, samples[-1].value, share

    def nearest(self) -> tuple[Sample[T], float]:
        """A sample, and how many seconds from the moment it lies."""
        pairs = zip(
            self.series.samples[self._around()], self.series.times[self._around()], strict=True
        )
        return min(((sample, abs(time - self.time)) for sample, time in pairs), key=lambda p: p[1])

    def _around(self) -> slice:
        index = bisect_left(self.series.times, self.time)
        return slice(max(index - 1, 0), index + 1)


class Stream(Generic[T]):
    """One source's recent values. It is never empty."""

    def __init__(self, first: Sample[T]) -> None:
        self._stamped, self._received = _Series[T](), _Series[T]()
        self._in_step_at: dict[str, float] = {}  # when each other source last shared our clock
        self._apart: set[str] = set()  # the sources whose clocks were far from ours
        self.add(first, 0)

    def add(self, sample: Sample[T], history: float, most: int = _MOST_SAMPLES) -> None:
        """Keeps what was received in the last `history` seconds, and at least two samples."""
        self.newest = sample
        for series, time in ((self._stamped, sample.stamp), (self._received, sample.received)):
            if time or series is self._received:
                series.add(time, sample)
                series.forget(sample.received - history, most)

    @property
    def is_still(self) -> bool:
        return all(each.value == self.newest.value for each in self._received.samples[-2:])

    def is_silent(self, moment: Moment, seconds: float) -> bool:
        """Whether it has been silent for so long, by another source's moment."""
        found = self.at(moment)
        return not found.is_reached and found.nearest()[1] > seconds

    def at(self, moment: Moment) -> Lookup[T]:
        by_receipt = Lookup(self._received, moment.received, by_stamp=False)
        if moment.stamp and self._shares_clock(moment, by_receipt.nearest()[0]):
            return Lookup(self._stamped, moment.stamp, by_stamp=True)
        return by_receipt

    def _shares_clock(self, moment: Moment, ours: Sample[T]) -> bool:
        stamps = self._stamped.times
        if not (stamps and ours.stamp):
            return False
        beyond = max(stamps[0] - moment.stamp, moment.stamp - stamps[-1])
        last = self._received.samples[-2:]
        if beyond > 0 and len(last) == 2 and last[0].stamp == last[1].stamp:
            return False  # our stamps are stuck
        delays = moment.received - moment.stamp, ours.received - ours.stamp
        if abs(delays[0] - delays[1]) <= _IN_STEP_SECONDS:
            self._in_step_at[moment.source] = moment.received
            self._apart.discard(moment.source)
            return True
        if self._is_backlog():
            return True
        if beyond > _LATEST_SECONDS:
            self._apart.add(moment.source)
        elif abs(moment.stamp - stamps[-1]) <= _IN_STEP_SECONDS:
            self._apart.discard(moment.source)
        if moment.source in self._apart:
            return False
        if min(map(abs, delays)) > _IN_STEP_SECONDS:
            return True  # the receiver's clock is a third one, and cannot judge between them
        # One source is on time. A jam can make the other late for a while, but never early.
        since = moment.received - self._in_step_at.get(moment.source, -math.inf)
        return min(delays) >= -_IN_STEP_SECONDS and since <= _JAM_SECONDS

    def _is_backlog(self) -> bool:
        """Whether the samples come in far faster than they were taken, as from a file."""
        last = self._received.samples[-_BACKLOG_SAMPLES:]
        return len(last) == _BACKLOG_SAMPLES and all(
            b.stamp - a.stamp > _BACKLOG_SPEED * (b.received - a.received)
            for a, b in pairwise(last)
        )
