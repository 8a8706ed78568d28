"""The scans that a SiteClassifier has tracked. River gives no ids, so they go by content."""

import hashlib
import math
import warnings
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import msgspec
import numpy as np

from stream_gp._base.events import Bag, Points, RefusedError, Scan
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import checks
from stream_gp._engine.join import Entry, LabelJoin
from stream_gp._engine.join.renames import Renames
from stream_gp._engine.robots import Cause, Robot, Robots
from stream_gp._io.json.messages import convert
from stream_gp._io.json.readings import to_points
from stream_gp._site.site import TrackedSite
from stream_gp._site.types import Fix, Sighting
from stream_gp._storage.schemas import frozen
from stream_gp._storage.schemas import pipeline as stored

LIMITS = ModelSettings()

_LOOKS_BACK = 8  # a member of an ensemble may be shown several in a row, and taught none
_BEHIND = " (behind)"  # after a robot's name, for the scans that it had skipped
_FIELDS = ("id", "robot", "time", "scan", "points", "odometry")
_encode = msgspec.json.Encoder(enc_hook=lambda values: np.asarray(values).tolist()).encode


class RecentScans:
    """Tracks each scan once, though river's wrappers show it again before and after its label."""

    def __init__(self, site: TrackedSite, most: int) -> None:
        self.site = site
        self.robots = Robots(self._drop_robot)
        self.join = LabelJoin(defaultdict(int), _no_label_is_held)
        self.join.renames = Renames(site.background)
        self._most = most
        self._latest: dict[str, str] = {}  # each robot's newest scan
        self._labelled: dict[str, float] = {}  # the time of each robot's last scan with a label
        self._expects_label = False  # of a scan that was skipped
        self._in_hand = ""  # the scan of the last label
        self._looked_back: set[str] = set()  # old scans shown since the last label or new scan

    def see(self, x: Mapping[Any, Any]) -> Sighting:
        """The answer to a scan."""
        digest, fields = _identified(x)
        scan = self.join.window.find(digest, None)
        old = scan.verdict if scan and isinstance(scan.verdict, Sighting) else None
        if self._latest.get(robot := robot_of(x)) == digest:
            now = self.site.recall(robot)
            return now._replace(entered=old.entered, left=old.left) if old else now
        # Old scans that come one after another, or long after their labels, are a second pass.
        if scan and old and (scan.waiting or digest == self._in_hand):
            if len(self._looked_back) < _LOOKS_BACK:
                self._looked_back.add(digest)
            if digest in self._looked_back:
                return self._reconsidered(old)
        elif scan is None:
            self._looked_back.clear()
        sighting = self._track(digest, fields).verdict
        assert isinstance(sighting, Sighting)
        return sighting

    def learn(self, x: Mapping[Any, Any], label: Any, times: int) -> None:
        digest, fields = _identified(x)
        self._in_hand, self._expects_label = digest, False
        self._looked_back.clear()
        scan = self.join.window.find(digest, None)
        try:
            if scan is None and self.join.expired.has(digest, None):
                raise RefusedError("late_label", "its scan is older than the last max_waiting")
            scan = scan or self._track(digest, fields)
            self.join.window.settle(scan, True)
            if scan.time is not None and (robot := robot_of(x)) in self.robots.named:
                self._labelled[robot] = scan.time
            label = self.join.renames.follow(label, scan.number)
            for _ in range(times):
                if not self.site.learn(scan.fix, label):
                    raise RefusedError("unlearned_label", "the place of its scan is not known")
        except RefusedError as error:
            warnings.warn(f"a label was not learned: {error}", RuntimeWarning, stacklevel=3)

    def correct(self, x: Mapping[Any, Any], label: Any) -> None:
        if (scan := self.join.window.find(_identified(x)[0], None)) is None:
            raise ValueError("the scan is not among the last max_waiting that the model has seen")
        if not self.site.learn(scan.fix, label, replace=True):
            raise ValueError("the place of the scan is not known")
        self.join.window.settle(scan, True)

    def forget_answers(self) -> None:
        """After an edit, a scan that is shown again is tracked again."""
        for scan in self.join.window.entries:
            scan.verdict = None

    def rename(self, old: Hashable, new: Hashable) -> None:
        self.join.renames.add(self.join.window.next, old, new)

    def robot(self, name: str) -> Robot:
        if name not in self.robots.named:
            self.robots.enrol(Robot(name, self.robots.clock, LIMITS), LIMITS.max_robots)
        return self.robots.named[name]

    def _track(self, digest: str, fields: dict[str, Any]) -> Entry:
        bag, points = _read(fields)
        name = robot_of(fields)
        if self._was_skipped(name, bag.time):
            name, self._expects_label = name + _BEHIND, True
        self.robots.heard(self.robot(name), bag.time, LIMITS.robot_silence)
        sighting = self.site.observe(name, points.reshape(-1, 2), bag.odometry)
        scan = Entry(self.join.window.next, digest, None, bag.time, verdict=sighting)
        scan.set_fix(sighting.fix)
        self._latest[name] = digest
        self.join.add_waiting(scan, None)
        self.join.expire(self._most, 0)
        return scan

    def _was_skipped(self, name: str, time: float | None) -> bool:
        """Whether a new scan lies between its robot's last label and its newest scan.

        A model that a wrapper promotes jumps ahead to the newest scan, and is then taught those in
        between. They are tracked as another robot's. With no label to follow, the clock was reset.
        """
        robot = self.robots.named.get(name)
        if robot is None or robot.time is None or time is None or self._expects_label:
            return False
        return self._labelled.get(name, -math.inf) < time < robot.time

    def _reconsidered(self, old: Sighting) -> Sighting:
        """An old answer, given the labels since. A stale one would mislead a choice of models."""
        label, chances = self.site.recall_at(old.fix)
        offset = old.offset if label == old.label else None
        return old._replace(label=label, probability=chances[label], chances=chances, offset=offset)

    def _drop_robot(self, robot: Robot, _: Cause) -> None:
        assert robot.name is not None
        self._latest.pop(robot.name, None)
        self._labelled.pop(robot.name, None)
        self.site.drop_robot(robot.name)

    def dump(self) -> bytes:
        window, renames = self.join.window, self.join.renames
        scans = [(scan.id, *scan.fix, scan.waiting) for scan in window.entries]
        robots = self.robots.state(), self.robots.clock
        return stored.RECENT_SCANS.dump(
            stored.RecentScans(
                scans, self._latest, *robots, window.oldest, renames.edits, renames.since
            )
        )

    def restore(self, data: bytes | None) -> None:
        """With no data the site comes from the service, whose scans went by their ids."""
        state = stored.RECENT_SCANS.load(data) if data else stored.RecentScans([], {})
        self.robots.restore(state.clock, state.robots, {}, LIMITS)
        for name in list(self.site.robots):
            self.robot(name)
        window, self._latest = self.join.window, state.latest
        window.oldest = window.next = state.first
        for digest, submap, x, y, waiting in state.scans:
            scan = Entry(window.next, digest, None, None, waiting=waiting)
            scan.set_fix(Fix(submap, x, y))
            window.add(scan)
        edits = [(at, frozen(old), frozen(new)) for at, old, new in state.renames]
        self.join.renames.restore(edits, state.renames_since)


def robot_of(x: Mapping[Any, Any]) -> str:
    return "" if x.get("robot") is None else str(x["robot"])


def _identified(x: Mapping[Any, Any]) -> tuple[str, dict[str, Any]]:
    if not isinstance(x, Mapping) or x.get("scan") is x.get("points") is None:
        raise ValueError("x must be a dict with a `scan` or `points`, and perhaps `robot`")
    fields = {"id": 0} | {name: x[name] for name in _FIELDS if x.get(name) is not None}
    return hashlib.sha256(_encode(fields)).hexdigest()[:24], fields


def _read(fields: dict[str, Any]) -> tuple[Bag, Points]:
    """Just as the service would."""
    try:
        bag = convert(fields)
        assert isinstance(bag, Bag)
        checks.text(robot_of(fields), "the robot's name")
        checks.check_time(bag.time)
        checks.check_pose(bag.odometry or (0, 0, 0))
        points = to_points(bag.reading, LIMITS, north_up=False)
        if isinstance(bag.reading, Scan):
            checks.check_units(bag.reading, points)
    except RefusedError as error:
        raise ValueError(f"the scan cannot be read: {error}") from None
    if len(points) and points.shape[1] != 2:
        raise ValueError(f"only planar points can be tracked, not {points.shape[1]} dimensions")
    return bag, points


def _no_label_is_held(*_: object) -> None:
    raise AssertionError("a label always comes with its scan")
