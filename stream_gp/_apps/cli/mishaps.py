"""What goes wrong for the demo's robots: one is carried off, and another's scanner freezes."""

import cmath
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from stream_gp.datasets._fleet import Truth

# A scan, its label if it gets one, and what the simulator knows.
Scene: TypeAlias = tuple[dict[str, Any], str | bool | None, Truth]

_FAR = 10.0  # metres that a robot is carried, at least


def with_mishaps(
    fleet: Iterator[Scene], first: int, every: int, tell: Callable[[str], None]
) -> Iterator[Scene]:
    """Three robots, from a fleet of four: r2 is carried by changing places with the unseen one.

    That happens at scan `first` and again every so many. A little later r3's scanner fails.
    """
    wheels, is_due, is_swapped, frozen = _Wheels(), False, False, None
    for turn, (r1, one, r3, other) in enumerate(zip(fleet, fleet, fleet, fleet, strict=False)):
        phase = (3 * turn - first) % every if 3 * turn >= first else -1
        distance = math.dist(one[2].pose[:2], other[2].pose[:2])
        is_due = is_due or 0 <= phase < 3
        if is_carried := is_due and distance > _FAR:
            is_due, is_swapped = False, not is_swapped
            tell(f"r2 is carried {distance:.0f} m, and its wheels know nothing of it")
        r2, unseen = (other, one) if is_swapped else (one, other)
        r2[0].update(robot="r2", odometry=wheels.report(r2[0]["odometry"], is_carried))

        is_failing = first // 5 <= phase < first // 5 + first // 4
        if is_failing != (frozen is not None):
            frozen = r3[0]["scan"] if is_failing else None
            tell(f"r3's scanner {'freezes' if is_failing else 'is mended'}")
        yield r1
        yield r2[0], r2[1], r2[2]._replace(rebuilt=r2[2].rebuilt or unseen[2].rebuilt)
        # A label would say where the robot is, and not what a frozen scan shows.
        yield (r3[0] | {"scan": frozen}, None, r3[2]) if frozen else r3


class _Wheels:
    """Joins one robot's odometry on to another's, with no jump."""

    def __init__(self) -> None:
        self._at, self._heading = 0j, 0.0  # as last reported
        self._shift, self._turn = 0j, 0.0  # from the simulator's odometry to that

    def report(self, odometry: list[float], is_carried: bool) -> list[float]:
        at, heading = complex(*odometry[:2]), odometry[2]
        if is_carried:
            self._turn = self._heading - heading
            self._shift = self._at - at * cmath.rect(1, self._turn)
        self._at, self._heading = self._shift + at * cmath.rect(1, self._turn), heading + self._turn
        return [self._at.real, self._at.imag, math.remainder(self._heading, math.tau)]
