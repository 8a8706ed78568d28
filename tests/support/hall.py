"""A small occupancy map, and a robot that crosses it."""

import math

import numpy as np

from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap

CELL, CORNER = 0.05, (-3.0, 10.0)


def hall():
    """A room of 14 by 8 m with no symmetry."""
    cells = np.full((200, 320), UNKNOWN, np.int8)
    cells[19:181, 19:301] = OCCUPIED
    cells[20:180, 20:300] = FREE
    for row, column, height, width in [(130, 20, 50, 70), (20, 120, 30, 12), (140, 190, 14, 30)]:
        cells[row : row + height, column : column + width] = OCCUPIED
    cells[20:60, 260:300] = OCCUPIED
    return OccupancyMap(cells, CELL, (*CORNER, 0.0))


def crossing():
    """Scans along y = 14.5, from x = -1 to x = 10."""
    walls, reach = hall().cells == OCCUPIED, np.arange(0, 16, 0.02)[:, None]
    angles = np.linspace(0, math.tau, 180, endpoint=False)
    for i, x in enumerate(np.arange(-1, 10, 0.1)):
        columns = ((x - CORNER[0] + reach * np.cos(angles)) / CELL).astype(int).clip(0, 319)
        rows = ((14.5 - CORNER[1] + reach * np.sin(angles)) / CELL).astype(int).clip(0, 199)
        scan = {"ranges": reach[walls[rows, columns].argmax(axis=0), 0].tolist()}
        yield {"id": i, "robot": "r1", "time": 0.2 * i, "scan": scan, "odometry": [x + 1, 0, 0]}
