"""A site is drawn from a copy, so that the scans need not wait."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from stream_gp._base.floor import FREE, OCCUPIED, Disc
from stream_gp._site.plan import walls
from stream_gp._site.site import TrackedSite
from tests.site.drives import depot_map, run, solo, toured


def drawing(floor):
    return floor.walls().tolist(), floor.outlines(), floor.drawn(), floor.occupancy().cells.tolist()


def test_a_floor_plan_shows_its_moment_whatever_the_site_does_next():
    site = run(solo()[:300])[0]
    site.place("dock", Disc(0, 0, 1))
    late, expected = site.floor_plan(), drawing(site.floor_plan())
    first, second, *_ = site.landmarks
    site.rename(first, second)
    site.place("dock", Disc(5, 0, 2))
    run(solo()[300:900], site)
    site.forget(second)
    assert drawing(late) == expected != drawing(site.floor_plan())


def test_the_walls_are_the_same_however_many_submaps_are_taken_at_once(monkeypatch):
    floor = toured().floor_plan()
    together = floor.walls()
    monkeypatch.setattr(walls, "_AT_ONCE", 3)
    assert np.array_equal(np.unique(floor.walls(), axis=0), np.unique(together, axis=0))


@pytest.mark.parametrize("yaw", [0.0, 0.7, -2.0])
def test_the_drawn_floor_and_walls_lie_where_a_turned_map_had_them(yaw):
    true = replace(depot_map(), origin=(500.0, -20.0, yaw))
    site = TrackedSite.from_map(true)
    site._state.charts.clear()  # so it is drawn from its submaps
    drawn = site.floor_plan().occupancy()
    for value in (FREE, OCCUPIED):
        theirs, ours = spots(true, true.cells == value), spots(drawn, drawn.cells == value)
        assert np.quantile(KDTree(theirs).query(ours[::7])[0], 0.98) < 0.2
        assert np.quantile(KDTree(ours).query(theirs[::7])[0], 0.95) < 0.2


def spots(map, mask):
    rows, columns = np.nonzero(mask)
    at = (columns + 0.5 + 1j * (rows + 0.5)) * map.resolution * np.exp(1j * map.origin[2])
    return np.column_stack([at.real, at.imag]) + map.origin[:2]
