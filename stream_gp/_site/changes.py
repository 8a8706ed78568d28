"""Changes in the surroundings, anywhere in the site. They need no label."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from stream_gp._base.compiled import Floats, Singles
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
_SURFACE, _POINTS = 1.3, 5  # metres of surface that must be new, more than a door; and points
_VANISHED = 0.25  # what a point that has gone counts for: chair legs come and go in any map
_QUIET = 2  # updates of a later pass that find nothing new, and so end an alarm
_LONGEST = 20_000  # scans after which an alarm ends, though no robot has been back
_SHOWN = 40  # cells round the change that the evidence covers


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
    ) -> None:
        """Collect what a pass finds, until enough of it lies together."""
        cell, frame = atlas.submaps[seen.slot].cell, atlas.graph.nodes[seen.slot].pose
        here = np.array(compose(compose(frame, seen.pose), track.pose)[:2])
        news = track.news[_squares(track.news[:, :2] - here) < (_SHOWN * cell) ** 2]
        for points, weight in zip(_unexplained(atlas, seen), (1.0, _VANISHED), strict=True):
            spots = _positions(points, frame)
            fresh = _squares(spots[:, None] - news[:, :2]).min(axis=1, initial=np.inf) > cell**2 / 2
            news = np.concatenate([news, np.insert(spots[fresh], 2, weight, axis=1)])
        track.news, around = news, (_AROUND * cell) ** 2
        self._follow_up(track, here, bag, around)
        together = _squares(track.news[:, None, :2] - track.news[:, :2]) < around
        strengths = (together * track.news[:, 2]).sum(axis=1)
        if len(strengths) and strengths.max() >= max(_SURFACE / cell, _POINTS):
            members = together[strengths.argmax()]
            found, track.news = track.news[members], track.news[~members]
            at = np.average(found[:, :2], axis=0, weights=found[:, 2]).round(2)
            now = _positions(seen.view.points, compose(frame, seen.pose))
            sets = _positions(seen.before, frame), now, *_by_kind(found)
            before, now, come, gone = (_about(points, at, _SHOWN * cell) for points in sets)
            x, y = at.tolist()
            self.add(Record(bag, name_at(at), track.name, (x, y), (before, now, come, gone)))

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

    def _follow_up(self, track: Track, here: Floats, bag: int, around: float) -> None:
        """More news of a standing change is part of it. A later pass with none ends its alarm."""
        for number, record in list(self.kept.items()):
            if not record.is_active(bag):
                continue
            dx, dy = record.at[0] - here[0], record.at[1] - here[1]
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
    for row in range(1, min(len(walk.slots), 1 + _WITNESSES) if len(come) + len(gone) else 0):
        witness, pose = atlas.submaps[int(walk.slots[row])], inverse(walk.pose(row))
        said = witness.verdicts(come, pose)
        come = come[(said != AGREES) & (said != ROUGH) & (said != NEAR)]
        gone = gone[~witness.conflicts(gone, pose, witness.cell)]
    return come, gone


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
