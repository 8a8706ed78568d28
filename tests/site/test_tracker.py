"""Where robots are placed, and what they may write, against the simulator's true poses."""

import math

import numpy as np
import pytest

from benchmarks import warehouse
from stream_gp._site.map import atlas as atlases
from stream_gp._site.odometry.poses import IDENTITY, between, compose, gap, heading_of, inverse
from stream_gp._site.site import TrackedSite
from stream_gp.datasets._depot import sides
from tests.site.drives import (
    Shot,
    accuracy,
    atlas_of,
    drive,
    miss,
    pose,
    restarted,
    run,
    scan_of_room,
    solo,
    toured,
    unlabelled,
)


class Audit:
    """Runs a site, and keeps the true pose of each submap."""

    def __init__(self, shots=()):
        self.site, self.truth = TrackedSite(), {}
        self.atlas, self.tracks = atlas_of(self.site), self.site._state.tracker.tracks
        self.run(shots)

    def run(self, shots):
        for shot in shots:
            self.site.observe(shot.robot, shot.points, shot.odometry)
            origin = compose(pose(*shot.pose), inverse(self.tracks[shot.robot].pose))
            self.truth.setdefault(self.atlas.made, origin)

    def false_links(self, metres=1.0):
        nodes = self.atlas.graph.nodes
        return [
            (a, b)
            for a, node in nodes.items()
            for b, (said, _) in node.links.items()
            if max(gap(said, between(self.truth[node.number], self.truth[nodes[b].number])))
            > metres
        ]

    @property
    def joined(self):
        """The share of the submaps that lie in the site's own part."""
        return self.atlas.graph.sizes[self.atlas.site] / len(self.atlas.submaps)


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
    audit = Audit(drive(600 * shape["rate"], **shape))
    assert audit.joined > 0.95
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
    assert audit.joined > 0.9
    assert not audit.false_links(3.0)


def test_a_pass_in_the_other_direction_is_found_with_no_odometry():
    audit = Audit([*lap("first"), *lap("second", 0.3, 20, backwards=True)])
    assert audit.site.matched("second").robot == "first"
    assert not audit.false_links(0.2)


def test_the_founder_is_placed_at_the_origin_and_its_loops_come_out_straight():
    shots = solo(700)
    answers = run(shots)[1]
    assert (answers[0].state, answers[0].pose) == ("placed", (0, 0, 0))
    assert {said.state for said in answers} == {"placed"}
    assert max(miss(s, said, shots[0].pose) for s, said in zip(shots, answers, strict=True)) < 0.4


def test_a_woken_robot_is_soon_placed_and_never_in_the_wrong_place():
    shots, errors, sigmas = solo(), [], []
    for start in range(720, 1440, 36):
        trip = restarted(shots[start : start + 50])
        answers = run(trip, toured())[1]
        assert answers[-1].state == "placed"
        for shot, said in zip(trip, answers, strict=True):
            assert said.state == "placed" or not said.entered
            assert said.state == "placed" or not said.label or said.probability < 0.9
            if said.state == "placed":
                errors.append(miss(shot, said, shots[0].pose))
                sigmas.append(math.hypot(*said.sigma[:2]))
    assert max(errors) < 0.4
    assert np.mean(np.array(errors) < 3 * np.array(sigmas)) > 0.9


def test_a_robot_that_wakes_in_a_room_and_stands_is_named_from_its_first_scan(random):
    inside = [
        s for s, after in zip(solo()[700:], solo()[706:], strict=False) if s.label == after.label
    ]
    named = []
    for shot in [shot for shot in inside if shot.label][5::25]:
        said = toured().observe("r1", shot.points, (0, 0, 0))
        assert said.label in (False, shot.label)
        named.append(bool(said.label))
    assert np.mean(named) > 0.7


def test_a_robot_that_is_placed_where_it_stands_enters_without_moving():
    shots = [s for s in solo()[700:] if s.label][10::40]
    parked = [(shot, run(restarted([shot] * 4), toured())[1]) for shot in shots]
    entries = [
        (s.label, [a.entered for a in said]) for s, said in parked if said[0].state == "placed"
    ]
    assert len(entries) > 5
    assert all(entered == [None, None, label, None] for label, entered in entries)


def test_a_robot_in_another_building_is_lost_and_leaves_nothing_behind():
    site = toured()
    before = site.parts()
    answers = run(list(lap("stranger", 0.5, 30)), site)[1]
    assert not any(said.label or said.state == "placed" for said in answers)
    assert answers[-1].state == "lost"
    assert answers[-1].probability < 0.7  # which is not "at no landmark"
    site.drop_robot("stranger")
    assert {**site.parts(), "site-head": 0} == {**before, "site-head": 0}


@pytest.mark.parametrize("wheels", ["restart", "go on", "absent"])
def test_every_carried_robot_finds_itself_again_and_the_map_is_unharmed(wheels):
    shots, site = solo(), toured()
    run(restarted(shots[740:800]), site)
    parts, lifted = site.parts(), restarted(shots[740:800])[-1]
    start = pose(*lifted.odometry) if wheels == "go on" else IDENTITY
    places = [t for t in range(820, 1420, 40) if math.dist(shots[t].pose[:2], lifted.pose[:2]) > 5]
    assert len(places) > 10
    for place in places:
        site = TrackedSite.restore(parts)
        for shot in restarted(shots[place : place + 60]):
            at = compose(start, pose(*shot.odometry))
            odometry = None if wheels == "absent" else (*at[:2], heading_of(at))
            said = site.observe("r1", shot.points, odometry)
        assert said.state == "placed"
        assert miss(shot, said, shots[0].pose) < 0.4
        site.drop_robot("r1")
        assert len(atlas_of(site).submaps) <= len(atlas_of(toured()).submaps) + 2


def test_a_reboot_on_the_spot_changes_nothing(random):
    shots = solo()
    for stop in [
        t for t in range(780, 1400, 20) if shots[t - 6].label == shots[t].label is not False
    ]:
        site, trip = toured(), restarted(shots[stop - 50 : stop + 1])
        before = run(trip, site)[1][-1]
        for _ in range(5):
            points = trip[-1].points + random.normal(0, 0.01, trip[-1].points.shape)
            said = site.observe("r1", points, (0, 0, 0))
            assert (said.label, said.state, said.left) == (shots[stop].label, "placed", None)
        assert math.dist(said.pose, before.pose) < 0.1


def test_a_hint_places_a_robot_only_if_its_scans_bear_it_out():
    shots = solo()
    corridors = [t for t in range(720, 1400, 15) if not shots[t].label]
    helped = alone = 0
    for t in corridors:
        true = between(pose(*shots[0].pose), pose(*shots[t].pose))
        hinted, misled = toured(), toured()
        hinted.hint("r1", (true[0] + 0.5, true[1], heading_of(true) + 0.2))
        misled.hint("r1", (true[0] + 7, true[1] + 3, heading_of(true) + 1))
        said = [site.observe("r1", shots[t].points) for site in (hinted, misled, toured())]
        assert all(miss(shots[t], s, shots[0].pose) < 1 for s in said if s.state == "placed")
        helped, alone = helped + (said[0].state == "placed"), alone + (said[2].state == "placed")
    assert helped > alone


def test_a_standing_robot_neither_drifts_nor_grows_the_map(random):
    site, still = TrackedSite(), scan_of_room(0, 0, 0, beams=120)
    for _ in range(5000):
        said = site.observe("r", still + random.normal(0, 0.01, still.shape))
    assert math.dist(said.pose, (0, 0, 0)) < 0.05
    assert len(atlas_of(site).submaps) == 1


def test_a_known_place_refreshes_its_submaps_and_adds_none():
    audit = Audit(lap("r", 3, 180))
    early = len(audit.atlas.submaps)
    audit.run(lap("r", 12, 720))
    assert len(audit.atlas.submaps) == early
    assert all(audit.atlas.resolve(number, IDENTITY) for number in audit.truth)


def test_short_trips_do_not_grow_a_site(random):
    site, shots = toured(), solo()
    size = len(atlas_of(site).submaps)
    for number, start in enumerate(random.integers(700, 1480, 40)):
        run(restarted(shots[start : start + random.integers(2, 20)], f"r{number}"), site)
        site.drop_robot(f"r{number}")
    assert len(atlas_of(site).submaps) <= size + 2


def test_new_ground_is_mapped_by_a_robot_that_was_placed_before_it():
    shots = solo()
    site = run(shots[:200], delay=0)[0]
    site.drop_robot("r1")
    onward = [
        a._replace(label=b.label)
        for a, b in zip(restarted(shots[120:700]), shots[120:], strict=False)
    ]
    assert {said.state for said in run(onward, site)[1][60:]} == {"placed"}
    site.drop_robot("r1")
    assert accuracy(shots[750:], run(restarted(shots[700:]), site)[1][50:]) > 0.93


@pytest.mark.parametrize("cause", ["limit", "memory"])
def test_a_site_that_may_not_grow_refuses_new_ground_and_keeps_every_label(cause, monkeypatch):
    shots = solo()
    site = run(shots[:200], delay=0)[0]
    size, before = len(atlas_of(site).submaps), run(restarted(shots[:200], "old"), site)[1]
    if cause == "limit":
        monkeypatch.setattr(atlases, "MAX_SUBMAPS", size)
    site.growing = cause == "limit"
    answers = run(unlabelled(shots[200:500]), site)[1]
    assert (len(atlas_of(site).submaps), site.full) == (size, cause == "limit")
    assert "lost" in {said.state for said in answers}
    after = run(restarted(shots[:200], "new"), site)[1]
    assert accuracy(shots[:200], after) >= accuracy(shots[:200], before) - 0.02


def test_a_scratch_that_takes_the_last_submap_is_given_up_quietly(monkeypatch):
    monkeypatch.setattr(atlases, "MAX_SUBMAPS", 2)
    for start in range(700, 1200, 100):
        site = TrackedSite()
        site.observe("founder", scan_of_room(0, 0, 0))
        answers = run(restarted(solo()[start : start + 60]), site)[1]
        assert "placed" not in {said.state for said in answers}
        assert len(atlas_of(site).submaps) <= 2


def test_a_test_message_does_not_keep_the_frame_from_the_fleet():
    site = TrackedSite()
    site.observe("test", scan_of_room(0, 0, 0))
    site.drop_robot("test")
    assert run(solo(80), site)[1][-1].state == "placed"


def test_any_points_at_all_are_tracked_without_harm(random):
    site = TrackedSite()
    for _ in range(400):
        spread, count = 10.0 ** random.integers(-3, 4), random.choice([0, 1, 9, 300])
        wheels = tuple(random.normal(0, 10.0 ** random.integers(-2, 12), 3))
        odometry = wheels if random.random() < 0.7 else None
        said = site.observe(str(random.integers(3)), random.normal(0, spread, (count, 2)), odometry)
        site.learn(said.fix, False) if random.random() < 0.05 else None
        assert np.isfinite([said.probability, *(said.pose or ()), *(said.sigma or ())]).all()
    assert len(atlas_of(site).submaps) < 40
    assert TrackedSite.restore(site.parts()).parts() == site.parts()


def through_a_corridor(robot, half_width, bend, random):
    """From a lobby down a corridor, with a short-sighted scanner that looks ahead."""
    xs = np.array([12, 12, 14, 17, 19, 24, 27, 33, 35, 60])
    middle, half = bend * np.array([0, 0, 1, -1, 0.5, -0.5, 1, 0, -1, 0]), [1] + [half_width] * 9
    right, left = (np.column_stack([xs, middle + way * np.array(half)]) for way in (-1, 1))
    corners = [(-2, -1), *right, *left[::-1], (4, 1), (4, 4), (-2, 4)]
    walls, shots = sides(np.array([corners], float)), []
    for x in np.arange(0, 40, 0.5):
        points = scan_of_room(x, 0, 0, walls=walls)
        points = points[(np.hypot(*points.T) < 8) & (points[:, 0] > 0)]
        noisy = points + random.normal(0, 0.01, points.shape)
        shots.append(Shot(robot, noisy, (x, 0, 0), None, (x, 0, 0)))
    return shots


@pytest.mark.parametrize(
    ("half_width", "bend", "joined"), [(1.0, 0.6, True), (1.15, 0.6, False), (1.0, 0, False)]
)
def test_a_robot_joins_the_site_only_while_its_view_fits_there(half_width, bend, joined, random):
    """The lobbies are twins. A corridor that is a little wider fits badly, but belies nothing.
    A straight one fits as well a few metres on.
    """
    site = run(through_a_corridor("tour", 1.0, bend, random))[0]
    answers = run(through_a_corridor("woken", half_width, bend, random), site)[1]
    assert "placed" in {said.state for said in answers[:20]}
    tracker = site._state.tracker
    writes_to = tracker.tracks["woken"].anchor
    assert bool(writes_to and writes_to is tracker.placement(tracker.tracks["woken"])) == joined


def test_a_tour_of_a_warehouse_folds_no_aisle_onto_another(random):
    hall, site = warehouse.racked(100, random), TrackedSite()
    shots = warehouse.tour(hall, "r1", range(10), random)
    answers = [site.observe(shot.robot, shot.points, shot.wheels) for shot in shots]
    assert {said.state for said in answers} == {"placed"}
    assert not warehouse.is_folded(site, shots, answers)
