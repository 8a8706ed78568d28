"""Finds the scan that goes with each "I am at this landmark now"."""

import math
from collections import deque
from typing import NamedTuple

from stream_gp._base.events import Label, Pose

_NEXT_SCAN_SECONDS = 1  # for which a label waits for the next scan, before the last may serve
_SAME_SPOT_METRES, _SAME_SPOT_SECONDS = 0.3, 60
_BLIND_SECONDS = 5  # in place of those, with no odometry
_MOST_WAITING = 1000


class Spot(NamedTuple):
    received: float
    odometry: Pose | None

    def is_near(self, other: "Spot") -> bool:
        seconds = abs(self.received - other.received)
        if self.odometry is None or other.odometry is None:
            return seconds <= _BLIND_SECONDS
        is_still = math.dist(self.odometry[:2], other.odometry[:2]) <= _SAME_SPOT_METRES
        return seconds <= _NEXT_SCAN_SECONDS or (is_still and seconds <= _SAME_SPOT_SECONDS)


class Labels:
    """A scan takes one label. A label is never given to a scan that was taken somewhere else."""

    def __init__(self) -> None:
        self.refused: list[Label] = []  # for the owner to empty
        self._waiting: deque[tuple[Label, Spot]] = deque()
        self._last: Spot | None = None  # the last scan, while it has no label

    def add(self, label: Label, spot: Spot) -> None:
        if self._waiting and self._waiting[-1][0] == label and self._waiting[-1][1].is_near(spot):
            return  # said faster than scans come
        self._waiting.append((label, spot))
        if len(self._waiting) > _MOST_WAITING:
            self.refused.append(self._waiting.popleft()[0])

    def wants(self, scan: Spot) -> bool:
        return bool(self._waiting) and self._waiting[0][1].received <= scan.received

    def for_scan(self, scan: Spot) -> Label | None:
        self._last = scan
        while self.wants(scan):
            label, spot = self._waiting.popleft()
            if spot.is_near(scan):
                self._last = None
                return label
            self.refused.append(label)
        return None

    def for_last_scan(self, now: float) -> Label | None:
        """A label for the last scan, if no other has followed it."""
        if not self._waiting or now - self._waiting[0][1].received < _NEXT_SCAN_SECONDS:
            return None
        _, spot = self._waiting[0]
        if self._last and spot.is_near(self._last):
            self._last = None
            return self._waiting.popleft()[0]
        if now - spot.received > _SAME_SPOT_SECONDS:
            self.refused.append(self._waiting.popleft()[0])
        return None
