"""An alarm on a rising signal, calibrated to how much the feed itself wanders."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

BLOCK = 25  # the bags or labels behind each value

_HISTORY = 100  # values from which the spread is measured
_REFIT = 10  # values between measurements
_RISE = 10  # values before an alarm that are put down to the change
_LEAST_SPREAD = 0.01


class Tuning(NamedTuple):
    """How far a signal must rise, in units that are measured on its own past."""

    warm_up: int  # values to ignore at first and after an alarm, while the model learns
    slack: float  # a rise of under this many standard deviations counts for nothing
    deviations: float  # the threshold on the summed rise is this many standard deviations,
    bursts: float  # plus this many bursts of the usual size


class Alarm(msgspec.Struct, dict=True):
    """The Page-Hinkley test, which detects increases only.

    Fixed settings would suit one feed only, as correlated frames go wrong in bursts. So it is
    often set again and run over the history, for which river's own class is too slow.
    """

    age: int = 0
    history: list[float] = []
    total: float = 1 / BLOCK  # of the values, starting from one lone event
    squares: float = 1 / BLOCK**2
    slack: float = 0.0
    threshold: float = math.inf

    def __post_init__(self) -> None:
        self._replay()

    def _replay(self) -> None:
        self._sums = 0, 0.0, 0.0
        self._test(self.history)

    def _test(self, values: Iterable[float]) -> bool:
        """Whether, after these values, the summed rise over the mean is above the threshold."""
        (count, mean, rise), slack, threshold = self._sums, self.slack, self.threshold
        for value in values:
            if rise > threshold:  # only under the new settings, so the test just starts again
                count, mean, rise = 0, 0.0, 0.0
            count += 1
            mean += (value - mean) / count
            rise += value - mean - slack
            rise = rise if rise > 0 else 0.0
        self._sums = count, mean, rise
        return rise > threshold

    def update(self, value: float, tuning: Tuning) -> bool:
        """Take one value, and say whether it raises the alarm."""
        self.age += 1
        if self.age <= tuning.warm_up:
            return False
        self.history.append(value)
        self.total += value
        self.squares += value * value
        if self._test((value,)):
            self._start_again()
            return True
        if len(self.history) % _REFIT == 0:
            self._refit(tuning)
        return False

    def _start_again(self) -> None:
        """Learn the signal anew. The rise is no usual burst, or it would hide the next change."""
        rise = self.history[-_RISE:]
        self.total -= math.fsum(rise)
        self.squares -= math.fsum([value * value for value in rise])
        self.age, self.history, self.threshold = 0, [], math.inf
        self._replay()

    def _refit(self, tuning: Tuning) -> None:
        del self.history[:-_HISTORY]
        past = self.history[:-_REFIT] or self.history  # the end may be a rise
        mean = math.fsum(past) / len(past)
        variance = math.fsum([(value - mean) * (value - mean) for value in past]) / len(past)
        spread = max(math.sqrt(variance), _LEAST_SPREAD)
        self.slack = tuning.slack * spread
        self.threshold = tuning.deviations * spread + tuning.bursts * self.squares / self.total
        self._replay()
