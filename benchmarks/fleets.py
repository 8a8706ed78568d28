"""Feeds that a fleet would send, cut from real drives: no compass, raw wheels and late labels.

The logs' corrected poses give the labels and the oracle. The learner never sees them.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.places import DELAY, most_revisited, score
from stream_gp._io.files.carmen import read_scans
from stream_gp._io.files.discs import Discs
from stream_gp._io.files.formats.carmen import _with_wheels_of
from stream_gp._io.files.source import Source


class Log(NamedTuple):
    file: str
    radius: float  # of its six landmarks
    stride: int = 1
    wheels: str | None = None  # another log that holds its raw odometry


LOGS = {
    "Intel": Log("intel-lab.log", 2.0, wheels="intel-raw.clf.bz2"),
    "Freiburg": Log("freiburg-079-corrected.log.gz", 2.0, stride=2),
    "ACES": Log("aces-corrected.log.gz", 3.0),
    "FHW": Log("fhw-corrected.log.gz", 3.0),
    "Killian": Log("infinite-corridor-corrected.log.gz", 3.0),
    "Örebro": Log("orebro-corrected.log.gz", 3.0),
}


class Shot(NamedTuple):
    """One scan. Poses are complex positions and headings."""

    ranges: np.ndarray
    angles: np.ndarray
    at: complex
    heading: float
    wheels: tuple | None
    label: str | bool
    robot: str = "r0"
    told: bool = True
    mount: complex = 0
    max_range: float = 30.0

    @property
    def points(self):
        hit = (self.ranges > 0) & (self.ranges < self.max_range)
        ends = (self.mount + self.ranges * np.exp(1j * self.angles))[hit]
        return np.column_stack([ends.real, ends.imag])

    def message(self, number):
        start, step = self.angles[0], self.angles[1] - self.angles[0]
        scan = {"ranges": self.ranges.round(2).tolist(), "start": start, "step": step}
        scan = {name: np.asarray(value).tolist() for name, value in scan.items()}
        message = {"id": number, "robot": self.robot, "scan": scan | {"max_range": self.max_range}}
        return message | ({"odometry": self.wheels} if self.wheels else {})


@cache
def drive(folder, name):
    log = LOGS[name]
    scans = read_scans(source := Source(folder / log.file))
    if log.wheels:
        scans = _with_wheels_of(folder / log.wheels, scans, source)
    scans = list(scans)[:: log.stride]
    discs = Discs(most_revisited(np.array([scan.pose[:2] for scan in scans]), 6, log.radius))
    return [
        Shot(
            ranges=np.array(scan.ranges),
            angles=scan.start + scan.step * np.arange(len(scan.ranges)),
            at=complex(*scan.pose[:2]),
            heading=scan.pose[2],
            wheels=scan.wheels,
            label=discs.label(*scan.pose[:2]),
        )
        for scan in scans
    ]


@cache
def recorded(path, max_range=30.0):
    """A drive in an `.npz`. Its poses are NaN where they are not known."""
    data = dict(np.load(path))
    sensor = {"mount": complex(*data["mount"]), "max_range": max_range}
    rows = zip(data["centimetres"] / 100, data["pose"], data["odometry"].tolist(), strict=True)
    return [
        Shot(ranges, data["angles"], complex(x, y), heading, tuple(wheels), False, **sensor)
        for ranges, (x, y, heading), wheels in rows
    ]


def switched_on(shots, robot):
    """A stretch of the drive as one robot's, whose odometry starts at zero."""
    origin = next((shot.wheels for shot in shots if shot.wheels), None)

    def from_origin(x, y, heading):
        moved = complex(x - origin[0], y - origin[1]) * np.exp(-1j * origin[2])
        return float(moved.real), float(moved.imag), math.remainder(heading - origin[2], math.tau)

    return [s._replace(robot=robot, wheels=s.wheels and from_origin(*s.wheels)) for s in shots]


def fleet(shots, rng=None):
    """Three robots drive a third each, at once."""
    third = len(shots) // 3
    drives = [switched_on(shots[k * third : (k + 1) * third], f"r{k}") for k in range(3)]
    return [shot for turn in zip(*drives, strict=True) for shot in turn]


def carried(shots, rng):
    """One robot is switched off and carried elsewhere seven times, with no notice."""
    cuts = np.linspace(0, len(shots), 9).astype(int)
    legs = (switched_on(shots[cuts[k] : cuts[k + 1]], "r0") for k in rng.permutation(8))
    return [shot for leg in legs for shot in leg]


def zones(shots, rng):
    """The landmarks are turned boxes, whose sides differ up to threefold."""
    positions, labels = np.array([shot.at for shot in shots]), [False] * len(shots)
    for name, centre, radius in _discs(shots):
        turned = (positions - centre) * np.exp(1j * rng.uniform(0, math.pi))
        length, width = radius * rng.uniform(0.5, 1.6, 2)
        for k in np.flatnonzero((abs(turned.real) < length) & (abs(turned.imag) < width)):
            labels[k] = name
    return fleet([shot._replace(label=label) for shot, label in zip(shots, labels, strict=True)])


def cluttered(shots, rng):
    """Six people stand round the robot at each scan, and pallets are moved four times."""
    shots, crowded = fleet(shots), []
    positions = np.array([shot.at for shot in shots])
    for part in np.array_split(np.arange(len(shots)), 5):
        pallets = rng.choice(positions, 150) + rng.uniform(-3, 3, (150, 2)) @ [1, 1j]
        pallets = pallets[abs(pallets[:, None] - positions[part]).min(axis=1) > 0.7]
        for k in part:
            people = positions[k] + rng.uniform(-4, 4, (6, 2)) @ [1, 1j]
            crowded.append(hidden(hidden(shots[k], pallets, 0.4), people, 0.2))
    return crowded


def sightings(shots, rng):
    """No `false` label is given, and only one in four of the others."""
    return [s._replace(told=bool(s.label) and rng.random() < 0.25) for s in fleet(shots)]


def blind(shots, rng):
    return [shot._replace(wheels=None) for shot in fleet(shots)]


def renamed(shots, rng):
    """On a second tour each landmark has another's name."""
    names = [name for name, _, _ in _discs(shots)]
    successor = dict(zip(names, names[1:] + names[:1], strict=True))
    second = [s._replace(label=successor.get(s.label, False)) for s in shots[1::2]]
    return switched_on(shots[::2], "r0") + switched_on(second, "r1")


def moved(shots, rng):
    """On a second tour each landmark lies a radius from where it was."""
    discs = [(n, c + r * np.exp(1j * rng.uniform(0, math.tau)), r) for n, c, r in _discs(shots)]
    second = [
        s._replace(label=next((n for n, c, r in discs if abs(s.at - c) < r), False))
        for s in shots[1::2]
    ]
    return switched_on(shots[::2], "r0") + switched_on(second, "r1")


TASKS = (fleet, carried, zones, cluttered, sightings, blind, renamed, moved)


def hidden(shot, centres, radius):
    """The scan with round things standing at these centres."""
    seen = (centres - shot.at)[:, None] * np.exp(-1j * (shot.heading + shot.angles))
    front = seen.real - np.sqrt(np.maximum(radius**2 - seen.imag**2, 0))
    front[(abs(seen.imag) > radius) | (front < 0.1)] = np.inf
    return shot._replace(ranges=np.minimum(shot.ranges, front.min(axis=0, initial=np.inf)))


def delay_of(shots):
    """Labels come DELAY of each robot's own scans late."""
    return DELAY * len({shot.robot for shot in shots[:3]})


def oracle(shots, radius, forgets=False):
    """The F1 and mistakes of copying the nearest label by true position, at its best reach.

    One that `forgets` is told to drop all that it knew half way.
    """
    positions, labels = np.array([shot.at for shot in shots]), [shot.label for shot in shots]
    told, half, nearest = np.flatnonzero([s.told for s in shots]), (len(shots) + 1) // 2, []
    for t, at in enumerate(positions):
        known = told[(told < t - delay_of(shots)) & (told >= half * (forgets and t >= half))]
        gaps = abs(positions[known] - at)
        nearest.append(
            (gaps.min(), labels[known[gaps.argmin()]]) if len(known) else (np.inf, False)
        )
    reaches = (radius / 4, radius / 2, radius)
    return max(score(labels, [gap < reach and said for gap, said in nearest]) for reach in reaches)


def _discs(shots):
    """Each landmark's name, and the centre and radius of the scans taken in it."""
    for name in sorted({shot.label for shot in shots} - {False}):
        inside = np.array([shot.at for shot in shots if shot.label == name])
        yield name, inside.mean(), abs(inside[:, None] - inside).max() / 2
