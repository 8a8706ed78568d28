"""A site drawn as a floor plan."""

import cmath
from typing import Any

import numpy as np

from stream_gp._compiled import Floats, Singles
from stream_gp._places.marks import BACKGROUND, NAME, STAMP
from stream_gp._places.state import SiteState
from stream_gp._places.types import FloorPlan, Points, RobotMark
from stream_gp._tracking.layout import Complex, layout
from stream_gp._tracking.poses import transform

_WALL_REACH = 30  # cells round a submap's origin whose points are drawn; far ones blur
_SQUARES = 5  # in a landmark's usual size
_MOST_SQUARES = 2500  # for all landmarks, since each costs a prediction


def floor_plan(
    state: SiteState, placed: dict[str, bool], threshold: float, background: Any
) -> FloorPlan:
    atlas = state.tracker.atlas
    origins, headings = layout(atlas)
    robots = []
    for robot, track in state.tracker.tracks.items():
        slot, (x, y, cos, sin) = track.recent[-1], track.odometer.pose
        at, heading = (
            origins[slot] + headings[slot] * complex(x, y),
            headings[slot] * complex(cos, sin),
        )
        visitor = state.visitors[robot]
        landmark = state.labels.get(visitor.presence.at, background)
        scan = _points(at + heading * _complex(visitor.scan))
        robots.append(
            RobotMark(robot, at.real, at.imag, cmath.phase(heading), placed[robot], landmark, scan)
        )
    changes = {}
    for alarm in state.alarms.kept:
        if found := atlas.resolve(alarm.submap):
            slot, pose = found
            at = origins[slot] + headings[slot] * complex(*transform(pose, *alarm.centre))
            changes[alarm.number] = float(at.real), float(at.imag)
    side, landmarks = _landmarks(state, origins, headings, threshold)
    return FloorPlan(_walls(state, origins, headings), side, landmarks, robots, changes)


def _walls(state: SiteState, origins: Complex, headings: Complex) -> Points:
    """Of the submaps that saw a stretch of wall, the nearest draws it."""
    submaps = state.tracker.atlas.submaps
    if not submaps:
        return np.empty((0, 2))
    slots = np.repeat(list(submaps), [len(submap.points) for submap in submaps.values()])
    local = _complex(np.concatenate([submap.points for submap in submaps.values()]))
    cell = float(np.median([submap.cell for submap in submaps.values()]))
    near = np.flatnonzero(np.abs(local) < 2 * _WALL_REACH * cell)
    near = near[np.abs(local[near]).argsort()]
    slots, walls = slots[near], origins[slots[near]] + headings[slots[near]] * local[near]
    first, patch = _squares(walls, 4 * cell)
    owned = (slots == slots[first][patch]) | (np.abs(local[near]) < _WALL_REACH / 2 * cell)
    walls = walls[owned]
    return _points(walls[_squares(walls, cell / 2)[0]])


def _landmarks(
    state: SiteState, origins: Complex, headings: Complex, threshold: float
) -> tuple[float, dict[Any, Points]]:
    """Ask the learner at each square of a lattice that lies near a landmark's marks."""
    marks, side = state.landmarks.marks, state.landmarks.usual_size / _SQUARES or 1.0
    slots, rows = np.nonzero((marks[:, :, STAMP] > 0) & (marks[:, :, NAME] != BACKGROUND))
    spots = origins[slots] + headings[slots] * _complex(marks[slots, rows])
    steps = np.arange(-_SQUARES + 1, _SQUARES)
    around = (steps[:, None] + 1j * steps).ravel()
    around = around[np.abs(around).argsort()][: int(np.pi * (_SQUARES - 1) ** 2)]
    while True:
        seeds = _squares(spots, side)[0]
        squares = (around[:, None] + np.round(spots[seeds] / side)).ravel() * side
        first = _squares(squares, side)[0]
        if len(first) <= _MOST_SQUARES:
            break
        side *= 1.3
    named: dict[int, list[complex]] = {name: [] for name in state.labels}
    for square, slot in zip(squares[first], np.tile(slots[seeds], len(around))[first], strict=True):
        at = (square - origins[slot]) / headings[slot]
        for claim in state.landmarks.claims(state.walk(int(slot)), at.real, at.imag)[:1]:
            if claim.chance >= threshold:
                named[claim.name].append(square)
    return side, {state.labels[n]: _points(np.array(found, complex)) for n, found in named.items()}


def _squares(points: Complex, side: float) -> tuple[Any, Any]:
    """The first point in each square of a lattice, and the square that each point lies in."""
    keys = np.round(points.real / side) * 2**24 + np.round(points.imag / side)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _complex(rows: Floats | Singles) -> Complex:
    return np.asarray(rows[:, 0] + 1j * rows[:, 1], complex)


def _points(numbers: Complex) -> Points:
    return np.column_stack([numbers.real, numbers.imag])
