"""A site as named parts: `site-head`, and `site-<kind>-<number>` for the rest."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple

import numpy as np

from stream_gp._site.landmarks.alarms import KEPT, Alarm
from stream_gp._site.landmarks.landmarks import Extent
from stream_gp._site.landmarks.marks import BACKGROUND, NAME, STAMP
from stream_gp._site.landmarks.presence import Presence
from stream_gp._site.map import stored
from stream_gp._site.map.atlas import MAX_SUBMAPS, PAGE
from stream_gp._site.map.differences import Difference
from stream_gp._site.map.graph import TRIAL
from stream_gp._site.state import SiteState, Visitor
from stream_gp._storage.schemas import expect, frozen, plain, shaped, sites

_HEAD = "site-head"

# Bytes in memory, beside the submaps' own points, and in a snapshot.
_SITE, _SLOT, _ROBOT, _PAGE, _ALARM = 600_000, 5_500, 90_000, 5_300, 40_000
_STORED_SUBMAP, _STORED_TABLE, _STORED_ROBOT = 9_000, 600, 12_000

Parts = Iterator[tuple[str, bytes | None]]


def held_bytes(state: SiteState) -> int:
    atlas = state.tracker.atlas
    held = _SITE + atlas.nbytes + _SLOT * len(atlas.submaps) + _PAGE * len(atlas.forwards)
    return held + _ROBOT * len(state.visitors) + _ALARM * len(state.alarms.kept)


def unsaved_bytes(state: SiteState) -> int:
    atlas = state.tracker.atlas
    tables = len(atlas.graph.changed) + len(state.landmarks.changed) + 8 * len(atlas.changed_pages)
    large = _STORED_SUBMAP * len(atlas.changed) + _STORED_ROBOT * len(state.changed_robots)
    return large + _STORED_TABLE * (tables + 1) + _ALARM * len(state.alarms.changed)


def all_parts(state: SiteState) -> dict[str, bytes]:
    atlas, alarms = state.tracker.atlas, [alarm.number for alarm in state.alarms.kept]
    slots = atlas.submaps
    parts = _parts(state, slots, slots, slots, atlas.forwards, state.visitors, alarms)
    return {name: data for name, data in parts if data is not None}


def changed_parts(state: SiteState) -> dict[str, bytes | None]:
    changed = _changed(state)
    if not any(changed) and state.stored_head == _head(state):
        return {}
    parts = dict(_parts(state, *changed))
    _saved(state)
    return parts


def restore(parts: Mapping[str, bytes]) -> SiteState:
    state, numbered = SiteState(), dict[str, dict[int, str]]()
    with sites.HEAD.checking():
        head = sites.HEAD.load(parts[_HEAD])
        for name in parts:
            if name.startswith("site-") and name != _HEAD:
                _, kind, number = name.split("-")
                numbered.setdefault(kind, {})[int(number)] = name
        _restore_map(state, head, parts, numbered)
        _restore_landmarks(state, head, parts, numbered)
        for robot in head.robots:
            record = sites.ROBOT.load(parts[_robot_part(robot)])
            expect(
                record.recent and set(record.recent) <= set(numbered["map"]), "a robot's submaps"
            )
            expect({*record.presence[:2]} <= {BACKGROUND, *state.labels}, "a robot's landmarks")
            state.tracker.tracks[robot] = stored.restore_track(record)
            state.visitors[robot] = Visitor(Presence(*record.presence))
    _saved(state)
    return state


def _changed(state: SiteState) -> tuple[set[int], set[int], set[int], set[int], set[str], set[int]]:
    atlas = state.tracker.atlas
    return (
        atlas.changed,
        atlas.graph.changed,
        state.landmarks.changed,
        atlas.changed_pages,
        state.changed_robots,
        state.alarms.changed,
    )


def _saved(state: SiteState) -> None:
    for changed in _changed(state):
        changed.clear()
    state.stored_head = _head(state)


def _parts(
    state: SiteState,
    submaps: Iterable[int],
    links: Iterable[int],
    marks: Iterable[int],
    pages: Iterable[int],
    robots: Iterable[str],
    alarms: Iterable[int],
) -> Parts:
    atlas, kept = state.tracker.atlas, {alarm.number: alarm for alarm in state.alarms.kept}
    yield _HEAD, _head(state)
    for slot in sorted(submaps):
        data = None
        if submap := atlas.submaps.get(slot):
            data = sites.SUBMAP.dump(stored.store_submap(submap, atlas.number(slot)))
        yield f"site-map-{slot}", data
    for slot in sorted(links):
        yield f"site-links-{slot}", _table(stored.store_links(atlas.graph, slot))
    for slot in sorted(marks):
        held = state.landmarks.marks[slot]
        yield f"site-marks-{slot}", _table(stored.table(held, held[:, STAMP] > 0))
    for number in sorted(pages):
        page = atlas.forwards.get(number, np.zeros((0, 5)))
        yield f"site-forwards-{number}", _table(stored.table(page, page[:, 0] > 0))
    for robot in sorted(robots):
        data = None
        if visitor := state.visitors.get(robot):
            track = state.tracker.tracks[robot]
            data = sites.ROBOT.dump(stored.store_track(track, astuple(visitor.presence)))
        yield _robot_part(robot), data
    for number in sorted(number for number in alarms if number > 0):
        yield f"site-alarm-{number}", _alarm(kept[number]) if number in kept else None


def _table(table: sites.Table | None) -> bytes | None:
    return sites.TABLE.dump(table) if table else None


def _robot_part(robot: str) -> str:
    """A robot's name may hold any text, which a part's name may not."""
    digest = hashlib.sha256(robot.encode(errors="surrogatepass")).digest()
    return f"site-robot-{int.from_bytes(digest[:10])}"


def _alarm(alarm: Alarm) -> bytes:
    where = alarm.bag, alarm.name, alarm.robot, alarm.submap, alarm.centre
    return sites.ALARM.dump(sites.Alarm(*where, alarm.evidence, alarm.quiet))


def _head(state: SiteState) -> bytes:
    atlas, landmarks = state.tracker.atlas, state.landmarks
    plain(state.labels.values())
    head = sites.Head(
        scans=state.tracker.scans,
        submaps_made=atlas.made,
        visited=atlas.entries["visited"][sorted(atlas.submaps)],
        trials=list(atlas.trials.items()),
        clutter=atlas.clutter,
        robots=list(state.tracker.tracks),
        landmarks=[
            sites.Landmark(number, label, *astuple(landmarks.extents[number]))
            for number, label in state.labels.items()
        ],
        landmarks_named=state.named,
        usual_size=landmarks.usual_size,
        labels=landmarks.labels,
        negatives=landmarks.negatives,
        alarms=state.alarms.count,
    )
    return sites.HEAD.dump(head)


def _restore_map(
    state: SiteState, head: sites.Head, parts: Mapping[str, bytes], names: dict[str, dict[int, str]]
) -> None:
    atlas, slots = state.tracker.atlas, sorted(names.setdefault("map", {}))
    state.tracker.scans, atlas.made, atlas.clutter = head.scans, head.submaps_made, head.clutter
    atlas.trials = dict(head.trials)
    expect(all(0 <= slot < 4 * MAX_SUBMAPS for slot in slots), "the submaps")
    for slot, visited in zip(slots, head.visited.tolist(), strict=True):
        submap = sites.SUBMAP.load(parts[names["map"][slot]])
        expect(0 < submap.number <= atlas.made and submap.number not in atlas.slots, "the submaps")
        atlas.put(slot, stored.restore_submap(submap), submap.number, visited)
    for slot, name in names.get("links", {}).items():
        stored.restore_links(atlas.graph, slot, sites.TABLE.load(parts[name]))
    starts, columns = np.nonzero(atlas.graph.ends != -1)
    pairs = set(zip(starts.tolist(), atlas.graph.ends[starts, columns].tolist(), strict=True))
    expect(all((b, a) in pairs and a in atlas.submaps for a, b in pairs), "the links")
    expect(set(atlas.graph.links[starts, columns, TRIAL]) <= {0, *atlas.trials}, "the trials")
    for number, name in names.get("forwards", {}).items():
        atlas.forwards[number] = np.zeros((PAGE, 5))
        stored.fill(atlas.forwards[number], sites.TABLE.load(parts[name]))


def _restore_landmarks(
    state: SiteState, head: sites.Head, parts: Mapping[str, bytes], names: dict[str, dict[int, str]]
) -> None:
    landmarks = state.landmarks
    for landmark in head.landmarks:
        expect(0 < landmark.size < 1e6 and 0 < head.usual_size < 1e6, "the landmarks' sizes")
        state.labels[landmark.number] = frozen(landmark.label)
        landmarks.extents[landmark.number] = Extent(landmark.size, landmark.doubt, landmark.labels)
    state.named, state.alarms.count = head.landmarks_named, head.alarms
    landmarks.usual_size = head.usual_size
    landmarks.labels, landmarks.negatives = head.labels, head.negatives
    landmarks.reserve(len(state.tracker.atlas.entries))
    for slot, name in names.get("marks", {}).items():
        stored.fill(landmarks.marks[slot], sites.TABLE.load(parts[name]))
    expect(np.isin(landmarks.marks[:, :, NAME], [BACKGROUND, *state.labels]).all(), "the marks")
    for number, name in sorted(names.get("alarm", {}).items())[-KEPT:]:
        alarm = sites.ALARM.load(parts[name])
        expect(alarm.landmark in state.labels, "the alarms")
        evidence = Difference(
            *(shaped(p, float, (len(p), 2), "the points") for p in alarm.evidence)
        )
        where = alarm.bag, alarm.landmark, alarm.robot, alarm.submap, alarm.centre
        state.alarms.kept.append(Alarm(number, *where, evidence, alarm.quiet))
