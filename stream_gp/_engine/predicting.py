"""A bag's way through a site. All that can refuse it comes before anything learns from it."""

import numpy as np

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Bag, Odometry, Points, Pose, RefusedError, Scan
from stream_gp._engine import answers, checks, labelling
from stream_gp._engine.answers import Prediction
from stream_gp._engine.join import Entry
from stream_gp._engine.robots import Robot
from stream_gp._engine.site import Site
from stream_gp._io.json.readings import to_points
from stream_gp._site.site import TrackedSite


def predict(site: Site, bag: Bag, record_time: float | None) -> Prediction:
    """Predict a bag. Then learn from its label, if that came with it or ahead of it."""
    settings, join = site.context.settings, site.join
    time = record_time if bag.time is None else bag.time
    name = None if bag.robot is None else checks.text(bag.robot, "the robot's name")
    tracked = name is not None and _is_tracked(site, bag)
    points = to_points(bag.reading, settings, not tracked)
    bag_id = checks.text(bag.id, "the id")
    if bag_id in join.window.by_id:
        join.check_unused(bag_id, name, settings.window)
    label = None if bag.label is None else labelling.admit(site, bag.label)
    robot = (known := site.robots.by_name.get(name)) or site.new_robot(name)
    if points is not bag.reading or bag.time is not None or bag.odometry is not None:
        _inspect(site, bag, points)
    pose = bag.odometry if name is None else _pose(site, robot, bag, time)
    if settings.merge_scans > 1:
        points = _merged(site, robot, bag, points, pose)
    if (tracked or len(points)) and site.vote.admit(2 if tracked else points.shape[1]):
        site.start_again()
        tracked = name is not None and _is_tracked(site, bag)  # the new model may track
        points = to_points(bag.reading, settings, not tracked)

    if not known:
        site.enrol(robot)
    if name is not None:
        site.robots.heard(robot, bag.time, settings.robot_silence)
    if label is None and (join.early or join.intervals.count):
        label = labelling.claim(site, bag_id, name, time)
    entry = Entry(join.window.next, bag_id, robot.name, time, False, robot.last_label)
    if tracked:
        prediction, kept = _locate(site, bag, points, pose, entry), None
    else:
        kept = points if len(points) else site.empty_bag()
        prediction = _classify(site, bag, kept, entry)
    if label is not None:
        join.window.add(entry)
        labelling.use(site, entry, kept, label)
    elif kept is not None and isinstance(bag.reading, Scan) and settings.merge_scans == 1:
        # A late label can use the scan or its points, so the smaller waits.
        join.add_waiting(entry, bag.reading if bag.reading.nbytes < kept.nbytes else kept)
    else:
        join.add_waiting(entry, kept)
    site.keep_limits()
    return prediction


def add_odometry(site: Site, odometry: Odometry, _: float | None) -> None:
    checks.check_time(odometry.time)
    checks.check_pose(odometry.pose)
    name = checks.text(odometry.robot, "the robot's name")
    if (robot := site.robots.by_name.get(name)) is None:
        site.enrol(robot := site.new_robot(name))
    robot.odometry.add(odometry.time, odometry.pose, site.context.limits.growth)
    site.robots.measure(robot)


def _is_tracked(site: Site, bag: Bag) -> bool:
    reading, model = bag.reading, site.model
    if isinstance(reading, np.ndarray):
        planar = reading.shape[1] == 2 if len(reading) else model.tracker is not None
    else:
        planar = isinstance(reading, Scan)
    if planar and not model.may_track and site.context.settings.allows_tracking:
        text = "bags name a robot, but their key's model is untracked: reset the key to track them"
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


def _pose(site: Site, robot: Robot, bag: Bag, time: float | None) -> Pose | None:
    """The log is asked even if it is not needed, since that drops the records that are past."""
    logged = robot.odometry.pose_at(time)
    site.robots.measure(robot)
    return bag.odometry or logged


def _merged(site: Site, robot: Robot, bag: Bag, points: Points, pose: Pose | None) -> Points:
    if pose is None:
        raise RefusedError("invalid_message", "--merge-scans needs `odometry` with each bag")
    x, y, angle = pose
    if isinstance(bag.reading, Scan):
        angle -= bag.reading.heading or 0  # the points are north up already
    merged = robot.merger.merge(points, (x, y, angle), site.context.settings.max_points)
    site.robots.measure(robot)
    return merged


def _classify(site: Site, bag: Bag, points: Points, entry: Entry) -> Prediction:
    site.newest, verdict = points, site.model.learner.judge(points)
    _count(site, entry, verdict, points)
    if site.context.on_scored:
        entry.verdict = verdict
    return answers.untracked(bag, verdict)


def _locate(site: Site, bag: Bag, points: Points, pose: Pose | None, entry: Entry) -> Prediction:
    assert entry.robot is not None
    context, tracker = site.context, site.model.tracker
    if tracker is None:
        tracker = site.model.start_tracking(context.settings.threshold)
    tracker.growing, changes = context.limits.growth, tracker.change_count
    sighting = tracker.observe(entry.robot, points.reshape(-1, 2), pose)
    if tracker.change_count != changes:
        site.counts["change_alarms"] += tracker.change_count - changes
        _date_changes(site, tracker, changes, entry.time)
    _count(site, entry, Verdict(sighting.label, sighting.probability, sighting.contested), None)
    entry.set_fix(sighting.fix)
    if context.on_scored:
        entry.verdict = sighting
    return answers.tracked(bag, entry.time, sighting)


def _date_changes(site: Site, tracker: TrackedSite, known: int, time: float | None) -> None:
    numbers, times = [change.number for change in tracker.changes], site.change_times
    site.change_times = {n: time if n > known else times.get(n) for n in numbers}


def _count(site: Site, entry: Entry, verdict: Verdict, points: Points | None) -> None:
    counts = site.counts
    entry.prediction = verdict.label
    counts["no_match" if verdict.label is False else "match"] += 1
    if verdict.incoherent:
        counts["coherency_violations"] += 1
    site.drift.saw(points, verdict, counts, entry.time, site.model.learner)
