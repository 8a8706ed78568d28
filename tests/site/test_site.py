"""A tracked site: its answers, its alarms, and its stored parts."""

from itertools import pairwise

import numpy as np
import pytest

from stream_gp._site.odometry.poses import transform
from stream_gp._site.site import TrackedSite
from stream_gp._site.types import Fix
from stream_gp._storage.schemas import DamagedError, NewerError
from stream_gp._storage.schemas.archive import pack, unpack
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
    _, answers = run(newcomers, site)
    assert accuracy(later[60:], answers[60:]) > 0.95
    assert all(site.robots.values())
    assert site.matched("new r1").robot in site.robots
    assert not site.changes  # though people walk about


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
    [change] = site.changes
    assert (change.landmark, change.number) == (shots[TOUR].rebuilt, 1)
    assert min(len(change.before), len(change.now)) > 100
    assert len(change.appeared) + len(change.vanished) >= 5
    assert not site.is_active(change)
    [kept] = TrackedSite.restore(site.parts()).changes
    assert (kept.bag, kept.appeared.tolist()) == (change.bag, change.appeared.tolist())
    assert list(site.floor_plan().changes) == [1]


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
    site.learn(Fix(10**9, 0.0, 0.0), "nowhere")
    assert "nowhere" not in site.landmarks


def test_a_robot_that_knows_no_earlier_pass_is_lost_and_a_dropped_one_is_gone(site, random):
    before = site.nbytes
    site.observe("stranger", random.normal(0, 3, (200, 2)), None)
    assert site.robots == {"r1": True, "r2": True, "r3": True, "stranger": False}
    site.drop_robot("stranger")
    assert (list(site.robots), site.nbytes) == (["r1", "r2", "r3"], before)


def test_restoring_from_the_changed_parts_at_any_scan_changes_no_answer(shots, random):
    shots = shots[:450]
    whole, expected = run(shots)
    site, stored, answers = TrackedSite(), {}, []
    for t, shot in enumerate(shots):
        answers.append(site.observe(shot.robot, shot.points, shot.odometry))
        if t >= 5:
            site.learn(answers[t - 5].fix, shots[t - 5].label)
        if random.random() < 0.04:
            stored = {name: data for name, data in (stored | site.changed_parts()).items() if data}
            assert stored == site.parts()
            held, site = site.nbytes, TrackedSite.restore(stored)
            assert (site.nbytes, site.changed_parts()) == (held, {})
    assert answers == expected
    assert site.parts() == whole.parts()


def edited(parts, name, edit):
    tree = unpack(parts[name])
    edit(tree)
    return parts | {name: pack(tree)}


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("site-head", lambda head: head["robots"].append("absent")),
        ("site-head", lambda head: head["landmarks"].pop()),
        ("site-map-0", lambda submap: submap.update(points=np.zeros((5, 3), np.float32))),
        ("site-map-0", lambda submap: submap.update(free=b"not deflated")),
        ("site-map-0", lambda submap: submap.update(cell=0.0)),
        ("site-map-0", lambda submap: submap["points"].fill(np.nan)),
        ("site-links-0", lambda links: links["values"][:, 0].fill(99_999)),
        ("site-marks-0", lambda marks: marks["rows"].append(1000)),
    ],
)
def test_parts_that_do_not_fit_are_called_damaged(parts, name, edit):
    with pytest.raises(DamagedError):
        TrackedSite.restore(edited(parts, name, edit))


def test_a_missing_part_is_damage_and_a_newer_one_is_not(parts):
    with pytest.raises(DamagedError):
        TrackedSite.restore({name: data for name, data in parts.items() if name != "site-map-3"})
    with pytest.raises(NewerError):
        TrackedSite.restore(parts | {"site-map-3": pack(unpack(parts["site-map-3"]), 2)})


def test_a_real_drive_is_known_nearly_as_well_as_by_true_position(data):
    from benchmarks import drives, fleets

    for task in (fleets.fleet, fleets.carried, fleets.blind):
        shots = task(fleets.drive(data, "Freiburg"), np.random.default_rng(0))
        assert drives.scored(shots)[0] > 0.9 * fleets.oracle(shots, 2.0)[0]
