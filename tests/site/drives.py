"""Simulated drives with their truth, and a room to take scans in."""

import math
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from benchmarks.maps import drawn_map
from stream_gp import datasets
from stream_gp._site.odometry.poses import between, compose, heading_of, pose_of
from stream_gp._site.site import TrackedSite
from stream_gp.datasets._building import cast
from stream_gp.datasets._depot import sides

_OUTLINE = [(-5, -3), (6, -3), (6, 1), (4, 1), (4, 4), (-3, 4), (-5, 2)]
_PILLAR = [(1, -2), (2, -2), (2, -1.4), (1, -1.4)]
ROOM = np.vstack([sides(np.array([corners], float)) for corners in (_OUTLINE, _PILLAR)])


class Shot(NamedTuple):
    robot: str
    points: np.ndarray
    odometry: tuple | None
    label: str | bool
    pose: tuple
    rebuilt: str | None = None


@cache
def drive(count, **shape):
    shots = []
    for x, label, truth in datasets.Fleet(count, **shape).with_truth():
        ranges = np.array(x["scan"]["ranges"], float)
        angles = x["scan"]["start"] + x["scan"]["step"] * np.arange(len(ranges))
        points = _ends(ranges, angles)[ranges > 0]
        shots.append(Shot(x["robot"], points, tuple(x["odometry"]), label, *truth))
    return shots


def scan_of_room(x, y, heading, beams=240, walls=ROOM):
    angles = np.linspace(-0.75 * math.pi, 0.75 * math.pi, beams)
    return _ends(cast(walls, x, y, heading + angles), angles)


def run(shots, site=None, delay=5):
    """The site, and its answers. Labels come `delay` scans late, and None is no label."""
    site, answers = site or TrackedSite(), []
    for t, shot in enumerate(shots):
        answers.append(site.observe(shot.robot, shot.points, shot.odometry))
        if t >= delay and shots[t - delay].label is not None:
            site.learn(answers[t - delay].fix, shots[t - delay].label)
    return site, answers


def unlabelled(shots, **changes):
    return [shot._replace(label=None, **changes) for shot in shots]


def accuracy(shots, answers):
    return np.mean([shot.label == said.label for shot, said in zip(shots, answers, strict=True)])


def pose(x, y, heading):
    return pose_of(float(x), float(y), float(heading))


def _ends(ranges, angles):
    return np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles)])


def restarted(shots, robot=None):
    """The same drive by a robot whose odometry starts at zero, with no labels."""
    origin = pose(*shots[0].odometry)
    since = [between(origin, pose(*shot.odometry)) for shot in shots]
    return [
        shot._replace(robot=robot or shot.robot, odometry=(*at[:2], heading_of(at)), label=None)
        for shot, at in zip(shots, since, strict=True)
    ]


@cache
def solo(count=1500):
    """One robot. In the first 700 scans it visits every room."""
    return drive(1500, robots=1, rate=2)[:count]


@cache
def _toured():
    site, _ = run(solo(700), delay=0)
    site.drop_robot("r1")
    return site.parts()


def toured():
    """A site that one labelled tour has taught, with no robot in it."""
    return TrackedSite.restore(_toured())


@cache
def depot_map():
    """The building's occupancy map, in the frame of the true poses."""
    seen = [
        SimpleNamespace(at=complex(*s.pose[:2]), heading=s.pose[2], points=s.points, max_range=20)
        for s in solo(700)[::2]
    ]
    return drawn_map(seen)


def miss(shot, said, origin=(0, 0, 0)):
    """The error of an answer's position, in a site whose origin has this true pose."""
    return math.dist(compose(pose(*origin), pose(*said.pose))[:2], shot.pose[:2])


def atlas_of(site):
    return site._state.tracker.atlas
