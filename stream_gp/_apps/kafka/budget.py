"""One memory budget for all of a worker's partitions.

The budget picks the limits, which every pipeline then obeys. A partition takes a snapshot whenever
its limits change, and stores them with it. So a replay repeats what was shed and refused,
whatever else the worker that replays holds.
"""

import logging
import time
from typing import NamedTuple

from stream_gp._engine import MemoryLimits

log = logging.getLogger(__name__)

_MODEL_SHARE = 0.85  # of the budget; the rest is for batches, outputs and a snapshot under way
_BATCH_SHARE = 1 / 32  # for each of: fetched batches, prefetched ones, and uncommitted outputs
_LEAST_BATCH_BYTES = 4 << 20
_MARGIN = 0.1  # how far memory must fall below a step's limit for the step to be left
_RELAX_SECONDS = 60  # between the steps by which keys get their waiting bags back
_RESTORE_SHARE = 0.04  # how much served partitions may grow while others await their restore


class _Step(NamedTuple):
    limits: MemoryLimits
    limit: float  # the share of the models' room above which the next step is taken
    pressure: int


def _halving(most: int, least: int) -> list[int]:
    return [1 << power for power in range(most.bit_length() - 1, least.bit_length() - 2, -1)]


# Cheapest first. A shed bag costs a late label, a refused key its predictions, and at last the
# models stop learning. Keys that exist are predicted throughout.
_STEPS = [
    _Step(MemoryLimits(), 0.8, 0),
    *(_Step(MemoryLimits(size), 0.8, 1) for size in _halving(32 << 20, 1 << 20)),
    *(_Step(MemoryLimits(size, new_keys=False), 0.88, 2) for size in _halving(1 << 20, 32 << 10)),
    _Step(MemoryLimits(32 << 10, new_keys=False, growth=False), 0.94, 3),
    _Step(MemoryLimits(0, new_keys=False, growth=False), float("inf"), 3),
]
_NEWS = (
    "memory is within the budget again",
    "memory is near --max-memory-mb, so the oldest bags that await labels are shed",
    "memory is near --max-memory-mb, so new keys are refused",
    "memory is at --max-memory-mb, so classifiers do not learn, and sites map no new ground",
)


class Budget:
    """`held` is what the served partitions take, and `incoming` what a restore has taken so far."""

    def __init__(self, megabytes: int) -> None:
        self.total = megabytes << 20
        self.room = int(self.total * _MODEL_SHARE)
        self.batch_bytes = max(int(self.total * _BATCH_SHARE), _LEAST_BATCH_BYTES)
        self.restore_slack = int(self.room * _RESTORE_SHARE)
        self.held = self.incoming = 0
        self.settled = True  # whether every pipeline has obeyed the last cut
        self._step, self._changed = 0, time.monotonic()

    @property
    def limits(self) -> MemoryLimits:
        return _STEPS[self._step].limits

    @property
    def pressure(self) -> int:
        """0 is none, 1 sheds waiting bags, 2 refuses new keys too, and 3 stops the learning."""
        return _STEPS[self._step].pressure

    @property
    def can_shed(self) -> bool:
        """Whether a later step would free memory and refuse nothing."""
        return self.pressure < 2 and _STEPS[self._step + 1].pressure < 2

    def headroom(self) -> float:
        """The bytes that may be added before the next step. A restore only causes shedding."""
        held = self.held + (self.incoming if self.can_shed else 0)
        return _STEPS[self._step].limit * self.room - held

    def adjust(self) -> bool:
        """Take one step either way, if it is due. Call it once every pipeline has the limits."""
        now, pressure = time.monotonic(), self.pressure
        if self.headroom() < 0:
            self.settled = False
            self._step += 1
        elif self._has_eased() and (self.pressure > 1 or now > self._changed + _RELAX_SECONDS):
            self._step -= 1
        else:
            self.settled = True
            return False
        self._changed = now
        if self.pressure != pressure:
            level = logging.WARNING if self.pressure > pressure else logging.INFO
            log.log(level, _NEWS[self.pressure], extra={"megabytes": self.held >> 20})
        return True

    def _has_eased(self) -> bool:
        held = (self.held + self.incoming) / self.room
        return self._step > 0 and held < _STEPS[self._step - 1].limit - _MARGIN
