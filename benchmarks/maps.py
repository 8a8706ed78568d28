"""Occupancy maps drawn from a log's corrected poses, as a SLAM package would leave them."""

import numpy as np
from scipy import ndimage

from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap

CELL = 0.05


def drawn_map(shots):
    ends = [shot.at + np.exp(1j * shot.heading) * (shot.points @ [1, 1j]) for shot in shots]
    every = np.concatenate(ends)
    corner = complex(every.real.min() - 1, every.imag.min() - 1)
    shape = int(np.ptp(every.imag) / CELL) + 40, int(np.ptp(every.real) / CELL) + 40
    hits, passes = np.zeros(shape), np.zeros(shape)
    steps = np.arange(int(shots[0].max_range / CELL))[:, None]
    for shot, end in zip(shots, ends, strict=True):
        start, beams = (shot.at - corner) / CELL, (end - shot.at) / CELL
        crossed = (start + steps * beams / np.abs(beams))[steps < np.abs(beams) - 2]
        for counts, cells in ((passes, crossed), (hits, start + beams)):
            counts[cells.imag.astype(int), cells.real.astype(int)] += 1
    cells = np.select([3 * hits > passes, passes > 0], [OCCUPIED, FREE], UNKNOWN)
    return OccupancyMap(cells.astype(np.int8), CELL, (corner.real, corner.imag, 0.0))


def with_copies(map, count):
    """The map with others beside it, each stretched so that no two are the same place."""
    copies = [ndimage.zoom(map.cells, (1 + 0.05 * k, 1 - 0.03 * k), order=0) for k in range(count)]
    tall = len(copies[-1])
    padded = [np.pad(c, ((0, tall - len(c)), (0, 0)), constant_values=UNKNOWN) for c in copies]
    return OccupancyMap(np.hstack(padded), map.resolution, map.origin)
