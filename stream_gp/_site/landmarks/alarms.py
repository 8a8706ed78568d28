"""Alarms that name the landmark whose surroundings changed. They need no new label."""

from dataclasses import dataclass

import numpy as np

from stream_gp._base.compiled import Floats, Mask
from stream_gp._site.landmarks.landmarks import Claim
from stream_gp._site.localisation.tracker import Tracker
from stream_gp._site.map.differences import Difference, difference

KEPT = 8  # alarms whose evidence is kept

_VISITING = 0.3  # the chance from which a robot is taken to be at a landmark
_AROUND, _LEAST_AROUND = 1.25, 10  # a landmark's surroundings reach this many sizes, or cells
_SURFACE, _POINTS = 1.3, 5  # metres of surface that must be new, more than a door; and points
_VANISHED = 0.25  # what a point that has gone counts for: chair legs come and go in any map
_QUIET = 4  # submaps of a later pass that find little new, and so end an alarm
_LONGEST = 20_000  # scans after which an alarm ends, though no robot has been back
_SHOWN = 40  # cells round the change that the evidence covers


@dataclass(eq=False)
class Alarm:
    number: int
    bag: int
    name: int  # of the landmark
    robot: str
    submap: int  # its number, and the centre of the change in its frame
    centre: tuple[float, float]
    evidence: Difference  # about the centre
    quiet: int = 0

    @property
    def active(self) -> bool:
        return self.quiet < _QUIET


class Alarms:
    def __init__(self) -> None:
        self.kept: list[Alarm] = []
        self.count = 0
        self.changed: set[int] = set()

    def inspect(self, tracker: Tracker, robot: str, claims: list[Claim]) -> None:
        """Compare a robot's new submap with earlier passes, if it is at a landmark."""
        track = tracker.tracks[robot]
        if claims[0].chance < _VISITING or not (found := difference(tracker.atlas, track)):
            return
        cell, position = track.odometer.local.cell, track.odometer.pose[:2]
        appeared = found.appeared[_belong(found.appeared - position, claims, cell)]
        vanished = found.vanished[_belong(found.vanished - position, claims, cell)]
        strength = (len(appeared) + _VANISHED * len(vanished)) / max(_SURFACE / cell, _POINTS)
        standing = next((a for a in self.kept if a.active and a.name == claims[0].name), None)
        if standing:
            later = standing.submap < tracker.atlas.number(track.recent[0])
            self._set_quiet(standing, standing.quiet + 1 if later and strength < 0.5 else 0)
        elif strength >= 1:
            centre = np.concatenate([appeared, vanished]).mean(axis=0).round(2)
            sets = (points - centre for points in (found.before, found.now, appeared, vanished))
            shown = (p[np.abs(p).max(axis=1, initial=0) < _SHOWN * cell].round(3) for p in sets)
            self.count += 1
            where = tracker.atlas.number(track.recent[-1]), (float(centre[0]), float(centre[1]))
            alarm = Alarm(
                self.count, tracker.scans, claims[0].name, robot, *where, Difference(*shown)
            )
            self.kept.append(alarm)
            self.changed.update([alarm.number, *(old.number for old in self.kept[:-KEPT])])
            del self.kept[:-KEPT]

    def expire(self, bag: int) -> None:
        for alarm in self.kept:
            if bag - alarm.bag == _LONGEST:
                self._set_quiet(alarm, _QUIET)

    def rename(self, old: int, new: int | None) -> None:
        """Follow a landmark to its new name, or drop its alarms."""
        for alarm in [alarm for alarm in self.kept if alarm.name == old]:
            self.changed.add(alarm.number)
            if new is None:
                self.kept.remove(alarm)
            else:
                alarm.name = new

    def _set_quiet(self, alarm: Alarm, quiet: int) -> None:
        if quiet != alarm.quiet:
            alarm.quiet = quiet
            self.changed.add(alarm.number)


def _belong(points: Floats, claims: list[Claim], cell: float) -> Mask:
    """Which points, given from the robot's position, lie round the first landmark and no other."""
    depths = [
        np.square(points - (claim.x, claim.y)).sum(axis=1)
        / np.square(max(_AROUND * claim.size, _LEAST_AROUND * cell))
        for claim in claims
    ]
    return np.asarray((depths[0] < 1) & (np.argmin(depths, axis=0) == 0))
