"""The search of a whole site, and how its poses are weighed."""

import numpy as np
import pytest

from stream_gp._site.localisation import budget, search
from stream_gp._site.localisation.evidence import View
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.localisation.localiser import Localiser
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry import correlation
from stream_gp._site.odometry.matching import AGREES, CONFLICTS, NEAR, ROUGH, UNSEEN
from stream_gp._site.site import TrackedSite
from stream_gp._site.tuning import Tuning
from tests.site.drives import atlas_of, pose, scan_of_room, solo, toured


def view_of(points):
    site = TrackedSite()
    site.observe("r", points)
    return View.of_robot(site._state.tracker.tracks["r"].trajectory.odometer), atlas_of(site)


def test_the_search_keeps_each_submap_s_two_best_turns():
    atlas, view = atlas_of(toured()), view_of(solo()[900].points)[0]
    slots, index = np.array(list(atlas.submaps)), (atlas.tables, atlas.directions, atlas.cells)
    rows = search._correlate_all(view.voters, view.directions, np.empty(0), *index, slots, 5, 16)
    for slot, found in zip(slots, rows.reshape(-1, 2, 6), strict=True):
        angles = correlation.turns(view.directions, atlas.directions[slot], 5)
        each = correlation.correlate_at(
            view.voters, angles, atlas.tables[slot], atlas.cells[slot], 0.0, 0.0, 16
        )
        assert sorted(found[:, 0]) == sorted([0, 0, *each[:, 0]])[-2:]
    assert search._merit(np.uint8([AGREES, AGREES, ROUGH, NEAR, UNSEEN, CONFLICTS])) == 3


def test_a_search_only_reads():
    site = toured()
    before, view = site.parts(), view_of(solo()[900].points)[0]
    Localiser().search(atlas_of(site), view, None, Tuning())
    assert site.parts() == before


@pytest.mark.parametrize("twins", [1, 2])
def test_two_rooms_that_look_alike_share_the_weight_and_confirm_nothing(twins):
    view, made = view_of(scan_of_room(0, 0, 0))
    atlas, localiser = Atlas(), Localiser()
    first = atlas.found(made.submaps[0])
    if twins == 2:
        atlas.extend(first, made.submaps[0], (40.0, 0.0, 1.0, 0.0))
    localiser.search(atlas, view, None, Tuning())
    localiser.weigh(atlas, view, None, Tuning())
    assert localiser.belief == pytest.approx(1 / twins, abs=0.01)
    assert localiser.confirmed == (twins == 1)


@pytest.mark.parametrize(("x", "confirmed"), [(2.0, True), (5.0, False)])
def test_a_pose_is_confirmed_only_on_mapped_ground(x, confirmed):
    view, atlas = view_of(scan_of_room(0, 0, 0))
    localiser = Localiser([Hypothesis(atlas.number(0), pose(x, 0, 0), score=20.0)])
    localiser.weigh(atlas, view, None, Tuning())
    assert (localiser.belief > 0.999, localiser.confirmed) == (True, confirmed)


def test_a_pose_loses_nothing_by_coming_to_a_submap_that_has_seen_less():
    view, scores = view_of(scan_of_room(2, 0, 0))[0], []
    for glimpse in (None, view_of(scan_of_room(3, 0, 0)[100:140])[1].submaps[0]):
        atlas = view_of(scan_of_room(0, 0, 0))[1]
        if glimpse:
            atlas.extend(0, glimpse, pose(3, 0, 0))
        localiser = Localiser([Hypothesis(atlas.number(0), pose(2, 0, 0))])
        localiser.follow(atlas, view, 1.0, Tuning())
        scores.append(localiser.best.score)
    assert scores[0] == scores[1] > 5


def test_a_robot_among_trees_is_placed_from_any_side(random):
    trees, site = random.uniform(-60, 60, (150, 2)) @ [1, 1j], TrackedSite()

    def scan(at, heading):
        seen = (trees - at) * np.exp(-1j * heading)
        seen = seen[(abs(seen) < 40) & (seen.real > 0)]
        return np.column_stack([seen.real, seen.imag]) + random.normal(0, 0.05, (len(seen), 2))

    for x in range(40):
        site.observe("tour", scan(x - 20, 0), (x, 0, 0))
    for step in range(12):
        said = site.observe("woken", scan(10 + 1j * (step - 8), np.pi / 2), (step, 0, 0))
    assert said.state == "placed"
    assert said.pose == pytest.approx((30, 3, np.pi / 2), abs=0.3)


def test_a_crowd_s_searches_are_put_off_within_a_budget_and_none_is_forgotten(monkeypatch):
    monkeypatch.setattr(budget, "_ROUND", 500)
    monkeypatch.setattr(budget, "_BURST", 1000)
    site, searches, real = toured(), [], Localiser.search
    monkeypatch.setattr(Localiser, "search", lambda *args: searches.append(1) or real(*args))
    parked = [(f"r{k}", shot.points) for k, shot in enumerate(solo()[700::40])]
    first = [site.observe(*scan) for scan in parked]
    assert [said.pose is not None for said in first].count(True) <= len(searches) == 5

    restored = TrackedSite.restore(site.parts())
    for _ in range(8):
        searches.clear()
        answers = [site.observe(*scan) for scan in parked]
        assert len(searches) <= 3
        assert answers == [restored.observe(*scan) for scan in parked]
    assert all(track.localiser.best for track in site._state.tracker.tracks.values())


def test_robots_that_wake_one_after_another_never_wait(monkeypatch):
    monkeypatch.setattr(budget, "_BURST", 1000)
    site = toured()
    for k in range(700, 1000, 20):
        site.observe(f"r{k}", solo()[k].points)
        assert site._state.tracker.tracks[f"r{k}"].localiser.best
        site.observe(f"r{k}", solo()[k + 1].points)
