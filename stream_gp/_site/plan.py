"""A site drawn in its own frame: its walls, its occupancy map, and its landmarks' outlines."""

import math
from typing import Any, cast

import contourpy
import numpy as np
from scipy.spatial import KDTree

from stream_gp._base.compiled import Floats, Singles
from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap, Outline, Polygons
from stream_gp._site import answers
from stream_gp._site.landmarks.marks import NAME
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.chart import paint
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.matching import moved
from stream_gp._site.odometry.poses import pose_of
from stream_gp._site.state import SiteState
from stream_gp._site.track import Track
from stream_gp._site.tracker import Tracker
from stream_gp._site.types import Points, RobotMark

_PATCH = 4  # cells of wall that one submap draws
_PIXELS = 4  # across a cell, unless the map would then be wider than this many:
_WIDEST = 8000
_SQUARES, _MOST_SQUARES = 5, 80  # that an outline is traced on: across its size, and in all


def robot_mark(tracker: Tracker, track: Track, landmark: Any) -> RobotMark:
    status, scan = answers.status(tracker, track), track.trajectory.scan
    scan = moved(scan, pose_of(*status.pose)) if status.pose else scan[:0]
    return RobotMark(track.name, *status, landmark, scan[:, :2].astype(float))


def covers(atlas: Atlas, x: float, y: float) -> bool:
    slots = atlas.graph.members(atlas.site) if atlas.site else []
    gaps = np.abs(atlas.graph.poses[slots, :2] - (x, y)).max(axis=1, initial=0)
    return bool((gaps < SIDE / 2 * atlas.cells[slots]).any())


def walls(atlas: Atlas) -> Points:
    """A submap keeps one point a cell. Two more along its wall close the gaps."""
    points, cell = _surfaces(atlas)
    return _strokes(points, np.array([0, -cell / 3, cell / 3]), np.zeros(1))


def occupancy(state: SiteState) -> OccupancyMap:
    """What the fleet has seen, less the changes that were not accepted."""
    atlas = state.tracker.atlas
    points, cell = _surfaces(atlas)
    if not len(points):
        raise ValueError("the site has no map yet: no robot's scans have been tracked")
    low = np.floor(points[:, :2].min(axis=0).astype(float) - 4 * cell)
    size = points[:, :2].max(axis=0) + 4 * cell - low
    resolution = max(cell / _PIXELS, math.ceil(100 * size.max() / _WIDEST) / 100)
    cells = np.full((size[::-1] / resolution).astype(int), UNKNOWN, np.int8)

    def fill(spots: Points, value: int) -> None:
        u, v = ((spots - low) / resolution).astype(int).T
        inside = (u >= 0) & (u < cells.shape[1]) & (v >= 0) & (v < cells.shape[0])
        cells[v[inside], u[inside]] = value

    for slot in atlas.graph.members(atlas.site):
        fill(_floor(atlas, slot, resolution), FREE)
    along = np.arange(-0.7 * cell, 0.7 * cell, resolution / 2)
    for some in np.array_split(points, 1 + len(points) // 10_000):
        # Beams free no cell that is near a wall, but the floor does reach it.
        fill(_strokes(some, along, np.arange(0, 2 * cell, resolution / 2)), FREE)
    fill(_strokes(points, along, np.zeros(1)), OCCUPIED)
    drawn = OccupancyMap(cells, resolution, (float(low[0]), float(low[1]), 0.0))
    edits = []
    for record in state.changes.kept.values():
        come, gone = (points + record.at for points in record.evidence[2:])
        edits.append((come, gone) if record.status == "accepted" else (gone, come))
    return paint(drawn, edits, cell)


def outlines(tracker: Tracker, names: list[int], threshold: float) -> dict[int, Outline]:
    atlas, drawn, found = tracker.atlas, tracker.landmarks.drawn, {}
    marks = [np.empty((0, 3))]
    for slot, held in tracker.landmarks.marks.held.items():
        if atlas.part(slot) == atlas.site:
            x, y, cos, sin = atlas.graph.nodes[slot].pose
            marks.append(np.c_[held[:, :2] @ [[cos, sin], [-sin, cos]] + (x, y), held[:, NAME]])
    spots = np.concatenate(marks)
    for name in names:
        outline: Outline | None = None
        if name not in drawn.held or drawn.held[name].contested:
            outline = _traced(tracker, name, spots[spots[:, 2] == name, :2], threshold)
        if outline := outline or (drawn.outline(atlas, name) if name in drawn.held else None):
            found[name] = outline
    return found


def _traced(tracker: Tracker, name: int, marks: Floats, threshold: float) -> Polygons | None:
    """Ask the learner on a lattice. A few well spread marks answer for the spots near them."""
    atlas, landmarks = tracker.atlas, tracker.landmarks
    if not len(marks):
        return None
    size = max(landmarks.learner.extents[name].size, landmarks.learner.usual_size)
    low, high = marks.min(axis=0) - 2 * size, marks.max(axis=0) + 2 * size
    side = max(landmarks.learner.extents[name].size / _SQUARES, (high - low).max() / _MOST_SQUARES)
    xs, ys = (np.arange(start, end + side, side) for start, end in zip(low, high, strict=True))
    spots = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    anchors = marks[np.unique(np.round(marks / (0.7 * size)), axis=0, return_index=True)[1]]
    nearest = KDTree(anchors).query(spots, distance_upper_bound=1.9 * size)[1]
    chances = np.zeros(len(spots))
    for k, (x, y) in enumerate(anchors.tolist()):
        place = atlas.place_of((x, y, 1.0, 0.0))
        assert place
        nearby, own = landmarks.nearby(atlas, place), nearest == k
        chances[own] = landmarks.learner.chances(nearby, name, spots[own] - (x, y))
    tracer = contourpy.contour_generator(xs, ys, chances.reshape(len(ys), -1))
    corners, starts = cast(Any, tracer.filled(threshold, np.inf))
    parts = [
        [[(x, y) for x, y in ring[:-1].round(3).tolist()] for ring in np.split(own, at[1:-1])]
        for own, at in zip(corners, starts, strict=True)
    ]
    return Polygons(parts) if parts else None


def _surfaces(atlas: Atlas) -> tuple[Singles, float]:
    """The site's oriented points, and its usual cell. Of the submaps that saw one side of a patch
    of wall, the nearest draws it.
    """
    slots = atlas.graph.members(atlas.site) if atlas.site else []
    if not slots:
        return np.empty((0, 4), np.float32), 1.0
    cell, origins = float(np.median(atlas.cells[slots])), atlas.graph.poses[slots, :2]
    tree, found = KDTree(origins), []
    for slot in slots:
        points = moved(atlas.submaps[slot].points, atlas.graph.nodes[slot].pose)[:, :4]
        distance = np.hypot(*(points[:, :2] - atlas.graph.poses[slot, :2]).T)
        near = distance < tree.query(points[:, :2])[0] + 2 * atlas.submaps[slot].spacing
        found.append(np.c_[points, distance, np.full(len(points), slot)][near].astype(np.float32))
    rows = np.concatenate(found)
    rows = rows[rows[:, 4].argsort()]
    u, v = np.floor(rows[:, :2] / (_PATCH * cell)).astype(np.int64).T
    side = np.round(np.arctan2(rows[:, 3], rows[:, 2]) / (np.pi / 2)).astype(np.int64) % 4
    _, first, patch = np.unique(((u << 28) + v) * 4 + side, return_index=True, return_inverse=True)
    return rows[rows[:, 5] == rows[first[patch], 5], :4], cell


def _strokes(points: Singles, along: Floats, ahead: Floats) -> Points:
    """Spots at these distances along each point's wall, and in front of it."""
    at, normal = (points[:, k] + 1j * points[:, k + 1].astype(float) for k in (0, 2))
    spots = (at + np.add.outer(ahead, 1j * along).reshape(-1, 1) * normal).ravel()
    return np.column_stack([spots.real, spots.imag])


def _floor(atlas: Atlas, slot: int, resolution: float) -> Points:
    """Spots that cover a submap's free cells."""
    submap, (x, y, cos, sin) = atlas.submaps[slot], atlas.graph.nodes[slot].pose
    v, u = np.divmod(np.flatnonzero(np.unpackbits(submap.free)), SIDE)
    steps = np.linspace(0, 1, math.ceil(1.5 * submap.cell / resolution), endpoint=False)
    corners = u - SIDE / 2 + 1j * (v - SIDE / 2)
    spots = np.add.outer(corners[np.abs(corners) < SIDE / 3], np.add.outer(steps, 1j * steps))
    spots = spots.ravel() * submap.cell * complex(cos, sin) + complex(x, y)
    return np.column_stack([spots.real, spots.imag])
