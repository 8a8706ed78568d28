"""From an occupancy map to fixed submaps on a lattice."""

import math

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Singles, kernel
from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap
from stream_gp._site.map.atlas import MAX_SUBMAPS, Atlas
from stream_gp._site.map.submap import SPACING, STEADY, Submap
from stream_gp._site.odometry.grid import SIDE, Bytes, cell_for
from stream_gp._site.odometry.poses import compose, pose_of
from stream_gp._site.odometry.scans import COLUMNS, HITS, least_axis

Pixels = NDArray[np.int8]

_PITCH = 20  # cells between the lattice's submaps, so that no spot is a spacing from them all
_GAP = 0.2  # metres of unknown that may lie between a wall and the floor that it faces
_DEEPEST = 0.12  # metres inside a fat wall at which its surface is taken to lie, at most
_WAYS = (1, 0), (0, 1), (-1, 0), (0, -1)


def import_map(atlas: Atlas, map: OccupancyMap) -> None:
    pixels, resolution = np.ascontiguousarray(map.cells, np.int8), float(map.resolution)
    faces, floor, walls = _faces(pixels, int(_GAP / resolution) + 1)
    if not walls:
        raise ValueError(
            "the map has no walls beside free floor: check `negate` and the thresholds"
        )
    cell = cell_for(math.pi * floor / walls * resolution)  # the mean free path across the floor
    scale = cell / resolution
    if max(pixels.shape) / scale > _PITCH * 512:
        raise ValueError(f"the map is over {_PITCH * 512 * cell:,.0f} m across: check `resolution`")
    free = _coarse(pixels, scale)
    blocks = np.pad(free, [(0, -size % _PITCH) for size in free.shape])
    served = blocks.reshape(len(blocks) // _PITCH, _PITCH, -1, _PITCH).max(axis=(1, 3))
    if (count := np.count_nonzero(served)) > MAX_SUBMAPS:
        area = MAX_SUBMAPS * (_PITCH * cell) ** 2
        raise ValueError(f"the map needs {count:,} submaps, and a site holds about {area:,.0f} m²")
    points = _surfaces(pixels, faces, scale, _DEEPEST / resolution)
    del faces
    points = points[points[:, 1].argsort(kind="stable")]
    points[:, :2] *= resolution
    atlas.site = atlas.made + 1
    atlas.published.add(atlas.site)
    atlas.floor_area = floor * resolution * resolution
    _tile(atlas, map, points, np.pad(free, SIDE), served, cell)


def _tile(
    atlas: Atlas, map: OccupancyMap, points: Singles, free: Bytes, served: Bytes, cell: float
) -> None:
    origin, half, slots = pose_of(*np.array(map.origin, float).tolist()), SIDE // 2 * cell, {}
    atlas.graph.reserve(int(np.count_nonzero(served)))
    for row in np.flatnonzero(served.any(axis=1)).tolist():
        v = _PITCH * row + _PITCH // 2
        band = points[slice(*np.searchsorted(points[:, 1], [v * cell - half, v * cell + half]))]
        for column in np.flatnonzero(served[row]).tolist():
            u = _PITCH * column + _PITCH // 2
            near = band[np.abs(band[:, 0] - u * cell) < half]
            near[:, :2] -= u * cell, v * cell
            # A surface that faces away from all the ground that it serves cannot be seen.
            near = near[near[:, 0] * near[:, 2] + near[:, 1] * near[:, 3] < 2 * SPACING * cell]
            bits = np.packbits(free[v + SIDE // 2 :, u + SIDE // 2 :][:SIDE, :SIDE])
            pose = compose(origin, (u * cell, v * cell, 1.0, 0.0))
            slot = atlas.add(Submap(near, bits, cell, "", 0), atlas.site, pose, fixed=True)
            slots[row, column] = slot
            for dv, du in ((0, -1), (-1, -1), (-1, 0), (-1, 1)):
                if (other := slots.get((row + dv, column + du))) is not None:
                    atlas.link(slot, other, (du * _PITCH * cell, dv * _PITCH * cell, 1.0, 0.0))


@kernel
def _at(pixels: Pixels, column: int, row: int) -> int:
    inside = 0 <= row < pixels.shape[0] and 0 <= column < pixels.shape[1]
    return int(np.int64(pixels[row, column])) if inside else -1


@kernel
def _faces(pixels: Pixels, gap: int) -> tuple[Bytes, int, int]:
    """A bit for each way in which a wall's pixel faces free floor; and how many pixels are free,
    and how many faces there are.
    """
    faces, floor, count = np.zeros(pixels.shape, np.uint8), 0, 0
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            floor += pixels[row, column] == FREE
            if pixels[row, column] != OCCUPIED:
                continue
            for way, (du, dv) in enumerate(_WAYS):
                for step in range(1, gap + 1):
                    seen = _at(pixels, column + step * du, row + step * dv)
                    if seen == FREE:
                        faces[row, column] |= 1 << way
                        count += 1
                    if seen in (FREE, OCCUPIED):
                        break
    return faces, floor, count


@kernel
def _coarse(pixels: Pixels, scale: float) -> Bytes:
    """The cells, of `scale` pixels each way, that are mostly free and hold no wall."""
    free = np.zeros((int(pixels.shape[0] / scale) + 1, int(pixels.shape[1] / scale) + 1), np.uint8)
    for v in range(free.shape[0]):
        for u in range(free.shape[1]):
            balance = 0
            for row in range(int(v * scale), max(int((v + 1) * scale), int(v * scale) + 1)):
                for column in range(int(u * scale), max(int((u + 1) * scale), int(u * scale) + 1)):
                    seen = _at(pixels, column, row)
                    balance += 1 if seen == FREE else -(1 << 30) if seen == OCCUPIED else -1
            free[v, u] = balance > 0
    return free


@kernel
def _surfaces(pixels: Pixels, faces: Bytes, scale: float, deepest: float) -> Singles:
    """Oriented points in pixels, one for each way that a cell's walls face."""
    rows, columns = int(pixels.shape[0] / scale) + 1, int(pixels.shape[1] / scale) + 1
    taken, points, count = np.zeros((rows, columns), np.uint8), np.empty((1024, COLUMNS)), 0
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            v, u = int(row / scale), int(column / scale)
            for way in range(4 if faces[row, column] else 0):
                if not (faces[row, column] & ~taken[v, u]) >> way & 1:
                    continue
                x, y, nx, ny = _surface(pixels, faces, column, row, way, scale, deepest)
                facing = nx * _WAYS[way][0] + ny * _WAYS[way][1]
                if facing > 0.7 or not (nx or ny):
                    taken[v, u] |= 1 << way if facing else 15
                    if count == len(points):
                        points = np.concatenate((points, points))
                    points[count, 0], points[count, 1], points[count, HITS] = x, y, STEADY
                    points[count, 2], points[count, 3] = nx, ny
                    count += 1
    return points[:count].astype(np.float32)


@kernel
def _surface(
    pixels: Pixels, faces: Bytes, column: int, row: int, way: int, scale: float, deepest: float
) -> tuple[float, float, float, float]:
    """The oriented point at one face of a pixel, from the like faces round it."""
    reach, (du, dv) = max(int(1.3 * scale), 2), _WAYS[way]
    count = sx = sy = xx = xy = yy = 0.0
    walls = wx = wy = 0.0
    alone = True
    for dy in range(-2 * reach, 2 * reach + 1):
        for dx in range(-2 * reach, 2 * reach + 1):
            if _at(pixels, column + dx, row + dy) != OCCUPIED:
                continue
            walls, wx, wy = walls + 1, wx + dx, wy + dy
            if max(abs(dx), abs(dy)) > reach:
                alone = False
            elif (
                faces[row + dy, column + dx] >> way & 1
                and abs(dx * du + dy * dv) <= abs(dx * dv + dy * du) + 1
            ):
                count, sx, sy = count + 1, sx + dx, sy + dy
                xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
    if alone:
        return column + 0.5 + wx / walls, row + 0.5 + wy / walls, 0.0, 0.0
    nx, ny = least_axis(xx - sx * sx / count, xy - sx * sy / count, yy - sy * sy / count)
    if count < 2:
        nx, ny = 1.0 * du, 1.0 * dv
    elif nx * du + ny * dv < 0:
        nx, ny = -nx, -ny
    thickness = 1
    while (
        thickness < 2 * deepest
        and _at(pixels, column - thickness * du, row - thickness * dv) == OCCUPIED
    ):
        thickness += 1
    across = (sx * nx + sy * ny) / count - (thickness - 1) / 2
    return column + 0.5 + across * nx, row + 0.5 + across * ny, nx, ny
