"""From an occupancy map to fixed submaps on a lattice."""

import math

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Ints, Singles, kernel, lean_kernel
from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap
from stream_gp._site.map.atlas import MAX_SUBMAPS, Atlas
from stream_gp._site.map.submap import SPACING, STEADY, Source, Submap
from stream_gp._site.odometry.grid import SIDE, Bytes, cell_for
from stream_gp._site.odometry.poses import compose, pose_of
from stream_gp._site.odometry.scans import COLUMNS, HITS, least_axis

Pixels = NDArray[np.int8]

_PITCH = 20  # cells between the lattice's submaps, so that no spot is a spacing from them all
_GAP = 0.2  # metres of unknown that may lie between a wall and the floor that it faces
_FAT, _FAT_CELL = 0.3, 0.25  # metres: walls this thick blur the surfaces, so cells are this large
_DEEPEST = 0.1  # metres inside a fat wall at which its surface is taken to lie, at most
_SOLID = 0.8  # metres: no mapper blurs a wall so far, so these were filled in up to their surfaces
_WAYS = (1, 0), (0, 1), (-1, 0), (0, -1)


def import_map(atlas: Atlas, map: OccupancyMap) -> None:
    pixels, resolution = np.ascontiguousarray(map.cells, np.int8), float(map.resolution)
    fat, solid = int(_FAT / resolution) + 1, max(math.ceil(_SOLID / resolution), 3)
    faces, floor, depths = _faces(pixels, int(_GAP / resolution) + 1, solid)
    if not (walls := int(depths.sum())):
        raise ValueError(
            "the map has no walls beside free floor: check `negate` and the thresholds"
        )
    cell = cell_for(math.pi * floor / walls * resolution)  # the mean free path across the floor
    is_solid = 2 * int(depths[solid]) > walls
    is_fat = 2 * int(depths[fat:].sum()) > walls and not is_solid
    cell, source = max(cell, _FAT_CELL * is_fat), Source("", 0, 1.0 if is_fat else 0.5)
    scale = cell / resolution
    if max(pixels.shape) / scale > _PITCH * 512:
        raise ValueError(f"the map is over {_PITCH * 512 * cell:,.0f} m across: check `resolution`")
    free = _coarse(pixels, scale)
    blocks = np.pad(free, [(0, -size % _PITCH) for size in free.shape])
    served = blocks.reshape(len(blocks) // _PITCH, _PITCH, -1, _PITCH).max(axis=(1, 3))
    if (count := np.count_nonzero(served)) > MAX_SUBMAPS:
        area = MAX_SUBMAPS * (_PITCH * cell) ** 2
        raise ValueError(f"the map needs {count:,} submaps, and a site holds about {area:,.0f} m²")
    points = _surfaces(pixels, faces, scale, 0.0 if is_solid else _DEEPEST / resolution)
    del faces
    points = points[points[:, 1].argsort(kind="stable")]
    points[:, :2] *= resolution
    atlas.site = atlas.made + 1
    atlas.published.add(atlas.site)
    atlas.floor_area = floor * resolution * resolution
    _tile(atlas, map, points, np.pad(free, SIDE), served, cell, source)


def _tile(
    atlas: Atlas,
    map: OccupancyMap,
    points: Singles,
    free: Bytes,
    served: Bytes,
    cell: float,
    source: Source,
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
            slot = atlas.add(Submap(near, bits, cell, source), atlas.site, pose, fixed=True)
            slots[row, column] = slot
            for dv, du in ((0, -1), (-1, -1), (-1, 0), (-1, 1)):
                if (other := slots.get((row + dv, column + du))) is not None:
                    atlas.link(slot, other, (du * _PITCH * cell, dv * _PITCH * cell, 1.0, 0.0))


@lean_kernel
def _at(pixels: Pixels, column: int, row: int) -> int:
    inside = 0 <= row < pixels.shape[0] and 0 <= column < pixels.shape[1]
    return int(np.int64(pixels[row, column])) if inside else -1


@kernel
def _faces(pixels: Pixels, gap: int, most: int) -> tuple[Bytes, int, Ints]:
    """A bit for each way in which a wall's pixel faces free floor. Then how many pixels are free,
    and how many faces have each depth of wall behind them, up to `most`.
    """
    faces, floor, depths = np.zeros(pixels.shape, np.uint8), 0, np.zeros(most + 1, np.int64)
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
                        depths[_thickness(pixels, column, row, way, most)] += 1
                    if seen in (FREE, OCCUPIED):
                        break
    return faces, floor, depths


@lean_kernel
def _thickness(pixels: Pixels, column: int, row: int, way: int, most: int) -> int:
    du, dv = _WAYS[way]
    for depth in range(1, most):
        if _at(pixels, column - depth * du, row - depth * dv) != OCCUPIED:
            return depth
    return most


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
                found, x, y, nx, ny = _wall(pixels, faces, column, row, way, scale, deepest)
                if not found:
                    found, x, y = _post(pixels, column, row, int(scale / 2) + 1)
                    nx = ny = 0.0
                if found:
                    for other, (du, dv) in enumerate(_WAYS):  # a diagonal wall faces two ways
                        taken[v, u] |= (nx * du + ny * dv > 0.55 or not (nx or ny)) << other
                    if count == len(points):
                        points = np.concatenate((points, points))
                    points[count, 0], points[count, 1] = column + 0.5 + x, row + 0.5 + y
                    points[count, 2], points[count, 3], points[count, HITS] = nx, ny, STEADY
                    count += 1
    return points[:count].astype(np.float32)


@lean_kernel
def _wall(
    pixels: Pixels, faces: Bytes, column: int, row: int, way: int, scale: float, deepest: float
) -> tuple[bool, float, float, float, float]:
    """Whether a pixel's face is part of a stretch of wall, and not the side of a bump in one; and
    the surface's offset from the pixel, and its normal.
    """
    reach, (du, dv) = max(int(1.3 * scale), 2), _WAYS[way]
    count = sx = sy = xx = xy = yy = depth = 0.0
    for side in (-1, 1):
        ahead = 0
        for along in range(int(side < 0), reach + 1):
            for step in (0, 1, -1, 2):  # the face goes on in the next row, or else it has ended
                dx = (ahead + step) * du - side * along * dv
                dy = (ahead + step) * dv + side * along * du
                is_wall = _at(pixels, column + dx, row + dy) == OCCUPIED
                if step == 2 or (is_wall and faces[row + dy, column + dx] >> way & 1):
                    break
            if step == 2:
                break
            ahead += step
            count, sx, sy = count + 1, sx + dx, sy + dy
            xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            depth += _thickness(pixels, column + dx, row + dy, way, int(2 * deepest) + 1) - 1
    nx, ny = least_axis(xx - sx * sx / count, xy - sx * sy / count, yy - sy * sy / count)
    facing = nx * du + ny * dv
    nx, ny = (nx, ny) if facing > 0 else (-nx, -ny)
    across = (sx * nx + sy * ny - abs(facing) * depth / 2) / count
    return count >= max(0.75 * scale, 2) and abs(facing) > 0.7, across * nx, across * ny, nx, ny


@lean_kernel
def _post(pixels: Pixels, column: int, row: int, radius: int) -> tuple[bool, float, float]:
    """Whether a pixel is part of a small thing that stands alone, and that thing's offset."""
    count = sx = sy = 0.0
    for dy in range(-radius - 1, radius + 2):
        for dx in range(-radius - 1, radius + 2):
            if _at(pixels, column + dx, row + dy) == OCCUPIED:
                if max(abs(dx), abs(dy)) > radius:
                    return False, 0.0, 0.0
                count, sx, sy = count + 1, sx + dx, sy + dy
    return True, sx / count, sy / count
