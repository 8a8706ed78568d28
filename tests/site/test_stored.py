"""A site's stored parts, and the golden trace that keeps replay exact."""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from stream_gp._base.floor import Disc
from stream_gp._site.site import TrackedSite
from stream_gp._storage.model_files import LEARNER_VERSION, ModelFile
from stream_gp._storage.schemas import DamagedError, NewerError
from stream_gp._storage.schemas.archive import pack, unpack, version_of
from tests.releases.record import FIXTURES
from tests.site.drives import drive, toured
from tests.site.test_faults import mirrored

TRACE = Path(__file__).with_name(f"trace-{LEARNER_VERSION}.json")


def eventful():
    """A fleet among people, in which one scanner fails and another is turned over."""
    shots = list(drive(900, rate=2, people=3))
    shots[301:360:3] = [shot._replace(points=shot.points[:0]) for shot in shots[301:360:3]]
    shots[602:700:3] = mirrored(shots[602:700:3])
    return shots


def play(shots, between_scans=lambda site: site):
    site, answers = TrackedSite(), []
    for t, shot in enumerate(shots):
        answers.append(site.observe(shot.robot, shot.points, shot.odometry))
        if t >= 5:
            site.learn(answers[t - 5].fix, shots[t - 5].label)
        if t == 100:
            site.place("drawn", Disc(4.0, 0.0, 2.0))
            site.hint("r2", (3.0, 1.0, 0.5))
        site = between_scans(site)
    return site, answers


def test_restoring_from_the_changed_parts_at_any_scan_changes_no_answer(random):
    stored = {}

    def restart(site):
        if random.random() > 0.03:
            return site
        for name, data in site.changed_parts().items():
            stored.pop(name) if data is None else stored.update({name: data})
        assert stored == site.parts()
        restored = TrackedSite.restore(stored)
        assert (restored.nbytes, restored.changed_parts()) == (site.nbytes, {})
        return restored

    (whole, expected), (site, answers) = play(eventful()), play(eventful(), restart)
    assert answers == expected
    assert site.parts() == whole.parts()


def trace():
    """The points are rounded, so that they do not depend on the machine's libm."""
    answers = play([shot._replace(points=shot.points.round(3)) for shot in eventful()])[1]
    stretches = (repr(answers[at : at + 100]) for at in range(0, len(answers), 100))
    return [hashlib.sha256(text.encode()).hexdigest()[:8] for text in stretches]


def test_answers_follow_the_golden_trace():
    """After a deliberate change, raise LEARNER_VERSION and run this module."""
    assert trace() == json.loads(TRACE.read_text())


def edited(parts, name, edit):
    tree = unpack(parts[name], 2)
    edit(tree)
    return parts | {name: pack(tree, version_of(parts[name]))}


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("site-head", lambda head: head["robots"].append("absent")),
        ("site-head", lambda head: head["landmarks"].pop()),
        ("site-head", lambda head: head.update(site=99_999)),
        ("site-map-0", lambda submap: submap.update(points=np.zeros((5, 3), np.int16))),
        ("site-map-0", lambda submap: submap.update(free=b"not deflated")),
        ("site-map-0", lambda submap: submap.update(cell=0.0)),
        ("site-links-0", lambda node: node["links"][0].__setitem__(0, 99_999)),
        ("site-links-0", lambda node: node.update(pose=[np.nan, 0, 1, 0])),
        ("site-marks-0", lambda marks: marks["values"][:, 2].fill(1000)),
    ],
)
def test_parts_that_do_not_fit_are_called_damaged(name, edit):
    with pytest.raises(DamagedError):
        TrackedSite.restore(edited(toured().parts(), name, edit))


def test_a_missing_part_is_damage_and_a_newer_one_is_not():
    parts = toured().parts()
    with pytest.raises(DamagedError):
        TrackedSite.restore({name: data for name, data in parts.items() if name != "site-map-3"})
    with pytest.raises(NewerError):
        TrackedSite.restore(parts | {"site-map-3": pack(unpack(parts["site-map-3"], 2), 3)})


@pytest.mark.parametrize("name", ["site", "site-in-parts"])
def test_a_site_of_format_2_gains_a_frame_once_and_keeps_it(name):
    old = ModelFile.read(FIXTURES / f"c07356f/{name}.model").parts
    site = TrackedSite.restore(old)
    again = TrackedSite.restore(old | site.changed_parts())
    assert (again.parts(), again.changed_parts()) == (site.parts(), {})
    assert "placed" in {status.state for status in site.robots.values()}
    if name == "site":
        assert set(site.outlines) == set(site.landmarks)
        assert len(site.landmarks) == 8


if __name__ == "__main__":
    TRACE.write_text(json.dumps(trace()) + "\n")
