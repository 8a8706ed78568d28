"""What goes wrong for the demo's robots: one is carried off, and another's scanner freezes."""

import cmath
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from stream_gp.datasets._fleet import Truth

# A scan, its label if it gets one, and what the simulator knows.
Scene: TypeAlias = tuple[dict[str, Any], str | bool | None, Truth]

CARRIED, FROZEN = "r2", "r3"
_FAR = 12.0  # metres that a robot is carried, at least


def with_mishaps(
    scenes: Iterable[Scene], first: int, every: int, tell: Callable[[str], None]
) -> Iterator[Scene]:
    """From scan `first` on, a robot is carried, and a little later a scanner fails for a time."""
    lift, frozen = _Lift(), None
    for number, (scan, label, truth) in enumerate(scenes):
        phase = (number - first) % every if number >= first else -1
        if phase == 0:
            lift.pick_up()
        if scan["robot"] == CARRIED:
            was_aloft = lift.is_aloft
            scan["odometry"] = lift.odometry(scan["odometry"], truth)
            if lift.is_aloft and not truth.rebuilt:
                continue
            if was_aloft and not lift.is_aloft:
                tell(f"{CARRIED} is carried {_FAR:.0f} m, and its wheels know nothing of it")
        if scan["robot"] == FROZEN:
            is_failing = first // 5 <= phase < first // 5 + first // 4
            if is_failing != (frozen is not None):
                frozen = scan["scan"] if is_failing else None
                tell(f"{FROZEN}'s scanner {'freezes' if is_failing else 'is mended'}")
            if frozen:  # a label would say where the robot is, and not what this scan shows
                scan["scan"], label = frozen, None
        yield scan, label, truth


class _Lift:
    """Takes a stretch out of a robot's drive, and joins its odometry across the gap."""

    def __init__(self) -> None:
        self.is_aloft = False
        self._shift, self._turn = 0j, 0.0  # from the simulator's odometry to what is reported
        self._reported, self._left = [0.0, 0.0, 0.0], (0.0, 0.0)

    def pick_up(self) -> None:
        self.is_aloft = True

    def odometry(self, wheels: list[float], truth: Truth) -> list[float]:
        at, heading = complex(*wheels[:2]), wheels[2]
        if self.is_aloft:
            self._turn = self._reported[2] - heading
            self._shift = complex(*self._reported[:2]) - at * cmath.rect(1, self._turn)
            self.is_aloft = math.dist(self._left, truth.pose[:2]) < _FAR
        else:
            at = self._shift + at * cmath.rect(1, self._turn)
            self._reported = [at.real, at.imag, math.remainder(heading + self._turn, math.tau)]
            self._left = truth.pose[:2]
        return self._reported
