"""What a tracked site tells its callers. Lengths are metres, and angles radians."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Points: TypeAlias = NDArray[np.float64]  # (n, 2)
Triple: TypeAlias = tuple[float, float, float]  # x, y and heading, in the site's frame
State: TypeAlias = Literal["placed", "tentative", "lost"]
Fault: TypeAlias = Literal["scanner_blind", "scanner_frozen", "mounting", "odometry", "shared_name"]
Status: TypeAlias = Literal["open", "accepted", "dismissed"]


class Fix(NamedTuple):
    """Where a scan was taken, in one submap's frame. It is all that a late label needs."""

    submap: int
    x: float
    y: float


class RobotStatus(NamedTuple):
    state: State
    fault: Fault | None
    pose: Triple | None
    sigma: Triple | None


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
    state: State
    fault: Fault | None
    pose: Triple | None
    sigma: Triple | None


@dataclass(frozen=True, eq=False)
class Change:
    """The surroundings differ from what earlier passes saw, or labels contradict an outline.

    The four sets of points are centred on the change, with the site's axes. For an outline they
    are empty.
    """

    number: int  # counts the site's changes from 1, so it can serve as an address
    bag: int  # how many scans the site had seen
    landmark: Any  # the one that it lies at, or the background label
    robot: str
    before: Points
    now: Points
    appeared: Points
    vanished: Points
    at: tuple[float, float]
    status: Status


@dataclass(frozen=True, eq=False)
class RobotMark:
    name: str
    state: State
    fault: Fault | None
    pose: Triple | None
    sigma: Triple | None
    landmark: Any  # its steady state, or the background label
    scan: Points  # its newest scan, in the site's frame; empty if it has no pose
