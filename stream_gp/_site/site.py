"""A tracked site: its robots' scans in, and the landmarks that they stand at out."""

import math
from collections.abc import Mapping
from typing import Any, Self

from stream_gp._site import stored
from stream_gp._site.landmarks.landmarks import Claim
from stream_gp._site.landmarks.marks import BACKGROUND
from stream_gp._site.localisation.tracker import Pass, Track
from stream_gp._site.map.layout import parts
from stream_gp._site.odometry.poses import IDENTITY, gap, inverse, pose_of, rotate, transform
from stream_gp._site.plan import floor_plan
from stream_gp._site.state import SiteState, Visitor
from stream_gp._site.types import Change, Fix, FloorPlan, Points, Sighting

_DOUBT = 0.02  # no probability is nearer than this to 0 or 1: the tracker may be wrong too
_STAYING = 0.7  # of the threshold: a robot at a landmark stays there while this likely
_FARTHEST_WHEELS = 1e9  # metres or radians; odometry beyond this is not believed


class TrackedSite:
    """Places each robot among earlier passes, and learns landmarks as regions there."""

    def __init__(self, threshold: float = 0.5, background: Any = False) -> None:
        self.threshold = threshold
        self.background = background
        self._state = SiteState()
        self._main_part: tuple[tuple[int, int], set[int]] = ((0, 0), set())

    def observe(
        self, robot: str, points: Points, odometry: tuple[float, float, float] | None = None
    ) -> Sighting:
        """Track one scan, whose points are in the robot's frame, and say where it was taken."""
        state, wheels = self._state, None
        if odometry is not None and all(abs(value) < _FARTHEST_WHEELS for value in odometry):
            wheels = pose_of(*map(float, odometry))
        track, scan, matched = state.tracker.step(robot, points.reshape(-1, 2), wheels)
        self._follow_removals()
        visitor = state.visitors.get(robot) or state.visitors.setdefault(robot, Visitor())
        visitor.scan = scan
        state.changed_robots.add(robot)
        name, claims, sighting = self._predict(track)
        state.alarms.expire(self.scans)
        if matched and claims:
            state.alarms.inspect(state.tracker, robot, claims)
        before = visitor.presence.at
        holds = any(c.name == before and c.chance >= _STAYING * self.threshold for c in claims)
        if visitor.presence.update(
            before if holds else name, gap(IDENTITY, track.odometer.motion)[0]
        ):
            return sighting._replace(entered=state.labels.get(name), left=state.labels.get(before))
        return sighting

    def recall(self, robot: str) -> Sighting:
        """The answer to the robot's latest scan, given the labels since. It changes nothing."""
        return self._predict(self._state.tracker.tracks[robot])[2]

    def learn(self, fix: Fix, label: Any) -> None:
        """Learn the label of a scan. It teaches nothing if the place has been forgotten since."""
        state = self._state
        if not (place := self._resolve(fix)):
            return
        name = BACKGROUND if label == self.background else self._number(label)
        if name is None:
            name = state.named = state.named + 1
            state.labels[name] = label
        slot, x, y = place
        state.landmarks.learn(state.walk(slot), x, y, name, state.tracker.atlas.submaps[slot].cell)

    def rename(self, old: Any, new: Any) -> None:
        """Merges the two if `new` exists. Raises KeyError if `old` does not."""
        name, into = self._known(old), self._number(new)
        if into is None:
            self._state.labels[name] = new
        elif into != name:
            self._replace(name, into)

    def forget(self, label: Any) -> None:
        self._replace(self._known(label), None)

    def drop_robot(self, robot: str) -> None:
        if self._state.visitors.pop(robot, None):
            self._state.tracker.drop(robot)
            self._state.changed_robots.add(robot)
            self._follow_removals()

    def matched(self, robot: str) -> Pass | None:
        """The earlier pass that the robot was last matched with."""
        return self._state.tracker.tracks[robot].matched

    @property
    def landmarks(self) -> tuple[Any, ...]:
        return tuple(self._state.labels.values())

    @property
    def scans(self) -> int:
        return self._state.tracker.scans

    @property
    def growing(self) -> bool:
        """If False, robots are still placed, but the map gets no larger."""
        return self._state.tracker.growing

    @growing.setter
    def growing(self, growing: bool) -> None:
        self._state.tracker.growing = growing

    @property
    def robots(self) -> dict[str, bool]:
        """Whether each is placed: linked with the largest part of the map, and not contradicted."""
        tracker = self._state.tracker
        if self._main_part[0] != (now := (tracker.atlas.made, tracker.atlas.graph.version)):
            self._main_part = now, {slot for part in parts(tracker.atlas)[:1] for slot in part}
        return {
            robot: track.recent[-1] in self._main_part[1] and not track.contradicted
            for robot, track in tracker.tracks.items()
        }

    @property
    def changes(self) -> list[Change]:
        """The newest few, oldest first."""
        state = self._state
        return [
            Change(alarm.number, alarm.bag, state.labels[alarm.name], alarm.robot, *alarm.evidence)
            for alarm in state.alarms.kept
        ]

    @property
    def change_count(self) -> int:
        return self._state.alarms.count

    def is_active(self, change: Change) -> bool:
        return any(a.active for a in self._state.alarms.kept if a.number == change.number)

    def floor_plan(self) -> FloorPlan:
        return floor_plan(self._state, self.robots, self.threshold, self.background)

    @property
    def nbytes(self) -> int:
        """An upper estimate of the memory held. It is the same after a restore."""
        return stored.held_bytes(self._state)

    @property
    def unsaved_bytes(self) -> int:
        """An estimate of the size of `changed_parts`."""
        return stored.unsaved_bytes(self._state)

    def parts(self) -> dict[str, bytes]:
        return stored.all_parts(self._state)

    def changed_parts(self) -> dict[str, bytes | None]:
        """The parts that differ since the last call, or since the restore. None deletes one."""
        return stored.changed_parts(self._state)

    @classmethod
    def restore(
        cls, parts: Mapping[str, bytes], threshold: float = 0.5, background: Any = False
    ) -> Self:
        """Parts of other names are ignored. Raises NewerError or DamagedError."""
        site = cls(threshold, background)
        site._state = stored.restore(parts)
        return site

    def _predict(self, track: Track) -> tuple[int, list[Claim], Sighting]:
        state, slot, pose = self._state, track.recent[-1], track.odometer.pose
        claims, unseen = state.landmarks.claims(state.walk(slot), pose[0], pose[1])
        chances = _exclusive(claims)
        best = claims[0].name if claims else BACKGROUND
        share = _share(chances, best) if claims else 0.0
        name = best if share >= self.threshold else BACKGROUND
        if not name and len(chances) <= len(state.labels):  # some landmark made no claim
            chances[BACKGROUND] -= unseen * max(2 * chances[BACKGROUND] - 1, 0)
        sighting = Sighting(
            label=self._label(name),
            probability=chances[name],
            offset=rotate(inverse(pose), claims[0].x, claims[0].y) if name else None,
            entered=None,
            left=None,
            contested=len(claims) > 1 and claims[1].chance > 0.5,
            fix=Fix(state.tracker.atlas.number(slot), pose[0], pose[1]),
            runner_up=(self._label(best), share) if claims else None,
            chances={self._label(other): chance for other, chance in chances.items()},
        )
        return name, claims, sighting

    def _follow_removals(self) -> None:
        atlas, landmarks = self._state.tracker.atlas, self._state.landmarks
        landmarks.reserve(len(atlas.entries))
        for removal in atlas.removals:
            landmarks.follow(removal)
        atlas.removals.clear()

    def _resolve(self, fix: Fix) -> tuple[int, float, float] | None:
        """The slot that holds a position now, and the position in its frame."""
        found = self._state.tracker.atlas.resolve(fix.submap)
        if found is None or not math.isfinite(fix.x + fix.y):
            return None
        return found[0], *transform(found[1], fix.x, fix.y)

    def _replace(self, name: int, into: int | None) -> None:
        state = self._state
        del state.labels[name]
        state.landmarks.rename(name, into)
        state.alarms.rename(name, into)
        for visitor in state.visitors.values():
            visitor.presence.rename(name, into or BACKGROUND)
        state.changed_robots.update(state.visitors)

    def _label(self, name: int) -> Any:
        return self._state.labels[name] if name else self.background

    def _number(self, label: Any) -> int | None:
        return next((name for name, own in self._state.labels.items() if own == label), None)

    def _known(self, label: Any) -> int:
        if (name := self._number(label)) is None:
            raise KeyError(f"no landmark is called {label!r}")
        return name


def _exclusive(claims: list[Claim]) -> dict[int, float]:
    """Probabilities that sum to 1, since a place is one landmark's at most."""
    total = sum(claim.chance for claim in claims)
    scale = (1 - _DOUBT) / max(total, 1)
    return {BACKGROUND: 1 - total * scale} | {claim.name: claim.chance * scale for claim in claims}


def _share(chances: dict[int, float], name: int) -> float:
    """A label's share of its own probability plus its closest rival's."""
    rival = max(chance for other, chance in chances.items() if other != name)
    return chances[name] / (chances[name] + rival)
