"""A simulated warehouse: rows of solid racks, stocked at random, and drives along its aisles."""

from itertools import pairwise

import numba
import numpy as np
from scipy.spatial import KDTree

from benchmarks.fleets import Shot, switched_on
from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap

CELL = 0.1
_ROW, _BAY, _BLOCK = 60, 14, 420  # pixels from one to the next
_ANGLES = np.linspace(-2.35, 2.35, 360)
_STEP, _FARTHEST = 0.05, 30.0  # metres along a beam


def racked(metres, rng):
    """A square hall. Its racks are two pallets deep, and its aisles 4 m wide."""
    size = round(metres / CELL)
    cells = np.pad(np.full((size - 4, size - 4), FREE, np.int8), 2, constant_values=OCCUPIED)
    for row in range(40, size - _ROW, _ROW):
        for bay in range(40, size - 54, _BAY):
            if bay % _BLOCK > 50 and rng.random() < 0.8:
                for front in np.array([row, row + 10])[rng.random(2) < 0.85]:
                    left = bay + rng.integers(3)
                    cells[front : front + 10, left : left + rng.integers(8, 12)] = OCCUPIED
    return OccupancyMap(cells, CELL, (0.0, 0.0, 0.0))


def trip(map, robot, scans, rng):
    """A robot wakes in some aisle, and drives along it at 0.2 m a scan."""
    size = len(map.cells)
    y = CELL * rng.choice(np.arange(80, size - 20, _ROW))
    xs = rng.uniform(2, size * CELL - 2 - 0.2 * scans) + 0.2 * np.arange(scans)
    return switched_on([_scan(map, complex(x, y), 0.0, rng) for x in xs], robot)


def tour(map, robot, aisles, rng):
    """Up one of these aisles and down the next, at 0.6 m a scan, on wheels that drift."""
    ends = 2, len(map.cells) * CELL - 2
    corners = [complex(x, 8 + 6 * k) for k in aisles for x in (ends[::-1] if k % 2 else ends)]
    poses, heading = [], np.angle(corners[1] - corners[0])
    for start, end in pairwise(corners):
        turn = np.angle((end - start) * np.exp(-1j * heading))
        poses += [(start, heading + part) for part in np.linspace(0, turn, int(abs(turn) * 4))]
        heading += turn
        steps = int(abs(end - start) / 0.6)
        poses += [(at, heading) for at in np.linspace(start, end, steps, endpoint=False)]
    shots = [_scan(map, *pose, rng) for pose in poses]
    at, headings = np.array(poses).T
    skew = np.cumsum(rng.normal(0, 0.003, len(at)))
    driven = np.cumsum(np.diff(at, prepend=at[0]) * np.exp(1j * skew))
    wheels = np.column_stack([driven.real, driven.imag, headings.real + skew]).tolist()
    return switched_on([s._replace(wheels=w) for s, w in zip(shots, wheels, strict=True)], robot)


def is_folded(site, shots, answers):
    """Whether the site's map has scans within a metre of each other that were over 3 m apart."""
    atlas, rows = site._state.tracker.atlas, []
    for shot, said in zip(shots, answers, strict=True):
        if place := atlas.resolve(said.fix.submap, (said.fix.x, said.fix.y, 1.0, 0.0)):
            rows.append((*atlas.framed(*place)[:2], 10 * atlas.part(place[0]), shot.at))
    rows = np.array(rows)
    first, second = KDTree(rows[:, :3].real).query_pairs(1.0, output_type="ndarray").T
    return bool((abs(rows[first, 3] - rows[second, 3]) > 3).any())


def _scan(map, at, heading, rng):
    ranges = _cast(map.cells, at, np.exp(1j * (heading + _ANGLES)))
    ranges += rng.normal(0, 0.01, len(ranges)) * (ranges < _FARTHEST)
    return Shot(ranges, _ANGLES, at, heading, (at.real, at.imag, heading), False)


@numba.njit
def _cast(cells, at, beams):
    """The hall's outer wall stops every beam."""
    ranges = np.full(len(beams), _FARTHEST)
    for i, beam in enumerate(beams):
        for step in range(1, int(_FARTHEST / _STEP)):
            spot = (at + step * _STEP * beam) * (1 / CELL)
            if cells[int(spot.imag), int(spot.real)] == OCCUPIED:
                ranges[i] = (step - 0.5) * _STEP
                break
    return ranges
