"""One robot goes wrong. It is told so, and the site is unharmed."""

import numpy as np
import pytest

from stream_gp._site.site import TrackedSite
from tests.site.drives import accuracy, atlas_of, miss, restarted, run, solo, toured

ONSET, GRACE = 80, 20  # scans


def with_odometry(scale):
    return lambda shots: [s._replace(odometry=tuple(np.multiply(s.odometry, scale))) for s in shots]


def mirrored(shots):
    return [shot._replace(points=shot.points * [1, -1]) for shot in shots]


def two_robots(shots):
    return [
        shot for pair in zip(shots, restarted(solo()[1200:1350]), strict=False) for shot in pair
    ]


# What each does to a drive, its name, and whether the robot can still be placed.
FAULTS = {
    "no returns": (
        lambda shots: [s._replace(points=s.points[:0]) for s in shots],
        "scanner_blind",
        False,
    ),
    "a cover": (
        lambda shots: [s._replace(points=s.points / 150) for s in shots],
        "scanner_blind",
        False,
    ),
    "frozen": (
        lambda shots: [s._replace(points=shots[0].points) for s in shots],
        "scanner_frozen",
        False,
    ),
    "upside down": (mirrored, "mounting", True),
    "millimetres": (with_odometry([1e3, 1e3, 1]), "odometry", True),
    "feet": (with_odometry([3.28, 3.28, 1]), "odometry", True),
    "two robots": (two_robots, "shared_name", False),
    "two robots with no odometry": (
        lambda shots: [shot._replace(odometry=None) for shot in two_robots(shots)],
        "shared_name",
        False,
    ),
}


def labelled(shots):
    truth = {shot.pose: shot.label for shot in solo()}
    return [shot._replace(label=truth[shot.pose]) for shot in shots]


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_named_harms_nothing_and_ends_when_it_is_mended(case):
    (spoil, fault, placeable), site, shots = FAULTS[case], toured(), restarted(solo()[720:1150])
    size, spoilt = len(atlas_of(site).submaps), labelled(spoil(shots[ONSET:200]))
    assert not any(said.fault for said in run(shots[:ONSET], site)[1])
    answers = run(spoilt, site, delay=0)[1][GRACE:]
    assert {said.fault for said in answers} == {fault}
    placed = [(s, said) for s, said in zip(spoilt[GRACE:], answers, strict=True) if said.pose]
    if placeable:
        assert np.mean([said.state == "placed" for said in answers]) > 0.8
        assert max(miss(s, a, solo()[0].pose) for s, a in placed if a.state == "placed") < 0.5
    else:
        assert {(said.state, said.label) for said in answers} == {("lost", False)}
        assert site.at("r1") is False
        assert not site.learn(answers[-1].fix, "dock")

    last = run(shots[200:], site)[1][-1]
    assert (last.state, last.fault) == ("placed", None)
    site.drop_robot("r1")
    assert len(atlas_of(site).submaps) <= size + 4
    assert accuracy(solo()[750:], run(restarted(solo()[700:]), site)[1][50:]) > 0.95


def test_a_scanner_that_is_upside_down_from_the_start_never_enters_a_wrong_room():
    for start in range(720, 1400, 110):
        shots = mirrored(restarted(solo()[start : start + 80]))
        answers = run(shots, toured())[1]
        assert answers[-1].fault == "mounting"
        truth = labelled(shots)
        for t, said in enumerate(answers):
            assert not said.entered or said.entered in {
                s.label for s in truth[max(t - 4, 0) : t + 4]
            }


@pytest.mark.parametrize("radius", [0.1, 0.18, 0.23])
def test_a_scanner_that_is_covered_all_round_founds_no_site(radius, random):
    site, turns = TrackedSite(), np.exp(1j * np.linspace(0, 2 * np.pi, 360))
    for _ in range(20):
        ring = turns * random.normal(radius, 0.002, 360)
        said = site.observe("r1", np.column_stack([ring.real, ring.imag]))
    assert (said.state, said.fault, site.fill) == ("lost", "scanner_blind", 0)


def test_a_parked_robot_whose_scans_repeat_is_healthy():
    site, shots = toured(), restarted(solo()[720:800])
    last = run([*shots, *[shots[-1]] * 40], site)[1][-1]
    assert (last.state, last.fault) == ("placed", None)
