"""From a site's tables to its parts."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

from stream_gp._base.table import Table
from stream_gp._site.changes import Record
from stream_gp._site.map.graph import Node
from stream_gp._site.map.submap import Submap
from stream_gp._site.state import SiteState
from stream_gp._site.stored.robots import store_track
from stream_gp._storage.schemas import plain, sites

HEAD = "site-head"

_EMPTY_SITE = 300_000  # bytes
_SPARE = 1.25  # arrays keep room to grow
_PACKING = 4  # times that an entry is larger in memory than in a snapshot


def held_bytes(state: SiteState) -> int:
    return _EMPTY_SITE + int(_SPARE * sum(table.nbytes for table in state.tables))


def unsaved_bytes(state: SiteState) -> int:
    return sum(table.unsaved_bytes for table in state.tables) // _PACKING


def all_parts(state: SiteState) -> dict[str, bytes]:
    parts = {HEAD: head(state)}
    for kind, (table, dump) in _kinds(state).items():
        parts |= {part_name(kind, key): dump(key, value) for key, value in table.items()}
    return parts


def changed_parts(state: SiteState) -> dict[str, bytes | None]:
    parts: dict[str, bytes | None] = {}
    for kind, (table, dump) in _kinds(state).items():
        for key in table.take_changes():
            parts[part_name(kind, key)] = dump(key, table[key]) if key in table else None
    if (now := head(state)) != state.stored_head:
        parts[HEAD] = state.stored_head = now
    return parts


def part_name(kind: str, key: int | str) -> str:
    if isinstance(key, str):  # a robot's name may hold any text, which a part's name may not
        key = int.from_bytes(hashlib.sha256(key.encode(errors="surrogatepass")).digest()[:10])
    return f"site-{kind}-{key}"


def head(state: SiteState) -> bytes:
    tracker, atlas, landmarks = state.tracker, state.tracker.atlas, state.tracker.landmarks
    plain(state.labels.values())
    extents = landmarks.learner.extents
    return sites.HEAD.dump(
        sites.Head(
            scans=tracker.scans,
            submaps_made=atlas.made,
            site=atlas.site,
            published=sorted(atlas.published),
            floor_area=atlas.floor_area,
            clutter=atlas.clutter,
            robots=list(tracker.tracks),
            landmarks=list(state.labels.items()),
            landmarks_named=state.named,
            extents=[(n, e.size, e.doubt, e.labels, e.parked) for n, e in extents.items()],
            usual_size=landmarks.learner.usual_size,
            labels=landmarks.labels,
            negatives=landmarks.negatives,
            changes=state.changes.count,
            searched=tracker.budget.spent,
        )
    )


def _kinds(state: SiteState) -> dict[str, tuple[Table[Any, Any], Callable[[Any, Any], bytes]]]:
    atlas, landmarks = state.tracker.atlas, state.tracker.landmarks
    return {
        "map": (atlas.submaps, lambda slot, submap: _submap(atlas.number(slot), submap)),
        "links": (atlas.graph.nodes, lambda _, node: _node(node)),
        "forwards": (atlas.forwards, lambda _, page: sites.FORWARDS.dump(sites.Rows(page))),
        "marks": (landmarks.marks.held, lambda _, marks: sites.MARKS.dump(sites.Rows(marks))),
        "outline": (landmarks.drawn.held, lambda _, d: sites.DRAWING.dump(sites.Drawing(*d))),
        "chart": (state.charts, lambda _, chart: sites.CHART.dump(sites.Chart(*astuple(chart)))),
        "alarm": (state.changes.kept, lambda _, record: _change(record)),
        "robot": (state.tracker.tracks, lambda _, track: sites.ROBOT.dump(store_track(track))),
    }


def _submap(number: int, submap: Submap) -> bytes:
    free = zlib.compress(submap.free.tobytes(), 1)
    return sites.SUBMAP.dump(sites.Submap(number, submap.packed, free, submap.cell, *submap.source))


def _node(node: Node) -> bytes:
    links = [(end, pose, cost) for end, (pose, cost) in sorted(node.links.items())]
    return sites.NODE.dump(sites.Node(node.part, node.pose, node.fixed, links))


def _change(record: Record) -> bytes:
    return sites.CHANGE.dump(sites.Change(*astuple(record)))
