"""A robot's odometry records, from which its pose at a scan's time is worked out."""

import math
from bisect import bisect_left, bisect_right
from operator import itemgetter

from stream_gp._base.events import Pose

MAX_SAMPLES = 4096  # 20 s at 200 Hz, for odometry that runs ahead of its scans

_STALE = 2.0  # seconds beyond the samples, or two steps if that is more, at which they say nothing
_LINGER = 0.5  # seconds of samples kept behind a scan, for the scans of a second laser
_REWIND = 10.0  # a sample this many seconds older than the newest means that the clock was reset
_SAMPLE_BYTES = 240
_TIME = itemgetter(0)


class OdometryLog:
    def __init__(self) -> None:
        self.samples: list[tuple[float, Pose]] = []  # in order of time
        self.untimed: Pose | None = None  # the newest record, if it had no time

    @property
    def nbytes(self) -> int:
        return _SAMPLE_BYTES * len(self.samples)

    def add(self, time: float | None, pose: Pose, grow: bool = True) -> None:
        samples = self.samples
        self.untimed = pose if time is None else None
        if time is None or (samples and time < samples[-1][0] - _REWIND):
            samples.clear()
        if time is not None:
            most = MAX_SAMPLES if grow else max(len(samples), 2)
            where = bisect_left(samples, time, key=_TIME), bisect_right(samples, time, key=_TIME)
            samples[slice(*where)] = [(time, pose)]
            del samples[:-most]

    def pose_at(self, time: float | None) -> Pose | None:
        """Interpolated between two samples, or carried on from the nearest for at most one step.

        It drops the samples that no later scan will need.
        """
        samples = self.samples
        if not samples:
            return self.untimed
        if time is None:
            return samples[-1][1]
        if len(samples) == 1:
            return samples[0][1] if abs(time - samples[0][0]) <= _STALE else None
        after = min(max(bisect_left(samples, time, key=_TIME), 1), len(samples) - 1)
        (start, first), (end, second) = samples[after - 1], samples[after]
        del samples[: max(bisect_left(samples, time - _LINGER, key=_TIME) - 2, 0)]
        if max(start - time, time - end) > max(_STALE, 2 * (end - start)):
            return None
        if time == end:
            return second
        return _between(first, second, min(max((time - start) / (end - start), -1.0), 2.0))


def _between(first: Pose, second: Pose, share: float) -> Pose | None:
    dx, dy, turn = (b - a for a, b in zip(first, second, strict=True))
    if not math.isfinite(dx + dy + turn + share):
        return None
    turn = math.remainder(turn, math.tau)  # the short way round
    return first[0] + share * dx, first[1] + share * dy, first[2] + share * turn
