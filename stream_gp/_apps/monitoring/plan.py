"""What changes slowly on a tracked site's floor, cut down to what the page and the plot draw."""

from typing import NamedTuple

import msgspec
import numpy as np

from stream_gp._apps.monitoring.backdrop import Backdrop, backdrop_of
from stream_gp._apps.monitoring.labels import display
from stream_gp._apps.monitoring.plane import Plane, bounds, listed
from stream_gp._base.events import Label, Points
from stream_gp._base.floor import Disc, Outline, Ring
from stream_gp._site.plan.floor_plan import FloorPlan

_WALL_POINTS = 40_000
_FINEST_CELL = 0.05  # metres
_DECIMALS = 2


class Region(msgspec.Struct, omit_defaults=True):
    """A landmark's outline, which is either a disc or polygons."""

    label: str
    name: Label  # as an edit must give it
    drawn: bool  # or else learned from labels
    centre: tuple[float, float]  # inside it, whatever its shape
    bounds: Plane
    disc: tuple[float, float, float] | None = None
    parts: list[list[Ring]] | None = None


class Plan(NamedTuple):
    bounds: Plane
    walls: Plane
    landmarks: list[Region]
    backdrop: Backdrop | None


def plan(floor: FloorPlan) -> Plan:
    walls, drawn, beneath = floor.walls(), floor.drawn(), backdrop_of(floor)
    regions = [
        _region(name, outline, name in drawn)
        for name, outline in floor.outlines().items()
        if isinstance(outline, Disc) or outline.parts
    ]
    layers = [walls, *(np.array(region.bounds) for region in regions)]
    return Plan(
        listed(bounds([*layers, beneath.corners()] if beneath else layers, margin=0.02)),
        listed(_thinned(walls).round(_DECIMALS), _WALL_POINTS + 1),
        regions,
        beneath,
    )


def _thinned(walls: Points) -> Points:
    """One point for each cell of the finest grid that leaves few enough."""
    cell = _FINEST_CELL
    while len(walls) > _WALL_POINTS:
        x, y = np.floor(walls / cell).astype(np.int64).T
        walls = walls[np.unique((x << 32) + y, return_index=True)[1]]
        cell *= 1.5
    return walls


def _region(name: Label, outline: Outline, drawn: bool) -> Region:
    if isinstance(outline, Disc):
        x, y, radius = outline.x, outline.y, outline.radius
        box = [(x - radius, y - radius), (x + radius, y + radius)]
        return Region(display(name), name, drawn, (x, y), box, disc=(x, y, radius))
    largest = max(outline.parts, key=lambda rings: np.ptp(rings[0], axis=0).prod())
    box = listed(bounds([np.array(rings[0]) for rings in outline.parts], margin=0))
    return Region(display(name), name, drawn, _inside(largest), box, parts=outline.parts)


def _inside(rings: list[Ring]) -> tuple[float, float]:
    """The middle of the longest stretch that the polygon covers at half its height."""
    starts = np.concatenate(rings)
    ends = np.concatenate([np.roll(ring, 1, axis=0) for ring in rings])
    y = float(starts[:, 1].min() + starts[:, 1].max()) / 2
    crossing = (starts[:, 1] > y) != (ends[:, 1] > y)
    if not crossing.any():
        return float(starts[:, 0].mean()), y
    (x0, y0), (x1, y1) = starts[crossing].T, ends[crossing].T
    stretches = np.sort(x0 + (x1 - x0) * (y - y0) / (y1 - y0)).reshape(-1, 2)
    return float(stretches[np.diff(stretches).argmax()].mean()), y
