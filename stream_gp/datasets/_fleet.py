"""A simulated fleet's feed."""

import math
from collections.abc import Container, Iterator
from itertools import count, cycle, islice
from typing import Any, NamedTuple

import numpy as np
from river.datasets import base

from stream_gp.datasets._building import cast
from stream_gp.datasets._depot import ROOMS, Depot, room_at, sides
from stream_gp.encoders._mappings import Points

Pose = tuple[float, float, float]  # x, y and heading

_EPOCH = 1_700_000_000  # the time of the first scan
_SPEED, _TURN_RATE = 1.0, 1.5  # metres and radians a second
_MAX_RANGE = 20.0
_RANGE_NOISE = 0.015
_DROPOUT = 0.01  # the share of beams that are lost
_WHEEL_BIAS = 0.02, 0.02, 0.01  # a robot's own: distance scale, turn scale, radians a metre
_WHEEL_NOISE = 0.02  # of the distance and the turn, after one metre or radian
_PERSON = 0.2 * np.array([(math.cos(a), math.sin(a)) for a in np.arange(6) * math.pi / 3])
_ELBOW_ROOM = 0.6  # people do not dodge, so one who is nearer than this is left out of the scan


class Truth(NamedTuple):
    """What the simulator knows of one scan, and the robot does not."""

    pose: Pose
    rebuilt: str | None  # the room that was rebuilt just before it


class Fleet(base.SyntheticDataset):
    """Robots that share a building, each with a laser scanner, drifting wheels and no compass.

    `x` is a tracked message: the `robot`, the `time`, a `scan` and the robot's own `odometry`,
    which starts at zero. The label is the name of the room that the robot is in, or `False` in a
    corridor. There are eight rooms, and a robot visits them all in about five minutes.

    Parameters
    ----------
    n_samples
        The number of scans, of all robots together. By default there is no end.
    robots
        The number of robots. They take turns in the feed, and do not see each other.
    beams
        The number of beams in a scan.
    field_of_view
        The angle that a scan covers, in degrees.
    rate
        Each robot's scans a second. It drives at 1 m/s.
    people
        The number of passers-by.
    change_at
        The scans before which one room gets new furniture. The rooms take turns.
    seed
        Fixes the furniture, the routes and the noise.

    Examples
    --------
    >>> from stream_gp import datasets
    >>> x, y = next(iter(datasets.Fleet()))
    >>> x["robot"], x["odometry"], len(x["scan"]["ranges"])
    ('r1', [0.0, 0.0, 0.0], 270)

    """

    def __init__(
        self,
        n_samples: int | None = None,
        *,
        robots: int = 3,
        beams: int = 270,
        field_of_view: float = 270,
        rate: float = 4,
        people: int = 0,
        change_at: Container[int] = (),
        seed: int = 0,
    ) -> None:
        super().__init__(base.MULTI_CLF, 4, n_samples=n_samples, n_classes=len(ROOMS) + 1)
        for name, value in {"robots": robots, "beams": beams, "rate": rate}.items():
            if not 0 < value < math.inf:
                raise ValueError(f"{name} must be positive, not {value}")
        if not 0 < field_of_view <= 360:
            raise ValueError(f"field_of_view must be over 0 and at most 360, not {field_of_view}")
        if people < 0:
            raise ValueError(f"people must be zero or more, not {people}")
        self.robots = robots
        self.beams = beams
        self.field_of_view = field_of_view
        self.rate = rate
        self.people = people
        self.change_at = change_at
        self.seed = seed

    def __iter__(self) -> Iterator[tuple[dict[str, Any], str | bool]]:
        return ((x, y) for x, y, _ in self.with_truth())

    def with_truth(self) -> Iterator[tuple[dict[str, Any], str | bool, Truth]]:
        """The same stream, with each scan's true `pose` and the room, if any, just `rebuilt`."""
        # Separate generators, so that a change leaves the routes and the noise as they were.
        plan, routes, crowd, wheels, noise = np.random.default_rng(self.seed).spawn(5)
        depot, rooms = Depot(plan), cycle(plan.permutation(list(ROOMS)).tolist())
        drives = [
            _with_odometry(_drive(depot.route(rng), self.rate), wheels)
            for rng in routes.spawn(self.robots)
        ]
        walks = [_drive(depot.route(rng), self.rate) for rng in crowd.spawn(self.people)]
        for number in islice(count(), self.n_samples):
            robot = number % self.robots
            if robot == 0:
                people = np.array([next(walk)[:2] for walk in walks]).reshape(-1, 2)
            if rebuilt := next(rooms) if number in self.change_at else None:
                depot.rebuild(rebuilt)
            pose, odometry = next(drives[robot])
            message = {
                "robot": f"r{robot + 1}",
                "time": round(_EPOCH + number / (self.rate * self.robots), 6),
                "scan": self._scan(depot.walls, people, pose, noise),
                "odometry": [round(value, 4) for value in odometry],
            }
            yield message, room_at(*pose[:2]), Truth(pose, rebuilt)

    def _scan(
        self, walls: Points, people: Points, pose: Pose, noise: np.random.Generator
    ) -> dict[str, Any]:
        x, y, heading = pose
        if len(people):
            seen = people[np.hypot(*(people - (x, y)).T) > _ELBOW_ROOM]
            walls = np.vstack([walls, sides(seen[:, None] + _PERSON)])
        span = math.radians(self.field_of_view)
        start, step = -span / 2, span / self.beams
        ranges = cast(walls, x, y, heading + start + step * np.arange(self.beams))
        ranges = (ranges + noise.normal(0, _RANGE_NOISE, self.beams)).round(3)
        returned = (ranges < _MAX_RANGE) & (noise.random(self.beams) > _DROPOUT)
        readings = ranges.astype(object)
        readings[~returned] = None
        return {"ranges": readings.tolist(), "start": start, "step": step, "max_range": _MAX_RANGE}


def _drive(waypoints: Iterator[Points], rate: float) -> Iterator[Pose]:
    """The pose at each scan of one who turns on the spot to each waypoint, and drives straight."""
    (x, y), heading = next(waypoints).tolist(), 0.0
    clock = 0.0  # seconds since the last waypoint
    for waypoint in waypoints:
        dx, dy = (waypoint - (x, y)).tolist()
        turn = math.remainder(math.atan2(dy, dx) - heading, math.tau)
        turning, driving = abs(turn) / _TURN_RATE, math.hypot(dx, dy) / _SPEED
        while clock < turning + driving:
            turned = 1 if clock >= turning else clock / turning
            driven = max(0, clock - turning) / driving
            yield x + driven * dx, y + driven * dy, heading + turned * turn
            clock += 1 / rate
        x, y, heading, clock = x + dx, y + dy, heading + turn, clock - turning - driving


def _with_odometry(poses: Iterator[Pose], rng: np.random.Generator) -> Iterator[tuple[Pose, Pose]]:
    """Each true pose, with the one that the wheels report."""
    stretch, oversteer, veer = rng.normal(0, _WHEEL_BIAS).tolist()
    x = y = heading = 0.0
    last = next(poses)
    yield last, (x, y, heading)
    for pose in poses:
        distance, turn = math.dist(pose[:2], last[:2]), pose[2] - last[2]
        course = math.atan2(pose[1] - last[1], pose[0] - last[0]) - last[2]
        slip, skid = rng.normal(0, _WHEEL_NOISE, 2).tolist()
        reported = distance * (1 + stretch) + slip * math.sqrt(distance)
        x, y = x + reported * math.cos(heading + course), y + reported * math.sin(heading + course)
        heading += turn * (1 + oversteer) + veer * distance + skid * math.sqrt(abs(turn) + distance)
        yield pose, (x, y, math.remainder(heading, math.tau))
        last = pose
