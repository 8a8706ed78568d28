"""A tracked site's robots and events, as an operator needs them."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, get_args

import msgspec

from stream_gp._apps.monitoring.labels import landmark_name
from stream_gp._apps.monitoring.plane import Plane, listed
from stream_gp._apps.monitoring.timeline import Entry, entries_after
from stream_gp._base.events import Pose
from stream_gp._engine import Site
from stream_gp._site.types import Fault, State

STATES = get_args(State)
TROUBLES = ("lost", "silent", "gone", "mislocalised", *get_args(Fault))
SILENT_SECONDS = 10

_EVENTS = 2000  # the site itself stores fewer, which are all that a restart keeps
_FEW = 12  # of a larger fleet, only the chosen robot's scan is drawn


class Robot(msgspec.Struct):
    name: str
    state: str  # one of STATES, or "gone"
    silence: float  # seconds since its newest scan
    silent: bool
    pose: Pose | None  # if it has no sigma, where it was last placed
    fault: str | None = None
    mislocalised: bool = False
    landmark: str | None = None
    sigma: Pose | None = None
    scan: Plane = []

    def troubles(self) -> Iterator[str]:
        """Of a robot that sends nothing, nothing else is known."""
        if self.silent:
            yield "gone" if self.state == "gone" else "silent"
            return
        if self.state != "placed":
            yield "lost"
        if self.mislocalised:
            yield "mislocalised"
        if self.fault:
            yield self.fault


class _Heard(NamedTuple):
    clock: float  # the site's, at the robot's newest scan
    at: float  # the worker's, when that scan was committed
    pose: Pose | None  # where it was last placed


class FleetLog:
    """What the engine cannot know, as it has no clock, and a longer timeline than it stores.

    The pipeline's thread updates it, and the others only take copies.
    """

    def __init__(self) -> None:
        self._heard: dict[str, _Heard] = {}
        self._events: deque[Entry] = deque(maxlen=_EVENTS)

    def update(self, site: Site, now: float, scanned: bool = False) -> None:
        old, clock = self._heard, site.robots.clock
        heard = {name: old[name] for name in site.robots.gone if name in old}
        for name, robot in site.robots.named.items():
            last, placed = old.get(name), robot.pose if robot.state == "placed" else None
            if last is None:  # after a restore it may long have been silent
                last = _Heard(robot.clock, now - (clock - robot.clock), robot.pose)
            # If a robot's own clock stands still, the site's may too.
            elif last.clock != robot.clock or (scanned and robot.clock == clock):
                last = _Heard(robot.clock, now, placed or last.pose)
            heard[name] = last
        self._heard = heard
        self._events.extend(entries_after(site, self._events[-1].number if self._events else 0))

    def events(self) -> list[Entry]:
        return list(self._events)

    def robots(self, site: Site, now: float) -> list[Robot]:
        """Call it under the pipeline's lock."""
        heard, found = self._heard, []
        for name, robot in site.robots.named.items():
            last = heard.get(name, _Heard(robot.clock, now, None))
            # The site's clock runs ahead of ours while a backlog is worked off.
            silence = max(now - last.at, site.robots.clock - robot.clock)
            found.append(
                Robot(
                    name,
                    robot.state or "lost",
                    silence,
                    silence > SILENT_SECONDS,
                    last.pose or robot.pose,
                    robot.fault,
                    robot.mislocalised,
                    landmark_name(robot.at),
                )
            )
        for name, gone in site.robots.gone.items():
            last = heard.get(name, _Heard(site.robots.clock, gone.time or now, None))
            silence = max(now - last.at, site.robots.clock - last.clock)
            found.append(Robot(name, "gone", silence, True, last.pose or gone.pose))
        return sorted(found, key=lambda robot: robot.name)


def add_sightings(robots: list[Robot], site: Site, chosen: str | None) -> None:
    """Give each its uncertainty and its scan. Call it under the pipeline's lock."""
    assert site.tracker is not None
    marks = {mark.name: mark for mark in site.tracker.robot_marks()}
    for robot in robots:
        if (mark := marks.get(robot.name)) and mark.pose is not None:
            robot.pose, robot.sigma = mark.pose, mark.sigma
            if robot.name == chosen or len(marks) <= _FEW:
                robot.scan = listed(mark.scan.round(2), 1000 if robot.name == chosen else 300)
