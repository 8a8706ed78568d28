"""A site drawn as a floor plan."""

import cmath
from typing import Any

import numpy as np

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.landmarks.marks import BACKGROUND, NAME, STAMP
from stream_gp._site.map.layout import Complex, layout
from stream_gp._site.odometry.poses import transform
from stream_gp._site.state import SiteState
from stream_gp._site.types import FloorPlan, Points, RobotMark

_WALL_REACH = 30  # cells round a submap's origin whose points are drawn; far ones blur
_SQUARES = 6  # in a landmark's usual size
_MOST_ANCHORS = 150  # for all landmarks, since Winnow is trained at each
_ANCHOR_REACH = 1.4  # how far an anchor speaks, in spacings of the anchors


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
    points = np.concatenate([submap.points for submap in submaps.values()])
    local, along = _complex(points), 1j * _complex(points[:, 2:]) * headings[slots]
    cell = float(np.median([submap.cell for submap in submaps.values()]))
    near = np.flatnonzero(np.abs(local) < 2 * _WALL_REACH * cell)
    near = near[np.abs(local[near]).argsort()]
    slots, walls = slots[near], origins[slots[near]] + headings[slots[near]] * local[near]
    first, patch = _squares(walls, 4 * cell)
    owned = (slots == slots[first][patch]) | (np.abs(local[near]) < _WALL_REACH / 2 * cell)
    # A submap keeps one point a cell. Two more along its wall close the gaps.
    walls = (walls[owned] + np.outer([0, -cell / 3, cell / 3], along[near][owned])).ravel()
    return _points(walls[_squares(walls, cell / 3)[0]])


def _landmarks(
    state: SiteState, origins: Complex, headings: Complex, threshold: float
) -> tuple[float, dict[Any, Points]]:
    """Ask the learner at each square of a lattice that lies near a landmark's marks.

    A few well spread marks of each landmark, its anchors, answer for the squares nearest to them.
    """
    marks, spacing = state.landmarks.marks, state.landmarks.usual_size or 1.0
    slots, rows = np.nonzero((marks[:, :, STAMP] > 0) & (marks[:, :, NAME] != BACKGROUND))
    newest = np.argsort(-marks[slots, rows, STAMP])
    slots, held = slots[newest], marks[slots, rows][newest]
    spots = origins[slots] + headings[slots] * _complex(held)
    owns = {name: np.flatnonzero(held[:, NAME] == name) for name in state.labels}
    while len(_squares(spots, spacing)[0]) > _MOST_ANCHORS:
        spacing *= 1.3
    side = spacing / _SQUARES

    claims: dict[complex, tuple[float, int]] = {}
    for name, own in owns.items():
        anchors = own[_squares(spots[own], spacing)[0]]
        for anchor, squares in zip(anchors, _nearest_squares(spots[anchors], side), strict=True):
            slot, (x, y) = int(slots[anchor]), held[anchor, :2].tolist()
            offsets = _points((squares * side - spots[anchor]) / headings[slot])
            chances = state.landmarks.chances(state.walk(slot), x, y, name, offsets)
            for square, chance in zip(squares.tolist(), chances, strict=True):
                if chance >= claims.get(square, (threshold,))[0]:
                    claims[square] = chance, name
    named: dict[int, list[complex]] = {name: [] for name in state.labels}
    for square, (_, name) in claims.items():
        named[name].append(square * side)
    return side, {state.labels[n]: _points(np.array(found, complex)) for n, found in named.items()}


def _nearest_squares(anchors: Complex, side: float) -> list[Complex]:
    """For each anchor, the column and row of the squares within reach to which it is nearest."""
    reach = int(_ANCHOR_REACH * _SQUARES)
    steps = np.arange(-reach, reach + 1)
    around = (steps[:, None] + 1j * steps).ravel()
    squares = np.round(anchors / side)[:, None] + around[np.abs(around) <= reach]
    order = np.abs(squares * side - anchors[:, None]).argsort(axis=None)
    nearest = np.zeros(squares.shape, bool)
    nearest.flat[order[_squares(squares.ravel()[order], 1)[0]]] = True
    return [row[mine] for row, mine in zip(squares, nearest, strict=True)]


def _squares(points: Complex, side: float) -> tuple[Any, Any]:
    """The first point in each square of a lattice, and the square that each point lies in."""
    keys = np.round(points.real / side) * 2**24 + np.round(points.imag / side)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def _complex(rows: Floats | Singles) -> Complex:
    return np.asarray(rows[:, 0] + 1j * rows[:, 1], complex)


def _points(numbers: Complex) -> Points:
    return np.column_stack([numbers.real, numbers.imag])
