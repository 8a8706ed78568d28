"""A tracked site's floor plan, cut down to what the page and the plot draw."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_gp._apps.monitoring.alarms import change_id
from stream_gp._apps.monitoring.labels import display, landmark_name
from stream_gp._apps.monitoring.plane import Plane, bounds, listed
from stream_gp._base.events import Points
from stream_gp._site.types import FloorPlan, RobotMark

_WALL_POINTS = 20_000
_SCAN_POINTS = 3000  # of all the robots together
_FINEST_CELL = 0.05  # metres
_DECIMALS = 2


class Strip(NamedTuple):
    """A row of adjoining squares, from its low corner."""

    x: float
    y: float
    length: float


class Region(msgspec.Struct):
    label: str
    centre: tuple[float, float]  # inside it, whatever its shape
    bounds: Plane
    strips: list[Strip]


class Robot(msgspec.Struct):
    name: str
    x: float
    y: float
    heading: float
    placed: bool
    landmark: str | None
    scan: Plane


class Spot(msgspec.Struct):
    """Where an alarm's change lies."""

    id: str
    x: float
    y: float


class Plan(msgspec.Struct):
    bounds: Plane
    walls: Plane
    cell: float
    landmarks: list[Region]
    robots: list[Robot]
    changes: list[Spot]
    scan_at: float | None  # the time of the newest scan that it shows


def plan(floor: FloorPlan, scan_at: float | None = None) -> Plan:
    """It reads nothing but `floor`, so it needs no lock."""
    positions = np.array([(robot.x, robot.y) for robot in floor.robots]).reshape(-1, 2)
    scan_points = max(1, _SCAN_POINTS // max(1, len(floor.robots)))
    return Plan(
        listed(bounds([floor.walls, positions, *floor.landmarks.values()], margin=0.03)),
        listed(_thinned(floor.walls).round(_DECIMALS), _WALL_POINTS + 1),
        floor.cell,
        [
            _region(display(label), squares, floor.cell)
            for label, squares in floor.landmarks.items()
            if len(squares)
        ],
        [_robot(robot, scan_points) for robot in sorted(floor.robots, key=lambda r: r.name)],
        [Spot(change_id(number), *map(float, at)) for number, at in floor.changes.items()],
        scan_at,
    )


def _thinned(walls: Points) -> Points:
    """One point for each cell of the finest grid that leaves few enough."""
    cell = _FINEST_CELL
    while len(walls) > _WALL_POINTS:
        x, y = np.floor(walls / cell).astype(np.int64).T
        walls = walls[np.unique((x << 32) + y, return_index=True)[1]]
        cell *= 1.5
    return walls


def _region(label: str, squares: Points, cell: float) -> Region:
    squares = squares[np.lexsort(squares.round(_DECIMALS + 1).T)]
    adjoins = np.isclose(np.diff(squares, axis=0), (cell, 0), atol=cell / 100).all(axis=1)
    starts = np.flatnonzero(np.append(True, ~adjoins))
    lengths = cell * np.diff(starts, append=len(squares))
    strips = np.column_stack([squares[starts] - cell / 2, lengths]).round(_DECIMALS + 1)
    x, y = squares[np.hypot(*(squares - squares.mean(axis=0)).T).argmin()].tolist()
    corners = np.array([squares.min(axis=0) - cell / 2, squares.max(axis=0) + cell / 2])
    return Region(label, (x, y), listed(corners), [Strip(*strip) for strip in strips.tolist()])


def _robot(mark: RobotMark, scan_points: int) -> Robot:
    x, y, heading = float(mark.x), float(mark.y), float(mark.heading)
    scan = listed(mark.scan.round(_DECIMALS), scan_points)
    return Robot(mark.name, x, y, heading, bool(mark.placed), landmark_name(mark.landmark), scan)
