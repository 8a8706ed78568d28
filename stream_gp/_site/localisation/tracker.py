"""The main step: one scan in, and the robot's pose among the site's submaps out."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.localisation.loops import Linker
from stream_gp._site.map.atlas import MAX_SUBMAPS, Atlas
from stream_gp._site.map.submap import SPACING
from stream_gp._site.odometry.local_map import LocalMap
from stream_gp._site.odometry.mapping import LIFETIME
from stream_gp._site.odometry.odometry import Odometer
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, gap, inverse
from stream_gp._site.odometry.scans import orient, outline, typical_range

_FINEST, _COARSEST = 0.2, 1.0  # metres in a cell
_CELL_AT_A_METRE = 0.1  # it grows with the root of the typical range, so that a street fits
_KEEP_AFTER, _KEEP_TURN, _KEEP_IDLE = 1.4, 0.2, 50  # cells, radians or scans between kept scans
_KEPT_A_SUBMAP, _KEPT_LOST = 10, 3  # kept scans that make a submap even with no travel
_HURRIED, _SEARCHING = 8, 16  # a new chain's submaps that come early, and that search hard


class Pass(NamedTuple):
    """An earlier pass that a robot was matched with."""

    robot: str
    bag: int
    agreement: float  # of the points that one submap could judge in the other


@dataclass(eq=False)
class Track:
    """A robot's chain: its unbroken run of scans. Its pose is in the newest submap's frame."""

    odometer: Odometer
    typical_range: float
    kept_at: Pose = IDENTITY  # where the last scan was put into the local map
    idle: int = 0  # scans since then
    kept: int = 0  # scans put in since the newest submap
    recent: list[int] = field(default_factory=list)  # the submaps that share scans with the map
    length: int = 0  # of the chain, in submaps
    matched: Pass | None = None  # the latest match, unless it has been contradicted
    contradicted: bool = False


class Step(NamedTuple):
    track: Track
    scan: Singles
    matched: bool  # the scan made a submap, and that was linked with an earlier pass


class Tracker:
    def __init__(self) -> None:
        self.atlas = Atlas()
        self.tracks: dict[str, Track] = {}
        self.scans = 0
        self.growing = True

    def step(self, robot: str, points: Floats, wheels: Pose | None) -> Step:
        self.scans += 1
        ring = outline(points)
        track = self.tracks.get(robot) or self._start_chain(robot, typical_range(ring), wheels)
        scan = orient(ring, track.odometer.local.cell)
        if track.recent and not track.odometer.advance(scan, wheels):
            track = self._start_chain(robot, track.typical_range, wheels)
        kept = self._keep(track, scan, ring)
        return Step(track, scan, kept and self._submap_due(track) and self._add_submap(robot))

    def drop(self, robot: str) -> None:
        """Forget a robot. What it mapped stays."""
        if track := self.tracks.pop(robot, None):
            self.atlas.ended(track.recent)

    def _start_chain(self, robot: str, typical: float, wheels: Pose | None) -> Track:
        odometer = Odometer(LocalMap(_cell_for(typical)), wheels=wheels)
        if last := self.tracks.get(robot):
            odometer.usual = last.odometer.usual
        self.drop(robot)
        self.tracks[robot] = Track(odometer, typical)
        return self.tracks[robot]

    def _keep(self, track: Track, scan: Singles, ring: Floats) -> bool:
        """Put the scan into the local map, unless the last kept one was taken at much this pose."""
        local, pose = track.odometer.local, track.odometer.pose
        distance, turn = gap(track.kept_at, pose)
        track.idle += 1
        moved = distance > _KEEP_AFTER * local.cell or turn > _KEEP_TURN
        if track.odometer.coasting or (len(local.points) and not moved and track.idle < _KEEP_IDLE):
            return False
        local.insert(scan, pose)
        track.kept_at, track.kept, track.idle = pose, track.kept + bool(len(scan) or moved), 0
        if len(ring):
            rate = max(min(distance / local.cell / 100, 1), not track.typical_range)
            track.typical_range += rate * (typical_range(ring) - track.typical_range)
        return True

    def _submap_due(self, track: Track) -> bool:
        hurried = not track.matched and track.length < _HURRIED
        enough = track.kept >= (_KEPT_LOST if hurried else _KEPT_A_SUBMAP)
        return not track.recent or enough or _has_travelled(track.odometer)

    def _add_submap(self, robot: str) -> bool:
        atlas, track = self.atlas, self.tracks[robot]
        odometer, cell = track.odometer, _cell_for(track.typical_range)
        if abs(cell / odometer.local.cell - 1) < 0.2:
            cell = odometer.local.cell
        frame = odometer.local.recentre(*odometer.pose[:2], cell, age=_has_travelled(odometer))
        odometer.pose = track.kept_at = between(frame, odometer.pose)
        most = MAX_SUBMAPS if self.growing else len(atlas.submaps)
        slot = atlas.add(odometer.local.submap(robot, self.scans))
        if track.recent:
            atlas.join(slot, track.recent[-1], inverse(frame))
        matched = self._link(track, slot)
        track.recent = [*track.recent[-LIFETIME:], slot]
        track.kept, track.length = 0, track.length + 1
        busy = {slot for other in self.tracks.values() for slot in other.recent}
        atlas.merge_duplicates(busy)
        atlas.make_room(busy, most)
        return matched

    def _link(self, track: Track, slot: int) -> bool:
        linker = Linker(self.atlas, slot, track.recent, track.odometer.usual.conflict)
        linker.follow()
        linker.search(lost=not track.matched and track.length < _SEARCHING)
        if linker.matches:
            other, match = next(iter(linker.matches.items()))
            earlier, judged = self.atlas.submaps[other], match.agree + match.conflict + match.near
            track.matched = Pass(earlier.robot, earlier.bag, match.agree / judged)
            track.contradicted = False
        elif linker.contradicted:
            track.matched, track.contradicted = None, True
        return bool(linker.matches)


def _has_travelled(odometer: Odometer) -> bool:
    return gap(IDENTITY, odometer.pose)[0] >= SPACING * odometer.local.cell


def _cell_for(typical: float) -> float:
    return min(max(round(_CELL_AT_A_METRE * math.sqrt(typical) * 20) / 20, _FINEST), _COARSEST)
