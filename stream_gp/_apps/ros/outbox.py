"""The messages that wait for Kafka. Through an outage they keep every label, in bounded memory."""

import math
import threading
import time
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from stream_gp._apps.ros.link import Request
from stream_gp._base.events import Bag, BagLabel, Pose
from stream_gp._io.json.encoding import encode

MOST_BYTES = 16 << 20  # some 400 m of scans; labelled ones may take four times as much

_LATE_SECONDS = 1  # once a message has waited so long, scans are thinned to these steps:
_STEP_METRES, _STEP_RADIANS, _STEP_SECONDS, _BLIND_STEP_SECONDS = 0.2, 0.15, 10, 0.3
_APPROACH_SCANS = 25  # before a label, by which the site can find where it was given
_BATCH_BYTES = 512 << 10


class _Worth(IntEnum):
    PLAIN = 0
    APPROACH = 1
    LABELLED = 2


@dataclass(eq=False)
class _Letter:
    value: bytes
    queued: float
    scan: tuple[float, Pose | None] | None  # its time and its odometry, if it is one
    worth: _Worth


class Outbox:
    """One thread puts, and another takes and confirms."""

    def __init__(self, most_bytes: int = MOST_BYTES) -> None:
        self.dropped = self.nbytes = 0
        self._most_bytes = most_bytes
        self._waiting: deque[_Letter] = deque()
        self._taken: list[_Letter] = []
        self._changed = threading.Condition()

    @property
    def labels(self) -> int:
        """How many are not yet confirmed."""
        with self._changed:
            letters = [*self._taken, *self._waiting]
        return sum(each.worth is _Worth.LABELLED and not each.scan for each in letters)

    @property
    def delay(self) -> float:
        """Seconds for which the oldest message has waited."""
        with self._changed:
            oldest = self._taken or self._waiting
            return time.monotonic() - oldest[0].queued if oldest else 0.0

    def put(self, request: Request) -> bool:
        """A label is that of the last scan. False if there is no room even for a label."""
        scan = (request.time or 0.0, request.odometry) if isinstance(request, Bag) else None
        letter = _Letter(encode(request), time.monotonic(), scan, _Worth.PLAIN)
        with self._changed:
            if isinstance(request, BagLabel):
                if self.nbytes > 4 * self._most_bytes:
                    return False
                self._pin(letter)
            elif scan and self.delay > _LATE_SECONDS and self._ends_in_a_short_step():
                self._drop(self._waiting[-1])
            self._trim()
            self._waiting.append(letter)
            self.nbytes += len(letter.value)
            self._changed.notify_all()
        return True

    def take(self, wait: float) -> list[bytes]:
        """The oldest messages. The same are given again until they are confirmed."""
        with self._changed:
            self._changed.wait_for(lambda: self._taken or self._waiting, wait)
            size = _BATCH_BYTES if self._taken else 0
            while self._waiting and size < _BATCH_BYTES:
                self._taken.append(self._waiting.popleft())
                size += len(self._taken[-1].value)
            return [each.value for each in self._taken]

    def confirm(self) -> None:
        with self._changed:
            self.nbytes -= sum(len(each.value) for each in self._taken)
            self._taken = []
            self._changed.notify_all()

    def flush(self, wait: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._taken or self._waiting), wait)

    def _pin(self, label: _Letter) -> None:
        label.worth = _Worth.LABELLED
        scans = (each for each in reversed(self._waiting) if each.scan)
        for number, scan in enumerate(islice(scans, _APPROACH_SCANS + 1)):
            scan.worth = max(scan.worth, _Worth.APPROACH if number else _Worth.LABELLED)

    def _ends_in_a_short_step(self) -> bool:
        if not self._waiting or (last := self._waiting[-1]).worth or not last.scan:
            return False
        earlier = (each.scan for each in islice(reversed(self._waiting), 1, None) if each.scan)
        if (before := next(earlier, None)) is None:
            return False
        (start, a), (end, b) = before, last.scan
        if a is None or b is None:
            return abs(end - start) < _BLIND_STEP_SECONDS
        turn = abs(math.remainder(b[2] - a[2], math.tau))
        is_near = math.dist(a[:2], b[:2]) < _STEP_METRES and turn < _STEP_RADIANS
        return is_near and abs(end - start) < _STEP_SECONDS

    def _trim(self) -> None:
        """The oldest go first. The newest stay, since a label may be about to follow them."""
        for worth in (_Worth.PLAIN, _Worth.APPROACH):
            while self.nbytes > self._most_bytes:
                older = islice(self._waiting, max(len(self._waiting) - _APPROACH_SCANS, 0))
                if not (letter := next((each for each in older if each.worth is worth), None)):
                    break
                self._drop(letter)

    def _drop(self, letter: _Letter) -> None:
        self._waiting.remove(letter)
        self.nbytes -= len(letter.value)
        self.dropped += 1
