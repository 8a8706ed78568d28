"""A tracked scan's way through the site, and the events that it causes."""

from stream_gp._base.events import Points, Pose
from stream_gp._engine import standing
from stream_gp._engine.answers import rounded
from stream_gp._engine.robots import Robot
from stream_gp._engine.site import Site
from stream_gp._site.site import TrackedSite
from stream_gp._site.types import Sighting

_MOST_POINTS = 500  # of each kind of surface, in an event
_APART = (
    "planar bags that name a robot are tracked, so the landmarks that their key's classifier knows "
    "must be labelled again; to use the classifier, leave out `robot`"
)


def observe(
    site: Site,
    robot: Robot,
    points: Points,
    odometry: Pose | None,
    time: float | None,
    reported_pose: Pose | None,
) -> Sighting:
    assert robot.name is not None
    if robot.state is None and site.learner.landmarks:
        site.context.notes.give("tracked", _APART)
    tracker = site.model.tracked()
    tracker.growing = site.context.limits.growth
    seen = tracker.observe(robot.name, points.reshape(-1, 2), odometry)
    standing.follow(site.events, robot, seen, tracker.at(robot.name), time)
    if reported_pose is not None:
        standing.check_report(site.events, robot, seen, reported_pose, time, tracker.imported)
    robot.pose = seen.pose or robot.pose
    return seen


def report_changes(site: Site, tracker: TrackedSite) -> None:
    """Announce the changes that are new. Scans find them, and so do labels."""
    known, site.changes_known = site.changes_known, tracker.change_count
    site.counts["change_alarms"] += tracker.change_count - known
    changes, times = tracker.changes, site.change_times
    site.change_times = {
        c.number: site.time if c.number > known else times.get(c.number) for c in changes
    }
    for change in (change for change in changes if change.number > known):
        where = {"landmark": change.landmark, "at": rounded(change.at)}
        facts = {"change": change.number, **where, "robot": change.robot or None, "time": site.time}
        surfaces = {"appeared": change.appeared, "vanished": change.vanished}
        placed = {name: _in_site(points, change.at) for name, points in surfaces.items()}
        site.events.emit("changed", facts, placed)


def _in_site(points: Points, centre: tuple[float, float]) -> list[list[float]]:
    some = points[:: 1 + len(points) // _MOST_POINTS].astype(float)
    found: list[list[float]] = (some + centre).round(2).tolist()
    return found
