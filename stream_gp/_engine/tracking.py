"""A tracked scan's way through the site, and the events that it causes."""

from stream_gp._base.events import Points, Pose
from stream_gp._engine import standing
from stream_gp._engine.robots import Robot
from stream_gp._engine.site import Site
from stream_gp._site.types import Sighting


def observe(
    site: Site,
    robot: Robot,
    points: Points,
    odometry: Pose | None,
    time: float | None,
    reported_pose: Pose | None,
) -> Sighting:
    assert robot.name is not None
    tracker = site.model.tracked()
    tracker.growing, changes = site.context.limits.growth, tracker.change_count
    sighting = tracker.observe(robot.name, points.reshape(-1, 2), odometry)
    robot.state = "placed"
    if sighting.entered is not None or sighting.left is not None:
        at = False if sighting.entered is None else sighting.entered
        standing.move(site.events, robot, at, time)
    if tracker.change_count != changes:
        site.counts["change_alarms"] += tracker.change_count - changes
        numbers, times = [change.number for change in tracker.changes], site.change_times
        site.change_times = {n: time if n > changes else times.get(n) for n in numbers}
    return sighting
