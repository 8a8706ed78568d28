"""The tracker alone, against the simulator's true poses."""

import copy
import math

import numpy as np
import pytest

from stream_gp._site.localisation import tracker as trackers
from stream_gp._site.localisation.tracker import Tracker
from stream_gp._site.map import atlas as atlases
from stream_gp._site.odometry.poses import IDENTITY, between, compose, gap, inverse
from tests.site.drives import Shot, drive, pose, scan_of_room


class Audit:
    """Runs a tracker, and keeps the true pose of each submap."""

    def __init__(self, shots=()):
        self.tracker, self.truth = Tracker(), {}
        self.atlas = self.tracker.atlas
        self.run(shots)

    def run(self, shots):
        for shot in shots:
            wheels = shot.odometry and pose(*shot.odometry)
            track = self.tracker.step(shot.robot, shot.points, wheels).track
            origin = compose(pose(*shot.pose), inverse(track.odometer.pose))
            self.truth.setdefault(self.atlas.number(track.recent[-1]), origin)

    def true_pose(self, slot):
        return self.truth[self.atlas.number(slot)]

    def false_links(self, metres=1.0):
        return [
            (a, b)
            for a in self.atlas.submaps
            for b, (said, _, _) in self.atlas.graph.neighbours(a).items()
            if max(gap(said, between(self.true_pose(a), self.true_pose(b)))) > metres
        ]

    def joined(self, robot):
        """The share of the site that links lead to from the robot."""
        walk = self.atlas.graph.walk(self.tracker.tracks[robot].recent[-1])
        return len(walk.slots) / len(self.atlas.submaps)


def lap(robot, turns=1.0, count=60, backwards=False):
    for angle in np.linspace(0, 2 * np.pi * turns, count):
        angle = -angle if backwards else angle
        at = (
            2.5 * np.cos(angle) - 0.5,
            1.3 * np.sin(angle) + 0.8,
            angle + (-1.57 if backwards else 1.57),
        )
        yield Shot(robot, scan_of_room(*at), None, None, at)


@pytest.mark.parametrize(
    "shape",
    [
        {"beams": 180, "field_of_view": 180, "rate": 1},
        {"beams": 1500, "field_of_view": 360, "rate": 2},
        {"beams": 270, "rate": 2, "people": 8},
    ],
    ids=str,
)
def test_robots_that_start_apart_come_to_share_one_map(shape):
    audit = Audit(drive(450 * shape["rate"], **shape))
    assert audit.joined("r1") > 0.95
    assert not audit.false_links()


def test_forty_scans_a_second_make_about_as_many_submaps_as_four():
    slow, fast = (Audit(drive(30 * rate, robots=1, rate=rate, beams=180)) for rate in (4, 40))
    assert len(fast.atlas.submaps) <= 1.5 * len(slow.atlas.submaps)
    assert not fast.false_links(0.3)


def test_the_scale_is_taken_from_the_scans():
    def enlarged(at):
        return 6 * at[0], 6 * at[1], at[2]

    audit = Audit(
        shot._replace(
            points=6 * shot.points, odometry=enlarged(shot.odometry), pose=enlarged(shot.pose)
        )
        for shot in drive(900, beams=1500, field_of_view=360, rate=2)
    )
    assert min(submap.cell for submap in audit.atlas.submaps.values()) >= 0.35
    assert audit.joined("r1") > 0.9
    assert not audit.false_links(3.0)


def test_a_pass_in_the_other_direction_is_found_with_no_odometry():
    audit = Audit([*lap("first"), *lap("second", 0.3, 20, backwards=True)])
    assert audit.tracker.tracks["second"].matched.robot == "first"
    assert not audit.false_links(0.2)


@pytest.mark.parametrize("wheels", ["restart", "go on", "absent"])
def test_a_carried_robot_ends_its_chain_and_finds_itself_again(wheels):
    """One corridor can pass for another, so with no sign from the wheels some carries go unseen."""
    shots = drive(900, robots=1, rate=2)
    mapped, lifted, recovered = Audit(shots[:700]), shots[699], 0
    start = pose(*lifted.odometry) if wheels == "go on" else IDENTITY
    places = [t for t in range(20, 600, 25) if math.dist(shots[t].pose[:2], lifted.pose[:2]) > 5]
    for place in places:
        audit = copy.deepcopy(mapped)
        chain = audit.tracker.tracks["r1"]
        for shot in shots[place : place + 20]:
            since = between(pose(*shots[place].odometry), pose(*shot.odometry))
            x, y, cos, sin = compose(start, since)
            odometry = None if wheels == "absent" else (x, y, math.atan2(sin, cos))
            audit.run([shot._replace(odometry=odometry)])
        noticed = audit.tracker.tracks["r1"] is not chain
        recovered += noticed and audit.joined("r1") > 0.95 and not audit.false_links()
    assert recovered >= 0.75 * len(places) > 10


def test_odometry_that_restarts_where_the_robot_stands_is_no_break():
    shots = drive(900, robots=1, rate=2)
    audit = Audit(shots[:100])
    chain = audit.tracker.tracks["r1"]
    audit.run([shots[100]._replace(odometry=(0, 0, 0))])
    assert audit.tracker.tracks["r1"] is chain
    assert (
        gap(chain.odometer.motion, between(pose(*shots[99].pose), pose(*shots[100].pose)))[0] < 0.1
    )


def test_a_false_match_is_taken_back_with_all_that_followed_from_it():
    """The corridors look alike, so robots that have only just started are often matched wrongly."""
    misled = 0
    for seed in range(4):
        audit, shots, ever = Audit(), drive(600, rate=2, seed=seed), False
        for first in range(0, len(shots), 6):
            audit.run(shots[first : first + 6])
            ever = ever or (first < 200 and bool(audit.false_links()))
        misled += ever
        assert not audit.false_links()
    assert misled


def test_a_standing_robot_neither_drifts_nor_grows_the_map(random):
    audit, still = Audit(), scan_of_room(0, 0, 0, beams=120)
    audit.run(
        Shot("r", still + random.normal(0, 0.01, still.shape), None, None, (0, 0, 0))
        for _ in range(7000)
    )
    track = audit.tracker.tracks["r"]
    assert gap(compose(audit.true_pose(track.recent[-1]), track.odometer.pose), IDENTITY)[0] < 0.05
    assert len(audit.atlas.submaps) <= 10 < audit.atlas.made


def test_a_known_place_refreshes_its_submaps_and_adds_none():
    audit = Audit(lap("r", 3, 180))
    early = len(audit.atlas.submaps)
    audit.run(lap("r", 12, 720))
    assert len(audit.atlas.submaps) <= early + 2
    assert all(audit.atlas.resolve(number) for number in audit.truth)


def test_a_full_site_forgets_what_it_visited_longest_ago(monkeypatch):
    for module in (atlases, trackers):
        monkeypatch.setattr(module, "MAX_SUBMAPS", 20)
    audit = Audit(drive(900, robots=1, rate=2)[:300])
    assert len(audit.atlas.submaps) == 20
    assert audit.atlas.resolve(1) is None


def test_a_site_that_may_not_grow_keeps_what_it_had():
    shots = drive(900, robots=1, rate=2)
    audit = Audit(shots[:200])
    size, audit.tracker.growing = len(audit.atlas.submaps), False
    audit.run(shots[200:400])
    assert len(audit.atlas.submaps) <= size
    assert audit.atlas.resolve(1)


def test_any_points_at_all_are_tracked_without_harm(random):
    tracker = Tracker()
    for _ in range(400):
        points = random.normal(
            0, 10.0 ** random.integers(-3, 4), (random.choice([0, 1, 9, 300]), 2)
        )
        wheels = pose(*random.normal(0, 10.0 ** random.integers(-2, 8), 3))
        step = tracker.step(
            str(random.integers(3)), points, wheels if random.random() < 0.7 else None
        )
        assert np.isfinite(step.track.odometer.pose).all()
    assert len(tracker.atlas.submaps) < 200
