"""A bag's way through a site. All that can refuse it comes before anything learns from it."""

import struct
import zlib

import numpy as np

from stream_gp._bags.learner import Verdict
from stream_gp._base.events import Bag, BagLabel, Label, Odometry, Points, Pose, RefusedError, Scan
from stream_gp._engine import answers, checks, intervals, labelling, tracking
from stream_gp._engine.answers import Prediction
from stream_gp._engine.join import Entry
from stream_gp._engine.robots import Robot
from stream_gp._engine.site import Site
from stream_gp._io.json.readings import to_points

_CONTEXT = struct.Struct("<4d")  # a bag's time and odometry, which count as its content


def predict(site: Site, bag: Bag, record_time: float | None) -> Prediction:
    """Predict a bag. Then learn from its label, if that came with it or ahead of it."""
    settings, join = site.context.settings, site.join
    time = record_time if bag.time is None else bag.time
    name = None if bag.robot is None else checks.text(bag.robot, "the robot's name")
    tracked = name is not None and _is_tracked(site, bag)
    points = to_points(bag.reading, settings, not tracked)
    robot = (known := site.robots.by_name.get(name)) or site.new_robot(name)
    digest = zlib.crc32(points.tobytes())
    if bag.reported_pose is not None:
        checks.check_pose(bag.reported_pose, "`reported_pose`")
    if points is not bag.reading or bag.time is not None or bag.odometry is not None:
        _inspect(site, bag, points)
        digest = zlib.crc32(_CONTEXT.pack(bag.time or 0, *bag.odometry or (0, 0, 0)), digest)
    entry = Entry(join.window.next, checks.text(bag.id, "the id"), robot.name, time, digest)
    if namesake := join.window.find(entry.id, name):
        join.check_new(entry, namesake, settings.window)
    label = None if bag.label is None else labelling.admit(site, bag.label)
    pose = bag.odometry if name is None else _pose(site, robot, bag, time)
    if settings.merges:
        points = robot.merger.merge_bag(bag.reading, points, pose, settings.max_points)
        site.robots.measure(robot)
    if not tracked and len(points):
        _check_dimension(site, robot, points.shape[1])

    if not known:
        site.enrol(robot)
    if name is not None:
        site.robots.heard(robot, bag.time, settings.robot_silence)
    entry.last_label = robot.last_label
    if tracked:
        prediction, kept = _locate(site, robot, bag, points, pose, entry), None
    else:
        kept = points if len(points) else site.empty_bag()
        prediction = _classify(site, bag, kept, entry)
    if join.early.held or join.intervals.count:
        label = _first_label(site, entry, label)
    if label is None or not _use(site, entry, kept, label):
        # A late label can use the scan or its points, so the smaller waits.
        scan = bag.reading if isinstance(bag.reading, Scan) and not settings.merges else None
        join.add_waiting(
            entry, scan if kept is not None and scan and scan.nbytes < kept.nbytes else kept
        )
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
    if isinstance(reading := bag.reading, np.ndarray):
        planar = reading.shape[1] == 2 if len(reading) else site.tracker is not None
    else:
        planar = isinstance(reading, Scan)
    return planar and site.context.settings.allows_tracking


def _inspect(site: Site, bag: Bag, points: Points) -> None:
    if bag.odometry is not None:
        checks.check_pose(bag.odometry)
    if bag.time is not None:
        checks.check_time(bag.time)
        site.context.notes.on_time(bag.time)
    if isinstance(bag.reading, Scan):
        checks.check_units(bag.reading, points)


def _pose(site: Site, robot: Robot, bag: Bag, time: float | None) -> Pose | None:
    """The log is asked even if it is not needed, since that drops the records that are past."""
    logged = robot.odometry.pose_at(time)
    site.robots.measure(robot)
    return bag.odometry or logged


def _check_dimension(site: Site, robot: Robot, dimension: int) -> None:
    if dimension != 2 and robot.state is not None:
        detail = f"the points have {dimension} coordinates, but {robot.name!r} is tracked in 2"
        raise RefusedError("wrong_dimension", detail)
    if site.vote.admit(dimension):
        site.start_again()


def _classify(site: Site, bag: Bag, points: Points, entry: Entry) -> Prediction:
    site.newest, verdict = points, site.model.learner.judge(points)
    _count(site, entry, verdict, points)
    if site.context.on_scored:
        entry.verdict = verdict
    return answers.untracked(bag, verdict)


def _locate(
    site: Site, robot: Robot, bag: Bag, points: Points, odometry: Pose | None, entry: Entry
) -> Prediction:
    sighting = tracking.observe(site, robot, points, odometry, entry.time, bag.reported_pose)
    _count(site, entry, Verdict(sighting.label, sighting.probability, sighting.contested), None)
    entry.set_fix(sighting.fix)
    if site.context.on_scored:
        entry.verdict = sighting
    return answers.tracked(bag, entry.time, sighting)


def _count(site: Site, entry: Entry, verdict: Verdict, points: Points | None) -> None:
    counts = site.counts
    entry.prediction = verdict.label
    counts["no_match" if verdict.label is False else "match"] += 1
    if verdict.incoherent:
        counts["coherency_violations"] += 1
    site.drift.saw(points, verdict, counts, entry.time, site.model.learner)


def _first_label(site: Site, entry: Entry, own: Label | None) -> Label | None:
    if entry.time is None and entry.robot in site.join.intervals.by_robot:
        intervals.note_untimed(site)
    ahead = site.join.label_ahead(entry, own is not None)
    return ahead if own is None else own


def _use(site: Site, entry: Entry, points: Points | None, label: Label) -> bool:
    """Whether the bag has taken the label. If not, it waits for the label to be sent again."""
    try:
        site.model.check_room(label, site.context)
        labelling.check_memory(site, points is None)
        entry.label = label
        site.join.window.add(entry)
        labelling.score(site, entry, points, label)
        labelling.learn(site, entry, points, label)
    except RefusedError as error:
        site.drop_label(
            BagLabel(entry.id, label, entry.robot, entry.time), error.reason, error.detail
        )
    return entry.label is not None
