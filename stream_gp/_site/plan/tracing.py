"""The outlines of landmarks. A learned one is traced where the learner's vote crosses over."""

from collections.abc import Iterable
from typing import Any, cast

import contourpy
import numpy as np
from scipy.spatial import KDTree

from stream_gp._base.compiled import Floats
from stream_gp._base.floor import Outline, Polygons
from stream_gp._site.landmarks.landmarks import Landmarks
from stream_gp._site.landmarks.marks import NAME
from stream_gp._site.map.atlas import Atlas

_SQUARES, _MOST_SQUARES = 5, 80  # that an outline is traced on: across its size, and in all


def outlines(
    atlas: Atlas, landmarks: Landmarks, names: Iterable[int], threshold: float
) -> dict[int, Outline]:
    drawn, marks, found = landmarks.drawn, [np.empty((0, 3))], {}
    for slot, held in landmarks.marks.held.items():
        if atlas.part(slot) == atlas.site:
            x, y, cos, sin = atlas.graph.nodes[slot].pose
            marks.append(np.c_[held[:, :2] @ [[cos, sin], [-sin, cos]] + (x, y), held[:, NAME]])
    spots = np.concatenate(marks)
    for name in names:
        outline: Outline | None = None
        if name not in drawn.held or drawn.held[name].contested:
            outline = _traced(atlas, landmarks, name, spots[spots[:, 2] == name, :2], threshold)
        if outline := outline or (drawn.outline(atlas, name) if name in drawn.held else None):
            found[name] = outline
    return found


def _traced(
    atlas: Atlas, landmarks: Landmarks, name: int, marks: Floats, threshold: float
) -> Polygons | None:
    """Ask the learner on a lattice. A few well spread marks answer for the spots near them."""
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
