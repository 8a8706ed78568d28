"""What belongs to one sequence of bags, and which sequences a site remembers."""

import sys
from collections.abc import Callable
from typing import Literal

import msgspec
import numpy as np

from stream_gp._base.events import Label, Pose
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.checks import LATEST_TIME, text_bytes
from stream_gp._engine.merging import Merger
from stream_gp._engine.odometry import OdometryLog
from stream_gp._storage.schemas import expect
from stream_gp._storage.schemas import pipeline as stored

_UNTIMED_STEP = 0.1  # seconds that a bag with no time of its own is taken to last
_LONGEST_STEP = 60.0  # so that one robot's clock being set does not silence all the others
_BUSY = 10.0  # a robot heard within this many seconds is not displaced ahead of a newer one
_ROBOT_BYTES = 12_000  # allows for the longest name and last label
_GONE = 100  # robots that are listed after they were forgotten
_GONE_BYTES = 400  # beside the characters of the name


Cause = Literal["silent", "displaced", "dismissed"]


class Robot:
    """One sequence of bags. The bags that name no robot are one too, with the name None."""

    def __init__(self, name: str | None, clock: float, settings: ModelSettings) -> None:
        self.name = name and sys.intern(name)  # each of its recent bags refers to it
        self.last_label: Label = False
        self.clock = clock  # the site's, at this robot's newest bag
        self.time: float | None = None  # its own, at that bag
        self.odometry = OdometryLog()
        self.merger = Merger.of(settings)
        self.nbytes = 0  # as last measured

        # What the events have said of it, if it is tracked. See `standing`.
        self.at: Label = False
        self.state: str | None = None
        self.fault: str | None = None
        self.pose: Pose | None = None
        self.mislocalised = self.has_agreed = False
        self.streak = 0


class Robots:
    """A site's robots, in order of joining.

    Robots' clocks may disagree by years. So silence is measured on a clock of the site's own,
    which each robot moves on by the time between its own bags.
    """

    def __init__(self, on_drop: Callable[[Robot, Cause], None]) -> None:
        self.clock = 0.0
        self.nbytes = 0
        self.by_name: dict[str | None, Robot] = {}
        self.named: dict[str, Robot] = {}  # the same, less the bags that name no robot
        self.gone: dict[str, stored.Gone] = {}  # forgotten, and not dismissed
        self._earliest = 0.0  # no robot has been silent since before this
        self._on_drop = on_drop

    def enrol(self, robot: Robot, most: int) -> None:
        """At the limit, the robot silent for longest makes room.

        If all are busy the newest does, or else one robot too many would displace each in turn.
        """
        self.by_name[robot.name] = robot
        self.measure(robot)
        if robot.name is None:
            return
        self._unlist(robot.name)
        while len(self.named) >= most:
            name = min(self.named, key=lambda name: self.named[name].clock)
            busy = self.clock - self.named[name].clock <= _BUSY
            self._drop(next(reversed(self.named)) if busy else name, "displaced")
        self.named[robot.name] = robot

    def heard(self, robot: Robot, time: float | None, silence: float) -> None:
        """Move the clock on by a robot's bag, and forget the robots that have fallen silent."""
        step = _UNTIMED_STEP
        if time is not None and robot.time is not None and time < LATEST_TIME:  # so in seconds
            step = min(max(time - robot.time, 0.0), _LONGEST_STEP)
        robot.clock = self.clock = max(self.clock, robot.clock + step)
        robot.time = time
        if self.clock - self._earliest > silence:
            for name in [n for n, each in self.named.items() if self.clock - each.clock > silence]:
                self._drop(name, "silent")
            self._earliest = min(each.clock for each in self.named.values())

    def measure(self, robot: Robot) -> None:
        if robot.name in self.by_name:
            size = _ROBOT_BYTES + robot.odometry.nbytes + robot.merger.nbytes
            self.nbytes, robot.nbytes = self.nbytes + size - robot.nbytes, size

    def dismiss(self, name: str) -> None:
        if name in self.named:
            self._drop(name, "dismissed")
        self._unlist(name)

    def _drop(self, name: str, cause: Cause) -> None:
        robot = self.named.pop(name)
        self.nbytes -= self.by_name.pop(name).nbytes
        self._list(name, stored.Gone(robot.time, robot.pose))
        self._on_drop(robot, cause)

    def _list(self, name: str, gone: stored.Gone) -> None:
        self.gone[name] = gone
        self.nbytes += _GONE_BYTES + text_bytes(name)
        if len(self.gone) > _GONE:
            self._unlist(next(iter(self.gone)))

    def _unlist(self, name: str) -> None:
        if self.gone.pop(name, None):
            self.nbytes -= _GONE_BYTES + text_bytes(name)

    @property
    def unsaved_bytes(self) -> int:
        """About the size of `state`, which is written whole."""
        return sum(180 + r.odometry.nbytes // 6 + r.merger.nbytes for r in self.by_name.values())

    def state(self) -> list[stored.Robot]:
        return [
            stored.Robot(
                robot.name,
                robot.last_label,
                robot.clock,
                robot.time,
                robot.merger.state(),
                robot.odometry.samples,
                robot.odometry.untimed,
                msgspec.convert(robot, stored.Standing, from_attributes=True),
            )
            for robot in self.by_name.values()
        ]

    def restore(
        self,
        clock: float,
        robots: list[stored.Robot],
        gone: dict[str, stored.Gone],
        settings: ModelSettings,
    ) -> None:
        self.clock = clock
        for name, last in gone.items():
            self._list(name, last)
        for each in robots:
            scans = each.recent_scans
            expect(all(s.dtype == np.float64 and s.shape[1:] == (2,) for s in scans), "its scans")
            robot = Robot(each.name, each.clock, settings)
            robot.last_label, robot.time = each.last_label, each.time
            vars(robot).update(msgspec.structs.asdict(each.standing))
            robot.merger = Merger.of(settings, scans)
            robot.odometry.samples, robot.odometry.untimed = each.odometry, each.untimed_odometry
            self.enrol(robot, len(robots))
