"""A simulated warehouse: rows of solid racks, stocked at random, and drives along its aisles."""

import numpy as np

from benchmarks.fleets import Shot, switched_on
from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap

CELL = 0.1
_ROW, _BAY, _BLOCK = 60, 14, 420  # pixels from one to the next
_ANGLES = np.linspace(-2.35, 2.35, 360)
_RANGES = np.arange(0.05, 30, 0.05)[:, None]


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
    return switched_on([_scan(map, complex(x, y), rng) for x in xs], robot)


def _scan(map, at, rng):
    spots = (at + _RANGES * np.exp(1j * _ANGLES)) / CELL
    rows, columns = (
        part.astype(int).clip(0, len(map.cells) - 1) for part in (spots.imag, spots.real)
    )
    hit = map.cells[rows, columns] == OCCUPIED
    ranges = _RANGES[hit.argmax(axis=0), 0] + rng.normal(-0.025, 0.01, len(_ANGLES))
    return Shot(
        np.where(hit.any(axis=0), ranges, 30), _ANGLES, at, 0.0, (at.real, at.imag, 0.0), False
    )
