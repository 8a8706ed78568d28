"""A site that starts from a map, or gives one; drawn landmarks; and changes in the map."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from benchmarks import warehouse
from stream_gp._base.floor import FREE, OCCUPIED, Disc, OccupancyMap, Polygons
from stream_gp._site.map import importing
from stream_gp._site.site import TrackedSite
from tests.site.drives import accuracy, depot_map, drive, miss, restarted, run, solo, toured


def later(first=700, last=1100):
    return restarted(solo()[first:last])


def fattened(map):
    walls = ndimage.binary_dilation(map.cells == OCCUPIED, iterations=3)
    return replace(map, cells=np.where(walls, OCCUPIED, map.cells).astype(np.int8))


@pytest.mark.parametrize(("spoil", "error"), [(lambda map: map, 0.06), (fattened, 0.12)])
def test_an_imported_map_places_a_robot_with_no_tour(spoil, error):
    shots = later()
    answers = run(shots, TrackedSite.from_map(spoil(depot_map())))[1]
    errors = [
        miss(s, said) for s, said in zip(shots, answers, strict=True) if said.state == "placed"
    ]
    assert len(errors) > 0.85 * len(shots)
    assert np.median(errors) < error
    assert max(errors) < 0.5


def test_the_surface_of_a_solid_rack_is_its_edge(random):
    hall = warehouse.racked(50, random)
    site, shots = TrackedSite.from_map(hall), warehouse.trip(hall, "r1", 120, random)
    answers = [site.observe(shot.robot, shot.points, shot.wheels) for shot in shots]
    pairs = zip(answers[40:], shots[40:], strict=True)
    assert max(abs(complex(*said.pose[:2]) - shot.at) for said, shot in pairs) < 0.06


def test_the_map_s_frame_is_kept_with_its_yaw_and_never_drifts():
    map, shots = depot_map(), later(700, 1500)
    corner = complex(*map.origin[:2]) * np.exp(0.7j) + 500
    site = TrackedSite.from_map(replace(map, origin=(corner.real, corner.imag, 0.7)))
    for _ in range(2):
        said = run(shots, site)[1][-1]
        true = complex(*shots[-1].pose[:2]) * np.exp(0.7j) + 500
        assert abs(complex(*said.pose[:2]) - true) < 0.1
    assert site.covers(true.real, true.imag)
    assert not site.covers(0, 0)
    assert np.array_equal(site.floor_plan().occupancy().cells, map.cells)


def test_a_map_with_no_walls_or_past_the_limit_is_refused(monkeypatch):
    with pytest.raises(ValueError, match="no walls"):
        TrackedSite.from_map(OccupancyMap(np.zeros((50, 50), np.int8), 0.05, (0, 0, 0)))
    with pytest.raises(ValueError, match="resolution"):
        TrackedSite.from_map(replace(depot_map(), resolution=50.0))
    monkeypatch.setattr(importing, "MAX_SUBMAPS", 10)
    with pytest.raises(ValueError, match="submaps"):
        TrackedSite.from_map(depot_map())


def test_a_self_made_site_survives_export_and_import():
    site, shots = toured(), solo()[700:]
    copy = TrackedSite.from_map(site.floor_plan().occupancy())
    for name, outline in site.outlines.items():
        copy.place(name, outline)
    before, after = (accuracy(shots, run(restarted(shots), each)[1]) for each in (site, copy))
    assert after > before - 0.03 > 0.9


def test_drawn_landmarks_need_no_label_and_the_smaller_has_the_place():
    site, shots = TrackedSite.from_map(depot_map()), later(700, 900)
    x, y, _ = shots[100].pose
    square = [(x - 4, y - 4), (x + 4, y - 4), (x + 4, y + 4), (x - 4, y + 4)]
    site.place("zone", Polygons([[square]]))
    site.place("charger", Disc(x, y, 1.5))
    answers = run(shots, site)[1]
    for shot, said in zip(shots[60:], answers[60:], strict=True):
        dx, dy = shot.pose[0] - x, shot.pose[1] - y
        near, inside = math.hypot(dx, dy) - 1.5, max(abs(dx), abs(dy)) - 4
        if min(abs(near), abs(inside)) > 0.2:
            assert said.label == ("charger" if near < 0 else inside < 0 and "zone")
    assert site.outlines == {"zone": Polygons([[square]]), "charger": Disc(x, y, 1.5)}


def test_placing_overrides_earlier_labels_and_a_robot_leaves_what_is_moved_away():
    site = toured()
    stop = next(t for t in range(800, 1000) if solo()[t - 8].label == solo()[t].label is not False)
    room, said = solo()[stop].label, run(later(700, stop + 1), site)[1][-1]
    assert site.at("r1") == room
    site.place(room, Disc(said.pose[0] + 30, said.pose[1], 1.0))
    assert site.at("r1") is False
    site.place("here", Disc(*said.pose[:2], 0.8))
    assert site.recall("r1").label == "here"


def test_labels_follow_a_station_that_was_moved_and_raise_an_alarm():
    site, shots = TrackedSite.from_map(depot_map()), solo()
    room = next(shot.label for shot in shots[900:] if shot.label)
    elsewhere = next(shot for shot in shots if shot.label and shot.label != room)
    site.place(room, Disc(*elsewhere.pose[:2], 2.0))
    run([shot._replace(label=shot.label == room and room) for shot in shots[:700]], site)
    [alarm] = site.changes
    assert (alarm.landmark, len(alarm.appeared), site.floor_plan().drawn()) == (room, 0, set())
    answers = run([shot._replace(label=None) for shot in shots[700:]], site)[1]
    pairs = [(s.label == room, a.label == room) for s, a in zip(shots[700:], answers, strict=True)]
    assert pairs.count((True, True)) > 5 * (pairs.count((True, False)) + pairs.count((False, True)))


def test_a_few_stray_labels_do_not_contest_an_outline(random):
    site, shots = TrackedSite.from_map(depot_map()), solo(700)
    disc = Disc(*shots[300].pose[:2], 3.0)
    site.place("dock", disc)
    inside = [math.dist(shot.pose[:2], (disc.x, disc.y)) < 3 for shot in shots]
    noisy = inside ^ (random.random(len(shots)) < 0.02)
    run([s._replace(label=bool(y) and "dock") for s, y in zip(shots, noisy, strict=True)], site)
    assert (site.floor_plan().drawn(), site.changes) == ({"dock"}, [])


def walls_at(map, points):
    columns, rows = ((points - map.origin[:2]) / map.resolution).astype(int).T
    return np.mean(ndimage.binary_dilation(map.cells == OCCUPIED)[rows, columns])


@pytest.mark.parametrize("imported", [True, False])
def test_only_an_accepted_change_is_in_the_exported_map(imported):
    site = TrackedSite.from_map(depot_map()) if imported else toured()
    run(restarted(drive(1500, robots=1, rate=2, change_at=(700,))[700:]), site)
    change = max(site.changes, key=lambda each: len(each.appeared))
    parts, before, appeared = site.parts(), site.floor_plan(), change.appeared + change.at
    site.accept(change.number)
    assert (site.floor_plan().imported_digest() != before.imported_digest()) == imported
    assert walls_at(TrackedSite.restore(site.parts()).floor_plan().occupancy(), appeared) > 0.8
    with pytest.raises(KeyError, match="no open change"):
        site.dismiss(change.number)

    site = TrackedSite.restore(parts)
    site.dismiss(change.number)
    assert walls_at(site.floor_plan().occupancy(), appeared) < 0.2
    assert FREE in site.floor_plan().occupancy().cells
    assert site.changes[change.number - 1].status == "dismissed"
