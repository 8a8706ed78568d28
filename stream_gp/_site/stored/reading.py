"""From its parts to a site."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import msgspec
import numpy as np

from stream_gp._base.floor import Disc
from stream_gp._site.changes import Record
from stream_gp._site.landmarks.drawn import Drawing
from stream_gp._site.landmarks.learner import Extent
from stream_gp._site.landmarks.marks import BACKGROUND, NAME
from stream_gp._site.map.atlas import MAX_SUBMAPS, PAGE, Atlas
from stream_gp._site.map.chart import Chart
from stream_gp._site.map.graph import DEGREE, Node
from stream_gp._site.map.straightening import straighten
from stream_gp._site.map.submap import Source, Submap
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.scans import COLUMNS
from stream_gp._site.state import SiteState
from stream_gp._site.stored import writing
from stream_gp._site.stored.checks import cell, finite, inflated, rows
from stream_gp._site.stored.robots import restore_track
from stream_gp._storage.schemas import expect, frozen, shaped, sites

Names = Mapping[str, dict[int, str]]  # of the parts, by kind and number


def restore(parts: Mapping[str, bytes]) -> SiteState:
    state, names = SiteState(), defaultdict[str, dict[int, str]](dict)
    with sites.HEAD.checking():
        head = sites.HEAD.load(parts[writing.HEAD])
        for name in parts:
            if name.startswith("site-") and name != writing.HEAD:
                _, kind, digits = name.split("-")
                names[kind][int(digits)] = name
        state.tracker.scans, state.changes.count = head.scans, head.changes
        finite([head.searched])
        state.tracker.budget.spent = head.searched
        _restore_map(state.tracker.atlas, head, parts, names)
        _restore_landmarks(state, head, parts, names)
        for robot in head.robots:
            stored = sites.ROBOT.load(parts[writing.part_name("robot", robot)])
            expect({*stored.presence[:2]} <= {BACKGROUND, *state.labels}, "a robot's landmarks")
            expect(stored.heard_at <= head.scans, "a robot's latest scan")
            state.tracker.tracks[robot] = restore_track(robot, stored)
        for name in names["chart"].values():
            state.charts[0] = chart = Chart(*msgspec.structs.astuple(sites.CHART.load(parts[name])))
            expect(min(*chart.shape, chart.resolution) > 0, "the occupancy map's sizes")
        changes = {n: sites.CHANGE.load(parts[name]) for n, name in names["alarm"].items()}
        for number, change in changes.items():
            state.changes.kept[number] = _record(change, state)
        for table in state.tables:
            table.take_changes()
        state.stored_head = writing.head(state)
        if state.tracker.atlas.submaps and not head.site:
            _find_frame(state, changes)
    return state


def _restore_map(atlas: Atlas, head: sites.Head, parts: Mapping[str, bytes], names: Names) -> None:
    atlas.made, atlas.site, atlas.published = head.submaps_made, head.site, set(head.published)
    atlas.clutter, atlas.floor_area = finite([head.clutter, head.floor_area])
    graph = atlas.graph
    expect(all(0 <= slot < MAX_SUBMAPS for slot in names["map"]), "the submaps")
    graph.reserve(max(names["map"], default=-1) + 1)
    for slot, name in sorted(names["map"].items()):
        stored, links = sites.SUBMAP.load(parts[name]), names["links"].get(slot)
        node = sites.NODE.load(parts[links]) if links else sites.Node()
        expect(0 < stored.number <= atlas.made and stored.number not in graph.slots, "the submaps")
        expect(len(node.links) <= DEGREE and (node.part > 0) == (head.site > 0), "the links")
        finite([node.pose, *(pose for _, pose, _ in node.links)])
        ends = {end: (pose, cost) for end, pose, cost in node.links}
        graph.put(slot, Node(stored.number, node.part or -1, node.pose, node.fixed, ends))
        points, free = rows(stored.points, np.int16, COLUMNS), inflated(stored.free, SIDE**2 // 8)
        source = Source(stored.robot, stored.bag, finite(stored.blur))
        atlas.put(slot, Submap.unpacked(points, free, cell(stored.cell), source))
    for slot, own in graph.nodes.items():
        for end, (_, cost) in own.links.items():
            other = graph.nodes[end]
            expect(slot in other.links and other.part == own.part and 0 < cost < 1e9, "the links")
    expect(not head.site or atlas.published | {head.site} <= set(graph.sizes), "the parts")
    for number, name in names["forwards"].items():
        page = sites.FORWARDS.load(parts[name]).values
        atlas.forwards[number] = shaped(page, np.int32, (PAGE, 4), "the forwarding addresses")


def _restore_landmarks(
    state: SiteState, head: sites.Head, parts: Mapping[str, bytes], names: Names
) -> None:
    landmarks, learner = state.tracker.landmarks, state.tracker.landmarks.learner
    state.labels = {number: frozen(label) for number, label in head.landmarks}
    state.named, learner.usual_size = head.landmarks_named, head.usual_size
    landmarks.labels, landmarks.negatives = head.labels, head.negatives
    for number, size, *rest in head.extents:
        expect(number in state.labels and 0 < size < 1e6 > head.usual_size > 0, "the landmarks")
        learner.extents[number] = Extent(size, *rest)  # type: ignore[arg-type]
    for slot, name in names["marks"].items():
        marks = rows(sites.MARKS.load(parts[name]).values, np.float64, 4, math.inf)
        known = np.isin(marks[:, NAME], [BACKGROUND, *learner.extents]).all()
        expect(known and slot in state.tracker.atlas.submaps, "the marks")
        landmarks.marks.set(slot, marks)
    for number, name in names["outline"].items():
        drawing = Drawing(*msgspec.structs.astuple(sites.DRAWING.load(parts[name])))
        outline = drawing.outline
        whole = isinstance(outline, Disc) or (outline.parts and all(map(all, outline.parts)))
        expect(whole and number in state.labels, "the outlines")
        landmarks.drawn.set(number, drawing)


def _record(change: sites.Change, state: SiteState) -> Record:
    expect(change.landmark in (BACKGROUND, *state.labels), "the changes")
    for points in change.evidence:
        rows(points, np.float64, 2, math.inf)
    return Record(*msgspec.structs.astuple(change)[:-1])


def _find_frame(state: SiteState, changes: dict[int, sites.Change]) -> None:
    """Give frames to a site that was stored with links alone. Its largest part is the site."""
    atlas, graph = state.tracker.atlas, state.tracker.atlas.graph
    for number, first in sorted(graph.slots.items()):
        if graph.nodes[first].part < 0:
            walk = graph.walk(first, len(graph.parts))
            for row, slot in enumerate(walk.slots.tolist()):
                graph.put(slot, graph.nodes[slot]._replace(part=number, pose=walk.pose(row)))
            straighten(graph, number)
            atlas.published.add(number)
    atlas.site = max((size, -part, part) for part, size in graph.sizes.items())[2]
    founder = graph.slots[atlas.site]
    graph.put(founder, graph.nodes[founder]._replace(fixed=True))
    for name, track in list(state.tracker.tracks.items()):
        assert track.anchor
        track.anchor.submap = atlas.number(track.anchor.submap)
        state.tracker.tracks[name] = track
    for number, change in changes.items():
        place = atlas.resolve(change.submap, (*change.at, 1.0, 0.0))
        x, y, cos, sin = atlas.framed(*place) if place else (*change.at, 1.0, 0.0)
        evidence = tuple(
            np.c_[u * cos - v * sin, u * sin + v * cos] for u, v in (p.T for p in change.evidence)
        )
        state.changes.kept[number] = replace(
            state.changes.kept[number], at=(x, y), evidence=evidence
        )
