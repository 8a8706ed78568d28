"""The walls and the floor that a site's submaps show, put together in the site's frame."""

import math
from collections.abc import Callable

import numpy as np
from PIL import Image
from scipy.spatial import KDTree

from stream_gp._base.compiled import Floats, Ints, Singles
from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.submap import SPACING
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.poses import Pose, between
from stream_gp._site.types import Points

_PATCH = 4  # cells of wall that one submap draws
_PIXELS = 4  # across a cell, unless the map would then be wider than this many:
_WIDEST = 8000
_FLOOR = SIDE // 3  # cells round its origin within which a submap's free floor is drawn
_NEAR = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) < _FLOOR
_LATTICE = 500  # squares across the site at most, when distances to the submaps are looked up
_AT_ONCE = 100  # submaps; numpy leaves the interpreter to the worker only on large arrays


def usual_cell(atlas: Atlas) -> float:
    slots = atlas.site_slots()
    return float(np.median(atlas.cells[slots])) if len(slots) else 1.0


def dotted(atlas: Atlas) -> Points:
    """A submap keeps one point a cell. Two more along its wall close the gaps."""
    cell = usual_cell(atlas)
    return _strokes(_surfaces(atlas), np.array([0, -cell / 3, cell / 3]), np.zeros(1))


def occupancy(atlas: Atlas) -> OccupancyMap:
    points, cell = _surfaces(atlas), usual_cell(atlas)
    if not len(points):
        raise ValueError("the site has no map yet: no robot's scans have been tracked")
    low = np.floor(points[:, :2].min(axis=0).astype(float) - 4 * cell)
    size = points[:, :2].max(axis=0) + 4 * cell - low
    resolution = max(cell / _PIXELS, math.ceil(100 * size.max() / _WIDEST) / 100)
    columns, rows = (size / resolution).astype(int).tolist()
    corner, floor = (float(low[0]), float(low[1]), 1.0, 0.0), Image.new("1", (columns, rows))
    for slot in atlas.site_slots().tolist():
        _draw_floor(floor, corner, resolution, atlas, slot)
    cells = np.where(np.asarray(floor), np.int8(FREE), np.int8(UNKNOWN))

    along = np.arange(-0.7 * cell, 0.7 * cell, resolution / 2)
    # Beams free no cell that is near a wall, but the floor does reach it.
    for ahead, value in ((np.arange(0, 2 * cell, resolution / 2), FREE), (np.zeros(1), OCCUPIED)):
        for some in np.array_split(points, 1 + len(points) // 2000):
            u, v = ((_strokes(some, along, ahead) - low) / resolution).astype(int).T
            inside = (u >= 0) & (u < columns) & (v >= 0) & (v < rows)
            cells[v[inside], u[inside]] = value
    return OccupancyMap(cells, resolution, (*corner[:2], 0.0))


def _surfaces(atlas: Atlas) -> Singles:
    """The site's oriented points. Of the submaps that saw one side of a patch of wall, the nearest
    draws it.
    """
    if not len(slots := atlas.site_slots()):
        return np.empty((0, 4), np.float32)
    cell = usual_cell(atlas)
    to_nearest = _distance_to(atlas.graph.poses[slots, :2], SIDE * atlas.cells[slots].max(), cell)
    groups = np.array_split(slots, 1 + len(slots) // _AT_ONCE)
    rows = np.concatenate([_seen_best(_seen(atlas, some, to_nearest), cell) for some in groups])
    return _seen_best(rows, cell)[:, :4]


def _seen(atlas: Atlas, slots: Ints, to_nearest: Callable[[Floats, Floats], Floats]) -> Singles:
    """Rows of a point, its distance from its submap, and that submap's slot. A point that is seen
    only from afar, though another submap lies near it, has gone.
    """
    own = [atlas.submaps[slot].points for slot in slots.tolist()]
    slot = np.repeat(slots, [len(points) for points in own])
    (u, v, nu, nv), (x, y, cos, sin) = np.concatenate(own).T[:4], atlas.graph.poses.T[:, slot]
    x, y, distance = x + cos * u - sin * v, y + sin * u + cos * v, np.sqrt(u * u + v * v)
    near = distance < to_nearest(x, y) + 2 * SPACING * atlas.cells[slot]
    columns = x, y, cos * nu - sin * nv, sin * nu + cos * nv, distance, slot
    return np.stack([column[near] for column in columns], axis=1, dtype=np.float32)


def _seen_best(rows: Singles, cell: float) -> Singles:
    """Of each patch, the rows of the submap that is nearest to it."""
    rows = rows[rows[:, 4].argsort()]
    u, v = np.floor(rows[:, :2] / (_PATCH * cell)).astype(np.int64).T
    side = np.round(np.arctan2(rows[:, 3], rows[:, 2]) / (np.pi / 2)).astype(np.int64) % 4
    _, first, patch = np.unique(((u << 28) + v) * 4 + side, return_index=True, return_inverse=True)
    best: Singles = rows[rows[:, 5] == rows[first[patch], 5]]
    return best


def _distance_to(origins: Floats, reach: float, cell: float) -> Callable[[Floats, Floats], Floats]:
    """About how far a spot within `reach` is from the nearest origin. A tree would be asked for
    each of millions of points, so it is asked on a lattice.
    """
    low, high = origins.min(axis=0) - reach, origins.max(axis=0) + reach
    side = max(_PATCH * cell, (high - low).max() / _LATTICE)
    axes = (np.arange(start, end, side) + side / 2 for start, end in zip(low, high, strict=True))
    table = KDTree(origins).query(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))[0]
    return lambda x, y: table[((x - low[0]) / side).astype(int), ((y - low[1]) / side).astype(int)]


def _draw_floor(
    image: Image.Image, corner: Pose, resolution: float, atlas: Atlas, slot: int
) -> None:
    """Warp a submap's free cells into the image, whose first pixel lies at `corner`."""
    submap, pose = atlas.submaps[slot], atlas.graph.nodes[slot].pose
    free = np.unpackbits(submap.free).reshape(SIDE, SIDE).view(bool)
    half = math.ceil(_FLOOR * submap.cell / resolution) + _PIXELS
    u, v = (int((pose[axis] - corner[axis]) / resolution) - half for axis in (0, 1))
    x, y, cos, sin = between(
        pose, (corner[0] + u * resolution, corner[1] + v * resolution, 1.0, 0.0)
    )
    x, y, scale = x / submap.cell + SIDE / 2, y / submap.cell + SIDE / 2, resolution / submap.cell
    warp = scale * cos, -scale * sin, x, scale * sin, scale * cos, y
    near = Image.fromarray(free & _NEAR)
    image.paste(255, (u, v), near.transform((2 * half, 2 * half), Image.Transform.AFFINE, warp))


def _strokes(points: Singles, along: Floats, ahead: Floats) -> Points:
    """Spots at these distances along each point's wall, and in front of it."""
    at, normal = (points[:, k] + 1j * points[:, k + 1].astype(float) for k in (0, 2))
    spots = (at + np.add.outer(ahead, 1j * along).reshape(-1, 1) * normal).ravel()
    return np.column_stack([spots.real, spots.imag])
