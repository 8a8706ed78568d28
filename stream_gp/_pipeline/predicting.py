"""A bag's way through a site. All that can refuse it comes before anything learns from it."""

from typing import TYPE_CHECKING

import numpy as np

from stream_gp._events import Bag, Odometry, Points, RefusedError, Scan
from stream_gp._learner import Verdict
from stream_gp._pipeline import answers, checks, labelling
from stream_gp._pipeline.answers import Prediction
from stream_gp._pipeline.join import Entry
from stream_gp._pipeline.join.held import Held
from stream_gp._pipeline.readings import to_points
from stream_gp._pipeline.robots import Robot
from stream_gp._pipeline.site import Site

if TYPE_CHECKING:
    from stream_gp._places.site import TrackedSite


def predict(site: Site, bag: Bag, record_time: float | None) -> Prediction:
    """Predict a bag. Then learn from its label, if that came with it or ahead of it."""
    context, join = site.context, site.join
    time = record_time if bag.time is None else bag.time
    name = None if bag.robot is None else checks.text(bag.robot, "the robot's name")
    tracked = name is not None and _is_tracked(site, bag)
    points = to_points(bag.reading, context.settings, north_up=not tracked)
    bag_id = checks.text(bag.id, "the id")
    join.check_unused(bag_id, name)
    label = None if bag.label is None else labelling.admit(site, bag.label)
    robot = site.robot(name)
    _inspect(site, bag, points)
    if context.settings.merge_scans > 1:
        points = _merged(site, robot, bag, points, time)
    if (tracked or len(points)) and site.vote.admit(2 if tracked else points.shape[1]):
        site.start_again()

    site.enrol(robot)
    if name is not None:
        site.roster.heard(robot, bag.time, context.settings.robot_silence)
    if label is None:
        label = labelling.claim(site, bag_id, robot.name, time)
    entry = Entry(join.window.next, bag_id, robot.name, time, last_label=robot.last_label)
    if tracked:
        prediction, held = _locate(site, robot, bag, points, entry), None
    else:
        held = points = site.shaped(points)
        prediction = _classify(site, bag, points, entry)
    if label is None:
        entry.waiting = True
        join.add(entry, None if held is None else _compact(site, bag, held))
    else:
        labelling.add_labelled(site, entry, held, label)
    site.keep_limits()
    return prediction


def add_odometry(site: Site, odometry: Odometry) -> None:
    checks.check_time(odometry.time)
    checks.check_pose(odometry.pose)
    robot = site.robot(checks.text(odometry.robot, "the robot's name"))
    site.enrol(robot)
    robot.odometry.add(odometry.time, odometry.pose, site.context.ration.growth)
    site.roster.measure(robot)


def _is_tracked(site: Site, bag: Bag) -> bool:
    reading, model = bag.reading, site.model
    if isinstance(reading, np.ndarray):
        planar = reading.shape[1] == 2 if len(reading) else model.tracker is not None
    else:
        planar = isinstance(reading, Scan)
    if planar and not model.may_track and site.context.settings.allows_tracking:
        text = (
            "bags name a robot, but their key has an untracked model: reset the key to track them"
        )
        site.context.notes.give("untracked", text)
    return planar and model.may_track


def _inspect(site: Site, bag: Bag, points: Points) -> None:
    if bag.odometry is not None:
        checks.check_pose(bag.odometry)
    if bag.time is not None:
        checks.check_time(bag.time)
        site.context.notes.on_time(bag.time)
    if isinstance(bag.reading, Scan):
        site.context.notes.on_scan(bag.reading, points)


def _merged(site: Site, robot: Robot, bag: Bag, points: Points, time: float | None) -> Points:
    pose = bag.odometry or robot.odometry.pose_at(time)
    if pose is None:
        raise RefusedError("invalid_message", "--merge-scans needs `odometry` with each bag")
    x, y, angle = pose
    if isinstance(bag.reading, Scan):
        angle -= bag.reading.heading or 0  # the points are north up already
    merged = robot.merger.merge(points, (x, y, angle), site.context.settings.max_points)
    if site.roster.get(robot.name):
        site.roster.measure(robot)
    return merged


def _classify(site: Site, bag: Bag, points: Points, entry: Entry) -> Prediction:
    model = site.model
    if model.tracker is None and len(points):
        model.may_track = False
    site.newest, verdict = points, model.learner.judge(points)
    _count(site, entry, verdict, points)
    if site.context.on_scored:
        entry.verdict = verdict
    return answers.untracked(bag, verdict)


def _locate(site: Site, robot: Robot, bag: Bag, points: Points, entry: Entry) -> Prediction:
    assert robot.name is not None
    context, tracker = site.context, site.model.tracker
    if tracker is None:
        tracker = site.model.start_tracking(context.settings.threshold)
    pose = bag.odometry
    if robot.odometry.samples or robot.odometry.untimed:
        logged = robot.odometry.pose_at(entry.time)
        pose = pose or logged
        site.roster.measure(robot)
    tracker.growing, changes = context.ration.growth, tracker.change_count
    sighting = tracker.observe(robot.name, points.reshape(-1, 2), pose)
    if tracker.change_count != changes:
        site.counts["change_alarms"] += tracker.change_count - changes
        _date_changes(site, tracker, changes, entry.time)
    _count(site, entry, Verdict(sighting.label, sighting.probability, sighting.contested), None)
    entry.set_fix(sighting.fix)
    if context.on_scored:
        entry.verdict = sighting
    return answers.tracked(bag, entry.time, sighting)


def _date_changes(site: Site, tracker: "TrackedSite", known: int, time: float | None) -> None:
    numbers, times = [change.number for change in tracker.changes], site.change_times
    site.change_times = {n: time if n > known else times.get(n) for n in numbers}


def _count(site: Site, entry: Entry, verdict: Verdict, points: Points | None) -> None:
    counts = site.counts
    entry.prediction = verdict.label
    counts["no_match" if verdict.label is False else "match"] += 1
    if verdict.incoherent:
        counts["coherency_violations"] += 1
    site.watch.saw(points, verdict, counts, entry.time)


def _compact(site: Site, bag: Bag, points: Points) -> Held:
    """The smaller of a scan and its points, either of which will do for a late label."""
    scan = bag.reading
    if isinstance(scan, Scan) and site.context.settings.merge_scans == 1:
        return scan if scan.ranges.nbytes < points.nbytes else points
    return points
