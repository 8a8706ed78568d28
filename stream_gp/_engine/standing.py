"""A tracked robot's events. `Standing` is what they have said, so none is said twice."""

from stream_gp._base.events import Label
from stream_gp._engine.event_log import EventLog
from stream_gp._engine.robots import Robot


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
