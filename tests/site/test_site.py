"""A tracked site: its answers, its labels and its changes."""

import math
from itertools import combinations, pairwise

import numpy as np
import pytest

from stream_gp._site import mapper
from stream_gp._site.odometry.poses import transform
from stream_gp._site.site import TrackedSite
from stream_gp._site.types import Fix
from tests.site.drives import accuracy, drive, pose, run, unlabelled

TOUR = 1500  # scans in which three robots visit every room


@pytest.fixture(scope="module")
def shots():
    return drive(2400, rate=2, people=3)


@pytest.fixture(scope="module")
def parts(shots):
    return run(shots[:TOUR])[0].parts()


@pytest.fixture
def site(parts):
    return TrackedSite.restore(parts)


def test_one_labelled_tour_serves_new_robots_that_start_anywhere(site, shots):
    later = shots[TOUR:]
    newcomers = [s._replace(robot=f"new {s.robot}", label=None) for s in later]
    for robot in site.robots:
        site.drop_robot(robot)
    _, answers = run(newcomers, site)
    assert accuracy(later[60:], answers[60:]) > 0.95
    assert {status.state for status in site.robots.values()} == {"placed"}
    assert site.matched("new r1").robot in ("r1", "r2", "r3")
    assert not site.changes  # though people walk about


def test_a_fleet_learns_its_rooms_from_labels_and_from_nothing_else(shots):
    later = shots[TOUR:]
    taught = run([*shots[:TOUR], *unlabelled(later)])[1][TOUR:]
    named = [
        shot.label == said.label for shot, said in zip(later, taught, strict=True) if shot.label
    ]
    assert len(named) > 300
    assert np.mean(named) > 0.95
    assert not any(said.label for said in run(unlabelled(shots[:600]))[1])


def test_each_visit_has_one_entry_and_one_exit(site, shots):
    later = shots[TOUR:]
    _, answers = run(unlabelled(later), site)
    for robot in site.robots:
        own = [(s, said) for s, said in zip(later, answers, strict=True) if s.robot == robot]
        labels = [shot.label for shot, _ in own]
        visits = [b for a, b in pairwise(labels[:-4]) if b and a != b]
        entered = [said.entered for _, said in own if said.entered]
        left = [said.left for _, said in own if said.left]
        assert entered[-len(visits) :] == visits or entered[-len(visits) - 1 : -1] == visits
        assert len(entered) <= len(visits) + 2
        assert abs(len(left) - len(entered)) <= 1


def test_the_offset_points_at_one_spot_from_anywhere_in_the_room(site, shots):
    later = shots[TOUR:]
    pairs = zip(later, run(unlabelled(later), site)[1], strict=True)
    centres = {}
    for shot, said in pairs:
        assert (said.offset is None) == (said.label is False)
        if said.offset:
            centres.setdefault(said.label, []).append(transform(pose(*shot.pose), *said.offset))
    for room, found in centres.items():
        truth = np.mean([shot.pose[:2] for shot in shots if shot.label == room], axis=0)
        assert np.median(np.hypot(*(found - truth).T)) < 1.5


def test_a_rebuilt_room_is_named_with_no_labels_and_then_taken_in(site):
    shots = drive(3600, rate=2, people=3, change_at=(TOUR,))
    run(unlabelled(shots[TOUR:]), site)
    change, *others = site.changes
    assert {each.landmark for each in site.changes} - {False} == {shots[TOUR].rebuilt}
    assert all(math.dist(other.at, change.at) < 12 and other.bag < 2400 for other in others)
    assert min(len(change.before), len(change.now)) > 100
    assert len(change.appeared) + len(change.vanished) >= 5
    assert not site.is_active(change)
    kept = TrackedSite.restore(site.parts()).changes[0]
    assert (kept.bag, kept.appeared.tolist()) == (change.bag, change.appeared.tolist())
    assert kept.at == change.at


def test_a_reported_change_is_stored_however_small_a_share_of_its_submap(site, monkeypatch):
    monkeypatch.setattr(mapper, "_WORTH_REFRESHING", math.inf)
    later = drive(3600, rate=2, people=3, change_at=(TOUR,))[TOUR:]
    run(unlabelled(later), site)
    spots = [change.at for change in site.changes]
    assert spots
    assert all(math.dist(*pair) > 1 for pair in combinations(spots, 2))


def test_landmarks_are_renamed_merged_and_forgotten(site, shots):
    site.rename("dock", "charger")
    site.rename("lab", "store")
    site.forget("hall")
    now = {"dock": "charger", "lab": "store", "hall": False}
    later = [shot._replace(label=now.get(shot.label, shot.label)) for shot in shots[TOUR:]]
    assert accuracy(later, run(unlabelled(later), TrackedSite.restore(site.parts()))[1]) > 0.95
    assert len(site.landmarks) == 6
    with pytest.raises(KeyError, match="no landmark is called 'dock'"):
        site.forget("dock")


def test_a_label_finds_its_place_long_after_its_submap_was_merged(shots):
    site, answers = run(unlabelled(shots[:TOUR]))
    for shot, said in zip(shots, answers, strict=False):
        site.learn(said.fix, shot.label)
    assert accuracy(shots[TOUR:], run(unlabelled(shots[TOUR:]), site)[1]) > 0.95
    assert not site.learn(Fix(10**9, 0.0, 0.0), "nowhere")
    assert "nowhere" not in site.landmarks


def test_replaced_labels_leave_no_trace(shots):
    swapped = [s._replace(label="lab") if s.label == "dock" else s for s in shots[:TOUR]]
    site, answers = run(swapped, delay=0)
    for shot, said in zip(shots, answers, strict=False):
        if shot.label == "dock":
            site.learn(said.fix, "dock", replace=True)
    assert accuracy(shots[TOUR:], run(unlabelled(shots[TOUR:]), site)[1]) > 0.95


def test_a_robot_that_knows_no_earlier_pass_is_lost_and_a_dropped_one_is_gone(site, random):
    before = site.nbytes
    site.observe("stranger", random.normal(0, 3, (200, 2)), None)
    assert [status.state for status in site.robots.values()] == ["placed"] * 3 + ["lost"]
    site.drop_robot("stranger")
    assert (list(site.robots), site.nbytes) == (["r1", "r2", "r3"], before)


def test_a_real_drive_is_known_nearly_as_well_as_by_true_position(data):
    from benchmarks import drives, fleets

    for task in (fleets.fleet, fleets.carried, fleets.blind):
        shots = task(fleets.drive(data, "Freiburg"), np.random.default_rng(0))
        assert drives.scored(shots)[0] > 0.9 * fleets.oracle(shots, 2.0)[0]
