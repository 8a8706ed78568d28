import math

import numpy as np
import pytest

from stream_gp.datasets import Fleet
from stream_gp.datasets._building import cast
from stream_gp.datasets._depot import ROOMS, Depot
from stream_gp.encoders._mappings import end_points


def test_a_seed_fixes_the_stream():
    assert list(Fleet(30, seed=1)) == list(Fleet(seed=1).take(30)) != list(Fleet(30, seed=2))


@pytest.mark.parametrize("seed", range(3))
def test_a_robot_visits_every_room_and_passes_through_no_wall(seed):
    _, labels, truths = zip(*Fleet(2000, robots=1, beams=1, seed=seed).with_truth(), strict=True)
    assert set(labels) == {False, *ROOMS}
    walls = Depot(np.random.default_rng(seed).spawn(1)[0]).walls
    route = np.array([truth.pose[:2] for truth in truths])
    for here, (dx, dy) in zip(route, np.diff(route, axis=0), strict=False):
        assert cast(walls, *here, np.array([math.atan2(dy, dx)]))[0] > math.hypot(dx, dy)


def test_the_true_poses_lay_the_scans_over_each_other():
    def cells(x, pose):
        points = end_points(**x["scan"], heading=pose[2]) + pose[:2]
        return set(map(tuple, (points // 0.5).tolist()))

    seen = [cells(x, truth.pose) for x, _, truth in Fleet(6000).with_truth()]
    known = set().union(*seen[:5000])
    assert all(len(scan - known) < 0.1 * len(scan) for scan in seen[5000:])


def test_odometry_starts_at_zero_is_right_over_a_step_and_drifts():
    stream = list(Fleet(3000, robots=2, beams=1).with_truth())
    for robot in (stream[::2], stream[1::2]):
        wheels = np.array([complex(*x["odometry"][:2]) for x, _, _ in robot])
        true = np.array([complex(*truth.pose[:2]) for _, _, truth in robot])
        true = (true - true[0]) * np.exp(-1j * robot[0][2].pose[2])
        assert robot[0][0]["odometry"] == [0, 0, 0]
        assert abs(np.diff(wheels)) == pytest.approx(abs(np.diff(true)), abs=0.06)
        assert abs(wheels - true)[:10].max() < 0.3 < 3 < abs(wheels - true).max()


def test_a_rebuild_changes_the_room_that_it_names():
    pairs = list(zip(Fleet(4000), Fleet(4000, change_at=[100]).with_truth(), strict=True))
    (room,) = {truth.rebuilt for _, (_, _, truth) in pairs} - {None}
    assert all(old == new for (old, _), (new, _, _) in pairs[:100])
    inside = [old != new for (old, y), (new, _, _) in pairs[100:] if y == room]
    outside = [old != new for (old, y), (new, _, _) in pairs[100:] if y and y != room]
    assert np.mean(inside) > 0.95
    assert np.mean(outside) < 0.05


def test_passers_by_only_shorten_beams():
    empty, busy = (
        np.array([x["scan"]["ranges"] for x, _ in Fleet(600, people=people)], float)
        for people in (0, 6)
    )
    assert not (busy > empty).any()
    assert 0.005 < np.mean(busy < empty) < 0.2


def test_the_scanner_is_as_asked():
    (first, _), _, (third, _) = Fleet(3, robots=2, beams=1080, field_of_view=180, rate=10)
    scan = first["scan"]
    assert (scan["start"], scan["step"] * len(scan["ranges"])) == (-math.pi / 2, math.pi)
    assert third["time"] - first["time"] == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize(
    "bad", [{"robots": 0}, {"rate": 0}, {"field_of_view": 400}, {"people": -1}]
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Fleet(**bad)
