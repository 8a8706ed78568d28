"""Alarms that name the landmark whose surroundings changed. They need no new label."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from stream_gp._compiled import Floats
from stream_gp._tracking.differences import Difference

KEPT = 8  # alarms whose evidence is kept

_LEAST = 8  # points that must have come or gone at one landmark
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
    active: bool = True


class Alarms:
    def __init__(self) -> None:
        self.kept: list[Alarm] = []
        self.count = 0
        self.changed: set[int] = set()

    def consider(
        self,
        found: Difference,
        name: int,
        belongs: Callable[[Floats], Floats],
        where: tuple[int, str, int, float],
        revisit: Callable[[Alarm], bool],
    ) -> None:
        """Raise an alarm, or end one, given what differs round a robot that is at a landmark."""
        bag, robot, submap, cell = where
        appeared, vanished = belongs(found.appeared), belongs(found.vanished)
        standing = next((alarm for alarm in self.kept if alarm.active and alarm.name == name), None)
        if len(appeared) + len(vanished) / 2 < _LEAST:
            if standing and revisit(standing):
                self._end(standing)
        elif not standing:
            centre = np.concatenate([appeared, vanished]).mean(axis=0).round(2)
            sets = (found.before, found.now, appeared, vanished)
            shown = (p[np.abs(p - centre).max(axis=1, initial=0) < _SHOWN * cell] for p in sets)
            evidence = Difference(*((points - centre).round(3) for points in shown))
            self.count += 1
            x, y = centre.tolist()
            self.kept.append(Alarm(self.count, bag, name, robot, submap, (x, y), evidence))
            self.changed.update((self.count, self.count - KEPT))
            del self.kept[:-KEPT]

    def expire(self, bag: int) -> None:
        for alarm in self.kept:
            if alarm.active and bag - alarm.bag > _LONGEST:
                self._end(alarm)

    def rename(self, old: int, new: int | None) -> None:
        """Follow a landmark to its new name, or drop its alarms."""
        for alarm in [alarm for alarm in self.kept if alarm.name == old]:
            self.changed.add(alarm.number)
            if new is None:
                self.kept.remove(alarm)
            else:
                alarm.name = new

    def _end(self, alarm: Alarm) -> None:
        alarm.active = False
        self.changed.add(alarm.number)
