"""What a tracked site tells its callers. Lengths are metres, and angles radians."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]  # (n, 2)


class Fix(NamedTuple):
    """Where a scan was taken, in one submap's frame. It is all that a late label needs."""

    submap: int
    x: float
    y: float


class Sighting(NamedTuple):
    """The answer to one scan."""

    label: Any  # a landmark, or the background label
    probability: float
    offset: tuple[float, float] | None  # the named landmark's centre, in the robot's frame
    entered: Any  # a landmark, on the one scan at which the steady state changes; else None
    left: Any
    contested: bool  # two landmarks both claimed the place
    fix: Fix
    runner_up: tuple[Any, float] | None  # the likeliest landmark, and its share
    chances: dict[Any, float]  # the landmarks left out share the rest


@dataclass(frozen=True, eq=False)
class Change:
    """A landmark's surroundings differ from what earlier passes saw.

    The four sets of points share one frame, centred on the change. They never alter afterwards.
    """

    number: int  # counts the site's changes from 1, so it can serve as an address
    bag: int  # how many scans the site had seen
    landmark: Any
    robot: str
    before: Points
    now: Points
    appeared: Points
    vanished: Points


@dataclass(frozen=True, eq=False)
class RobotMark:
    name: str
    x: float
    y: float
    heading: float
    placed: bool  # False if it has yet to find an earlier pass, or has been lost since
    landmark: Any  # its steady state, or the background label
    scan: Points  # its newest scan


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """A site in one frame, for drawing. Parts that no link joins yet are laid side by side."""

    walls: Points
    cell: float  # the side of the squares in `landmarks`
    landmarks: dict[Any, Points]  # the centres of the squares at which each would be named
    robots: list[RobotMark]
    changes: dict[int, tuple[float, float]]  # where each kept change lies, by its number
