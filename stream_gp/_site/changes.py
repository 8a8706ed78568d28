"""Changes in the surroundings, anywhere in the site. They need no label."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stream_gp._base.compiled import Floats, Singles, kernel
from stream_gp._base.table import Table
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry.matching import AGREES, NEAR, ROUGH, moved
from stream_gp._site.odometry.poses import Pose, compose, inverse
from stream_gp._site.track import Track
from stream_gp._site.tracker import Revisit
from stream_gp._site.types import Status

KEPT = 64

_WITNESSES = 4  # submaps round the nearest that are asked too
_AROUND = 11  # cells within which surfaces belong to one change
_SURFACE, _POINTS = 1.7, 8  # metres of surface that must be new, more than a door; and points
_VANISHED = 0.25  # what a point that has gone counts for: chair legs come and go in any map
_QUIET = 2  # updates of a later pass that find nothing new, and so end an alarm
_LONGEST = 20_000  # scans after which an alarm ends, though no robot has been back
_SHOWN = 40  # cells round the change that the evidence covers
_UNEXPLAINED = ~np.isin(np.arange(256), [AGREES, ROUGH, NEAR])  # by verdict


@dataclass(frozen=True, eq=False)
class Record:
    bag: int
    name: int  # of its landmark
    robot: str
    at: tuple[float, float]
    evidence: tuple[Floats, Floats, Floats, Floats]  # before, now, appeared, vanished; about `at`
    status: Status = "open"
    passed: bool = False  # the robot that found it has moved on
    quiet: int = 0

    @property
    def nbytes(self) -> int:
        return 1000 + sum(points.nbytes for points in self.evidence)

    def is_active(self, bag: int) -> bool:
        return self.status == "open" and self.quiet < _QUIET and bag - self.bag < _LONGEST


class Changes:
    def __init__(self) -> None:
        self.kept = Table[int, Record]()  # by number
        self.count = 0

    def inspect(
        self, atlas: Atlas, track: Track, seen: Revisit, bag: int, name_at: Callable[[Floats], int]
    ) -> bool:
        """Collect what a pass finds, until enough of it lies together. True if any was reported."""
        cell, frame = atlas.submaps[seen.slot].cell, atlas.graph.nodes[seen.slot].pose
        x, y, _, _ = compose(compose(frame, seen.pose), track.pose)
        around, least = (_AROUND * cell) ** 2, max(_SURFACE / cell, _POINTS)
        for points, weight in zip(_unexplained(atlas, seen), (1.0, _VANISHED), strict=True):
            track.news = _with_news(track.news, moved(points, frame), weight, x, y, cell)
        collected = len(track.news)
        self._follow_up(track, x, y, bag, around)
        if len(track.news) < least:
            return len(track.news) < collected
        together = _squares(track.news[:, None, :2] - track.news[:, :2]) < around
        strengths = (together * track.news[:, 2]).sum(axis=1)
        if strengths.max() >= least:
            members = together[strengths.argmax()]
            found, track.news = track.news[members], track.news[~members]
            at = np.average(found[:, :2], axis=0, weights=found[:, 2]).round(2)
            now = _positions(seen.view.points, compose(frame, seen.pose))
            sets = _positions(seen.before, frame), now, *_by_kind(found)
            before, now, come, gone = (_about(points, at, _SHOWN * cell) for points in sets)
            x, y = at.tolist()
            self.add(Record(bag, name_at(at), track.name, (x, y), (before, now, come, gone)))
        return len(track.news) < collected

    def add(self, record: Record) -> None:
        self.count += 1
        self.kept[self.count] = record
        if len(self.kept) > KEPT:
            del self.kept[min((r.status != "accepted", n) for n, r in self.kept.items())[1]]

    def close(self, number: int, status: Status) -> Record:
        if number not in self.kept or self.kept[number].status != "open":
            raise KeyError(f"no open change has the number {number}")
        self.kept[number] = replace(self.kept[number], status=status)
        return self.kept[number]

    def rename(self, old: int, new: int) -> None:
        for number, record in list(self.kept.items()):
            if record.name == old:
                self.kept[number] = replace(record, name=new)

    def _follow_up(self, track: Track, x: float, y: float, bag: int, around: float) -> None:
        """More news of a standing change is part of it. A later pass with none ends its alarm."""
        for number, record in list(self.kept.items()):
            if not record.is_active(bag):
                continue
            dx, dy = record.at[0] - x, record.at[1] - y
            if dx * dx + dy * dy > 9 * around:
                if record.robot == track.name and not record.passed:
                    self.kept[number] = replace(record, passed=True)
                continue
            members = _squares(track.news[:, :2] - record.at) < 4 * around
            if members.any():
                before, now, *known = record.evidence
                come, gone = (
                    np.concatenate([old, _about(new, np.array(record.at), np.inf)])[: _SHOWN**2]
                    for old, new in zip(known, _by_kind(track.news[members]), strict=True)
                )
                self.kept[number] = replace(record, evidence=(before, now, come, gone))
                track.news = track.news[~members]
            elif (record.passed or record.robot != track.name) and dx * dx + dy * dy < 2 * around:
                self.kept[number] = replace(record, quiet=record.quiet + 1)


def _unexplained(atlas: Atlas, seen: Revisit) -> tuple[Singles, Singles]:
    """What has come and gone, unless a submap nearby knows of it. So a change is reported once."""
    come, gone = seen.found.appeared, seen.before[seen.found.vanished]
    walk = atlas.graph.around(seen.slot)
    for row in range(1, min(len(walk.slots), 1 + _WITNESSES)):
        witness, pose = atlas.submaps[int(walk.slots[row])], inverse(walk.pose(row))
        if len(come):
            come = come[_UNEXPLAINED[witness.verdicts(come, pose)]]
        if len(gone):
            gone = gone[~witness.conflicts(gone, pose, witness.cell)]
    return come, gone


@kernel
def _with_news(
    news: Floats, points: Singles, weight: float, x: float, y: float, cell: float
) -> Floats:
    """The news that is still near the robot at (x, y), and the points that it does not yet hold."""
    kept, count = np.empty((len(news) + len(points), 3)), 0
    for k in range(len(news)):
        kept[count, 0], kept[count, 1], kept[count, 2] = news[k, 0], news[k, 1], news[k, 2]
        count += max(abs(news[k, 0] - x), abs(news[k, 1] - y)) < _SHOWN * cell
    for i in range(len(points)):
        kept[count, 0], kept[count, 1], kept[count, 2] = points[i, 0], points[i, 1], weight
        known = False
        for k in range(count):
            known |= max(abs(kept[k, 0] - points[i, 0]), abs(kept[k, 1] - points[i, 1])) < cell / 2
        count += not known
    return kept[:count]


def _by_kind(news: Floats) -> tuple[Floats, Floats]:
    return news[news[:, 2] == 1, :2], news[news[:, 2] != 1, :2]


def _positions(points: Singles, pose: Pose) -> Floats:
    return moved(points, pose)[:, :2].astype(float)


def _about(points: Floats, centre: Floats, reach: float) -> Floats:
    offsets = points - centre
    near: Floats = offsets[np.abs(offsets).max(axis=1, initial=0) < reach].round(2)
    return near


def _squares(offsets: Floats) -> Floats:
    return offsets[..., 0] * offsets[..., 0] + offsets[..., 1] * offsets[..., 1]
