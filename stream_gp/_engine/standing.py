"""A tracked robot's events. The robot keeps what they have said, so that none is said twice."""

import math

from stream_gp._base.events import Label, Pose
from stream_gp._engine.answers import rounded
from stream_gp._engine.event_log import EventLog
from stream_gp._engine.robots import Robot
from stream_gp._site.types import Sighting

_METRES, _RADIANS = 0.6, 0.5  # by which two good localisers may differ, beside our own error
_SIGMAS = 3.0
_AGREEING = 0.7  # of that limit, within which a reported pose is right again
_SCANS = 5  # in a row, that it takes to change the verdict
_STRIDE = 0.5  # metres; a scan counts once more for each, up to twice, that it is from the last


def follow(log: EventLog, robot: Robot, seen: Sighting, at: Label, time: float | None) -> None:
    """A scan's events. A robot leaves before it is lost, and is placed before it enters."""
    was_placed, is_placed = robot.state == "placed", seen.state == "placed"
    if seen.fault != robot.fault:
        _set_fault(log, robot, seen.fault, time)
    if at != robot.at:
        is_lost = not is_placed and (was_placed or seen.state == "lost" or seen.fault)
        move(log, robot, False, time, "lost" if is_lost else None)
    if seen.state != robot.state:
        if is_placed:
            log.emit("placed", {"robot": robot.name, "pose": rounded(seen.pose), "time": time})
        elif was_placed or seen.state == "lost":
            log.emit("lost", {"robot": robot.name, "state": seen.state, "time": time})
            robot.mislocalised, robot.streak = False, 0
        robot.state = seen.state
    if at != robot.at:
        move(log, robot, at, time)


def move(
    log: EventLog, robot: Robot, at: Label, time: float | None, cause: str | None = None
) -> None:
    """The one source of `entered` and `left`, which is why they pair up."""
    was, robot.at = robot.at, at
    for kind, landmark in (("left", was), ("entered", at)) if at != was else ():
        if landmark is not False:
            log.emit(
                kind, {"robot": robot.name, "landmark": landmark, "time": time, "cause": cause}
            )


def close(log: EventLog, robot: Robot, time: float | None, cause: str) -> None:
    """End all that was said of a robot that the site forgets."""
    move(log, robot, False, time, cause)
    _set_fault(log, robot, None, time, cause)
    if robot.state == "placed":
        log.emit("lost", {"robot": robot.name, "state": "lost", "time": time, "cause": cause})


def check_report(
    log: EventLog, robot: Robot, seen: Sighting, reported: Pose, time: float | None, imported: bool
) -> None:
    """Hold a placed robot's own localiser against the site. Call it before `robot.pose` is set.

    A site that mapped itself has its own frame, so the localiser must first have agreed with it.
    """
    if seen.state != "placed" or seen.pose is None or seen.sigma is None:
        return
    distance = math.dist(seen.pose[:2], reported[:2])
    turn = abs(math.remainder(seen.pose[2] - reported[2], math.tau))
    excess = max(
        distance / math.hypot(_METRES, _SIGMAS * max(seen.sigma[:2])),
        turn / math.hypot(_RADIANS, _SIGMAS * seen.sigma[2]),
    )
    is_trusted = (imported or robot.has_agreed) and not robot.mislocalised
    if not (excess > 1 if is_trusted else excess < _AGREEING):
        robot.streak = 0
        return
    moved = math.dist(robot.pose[:2], seen.pose[:2]) if robot.pose else 0.0
    robot.streak += 1 + min(int(moved / _STRIDE), 2)
    if robot.streak >= _SCANS:
        robot.mislocalised, robot.has_agreed, robot.streak = is_trusted, True, 0
        if is_trusted:
            poses = {"pose": rounded(seen.pose), "reported_pose": rounded(reported)}
            facts = {"distance": round(distance, 3), "time": time}
            log.emit("mislocalised", {"robot": robot.name, **poses, **facts})


def _set_fault(
    log: EventLog, robot: Robot, fault: str | None, time: float | None, cause: str | None = None
) -> None:
    was, robot.fault = robot.fault, fault
    for name, active in ((was, False), (fault, True)):
        if name is not None:
            facts = {"fault": name, "active": active, "time": time, "cause": cause}
            log.emit("fault", {"robot": robot.name, **facts})
