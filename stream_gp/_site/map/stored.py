"""The tracker's objects to their stored forms, and back. Kernels check no index, so this does."""

import zlib
from dataclasses import astuple
from typing import Any

import numpy as np

from stream_gp._base.compiled import Floats, Mask, Singles
from stream_gp._site.localisation.tracker import Pass, Track
from stream_gp._site.map.graph import COST, DEGREE, Graph
from stream_gp._site.map.submap import Submap
from stream_gp._site.odometry.grid import SIDE, Bytes
from stream_gp._site.odometry.local_map import LocalMap
from stream_gp._site.odometry.mapping import MAX_POINTS
from stream_gp._site.odometry.odometry import Habits, Odometer
from stream_gp._storage.schemas import expect, shaped, sites

_FARTHEST = 1e12  # no stored number is larger


def table(values: Floats, used: Mask) -> sites.Table | None:
    return sites.Table(np.flatnonzero(used).tolist(), values[used]) if used.any() else None


def fill(values: Floats, stored: sites.Table) -> None:
    shape = len(stored.rows), values.shape[1]
    values[stored.rows] = _finite(shaped(stored.values, values.dtype, shape, "the rows"))


def store_submap(submap: Submap, number: int) -> sites.Submap:
    free = zlib.compress(submap.packed.tobytes(), 1)
    return sites.Submap(
        number, submap.points, submap.firm, free, submap.cell, submap.robot, submap.bag
    )


def restore_submap(stored: sites.Submap) -> Submap:
    free = np.unpackbits(_inflate(stored.free, SIDE * SIDE // 8))
    points, cell = _points(stored.points), _cell(stored.cell)
    expect(0 <= stored.firm <= len(points), "the points")
    return Submap.of(points, stored.firm, free, cell, stored.robot, stored.bag)


def store_links(graph: Graph, slot: int) -> sites.Table | None:
    return table(np.column_stack([graph.ends[slot], graph.links[slot]]), graph.ends[slot] >= 0)


def restore_links(graph: Graph, slot: int, stored: sites.Table) -> None:
    values = np.full((DEGREE, 7), -1.0)
    fill(values, stored)
    graph.ends[slot], graph.links[slot] = values[:, 0], values[:, 1:]
    expect((graph.links[slot, stored.rows, COST] > 0).all(), "the links' costs")


def store_track(track: Track, presence: tuple[int, int, int]) -> sites.Robot:
    odometer, local = track.odometer, track.odometer.local
    return sites.Robot(
        points=local.points,
        counts=local.counts,
        free=zlib.compress(local.free.tobytes(), 1),
        cell=local.cell,
        pose=odometer.pose,
        motion=odometer.motion,
        wheels=odometer.wheels,
        coasting=odometer.coasting,
        habits=astuple(odometer.usual),
        typical_range=track.typical_range,
        kept_at=track.kept_at,
        idle=track.idle,
        kept=track.kept,
        recent=track.recent,
        length=track.length,
        matched=track.matched,
        contradicted=track.contradicted,
        presence=presence,
    )


def restore_track(stored: sites.Robot) -> Track:
    points, free = _points(stored.points), _inflate(stored.free, SIDE * SIDE)
    counts = shaped(stored.counts, np.uint8, (len(points), 2), "a robot's counts")
    _finite([*stored.pose, *stored.motion, *stored.kept_at, *(stored.wheels or ())])
    _finite([*stored.habits, stored.typical_range])
    odometer = Odometer(
        local=LocalMap(_cell(stored.cell), points, counts, free),
        pose=stored.pose,
        motion=stored.motion,
        wheels=stored.wheels,
        usual=Habits(*stored.habits),
        coasting=stored.coasting,
    )
    return Track(
        odometer=odometer,
        typical_range=stored.typical_range,
        kept_at=stored.kept_at,
        idle=stored.idle,
        kept=stored.kept,
        recent=stored.recent,
        length=stored.length,
        matched=stored.matched and Pass(*stored.matched),
        contradicted=stored.contradicted,
    )


def _points(stored: Any) -> Singles:
    points: Singles = shaped(stored, np.float32, (min(len(stored), MAX_POINTS), 4), "the points")
    _finite(points)
    return points


def _cell(cell: float) -> float:
    expect(0.01 < cell < 100, "the cells")
    return cell


def _finite(values: Any) -> Any:
    expect((np.abs(values) < _FARTHEST).all(), "the numbers")
    return values


def _inflate(data: bytes, size: int) -> Bytes:
    try:
        raw = zlib.decompressobj().decompress(data, size + 1)
    except zlib.error as error:
        raise ValueError(f"a grid cannot be inflated: {error}") from None
    expect(len(raw) == size, "the grid's cells")
    return np.frombuffer(raw, np.uint8).copy()
