"""A tracked site: its robots' scans in, and where they are and at which landmarks out."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from stream_gp._base.floor import OccupancyMap, Outline
from stream_gp._site import answers, stored
from stream_gp._site.changes import Record
from stream_gp._site.landmarks.marks import BACKGROUND
from stream_gp._site.map.atlas import MAX_SUBMAPS
from stream_gp._site.map.chart import Chart
from stream_gp._site.map.importing import import_map
from stream_gp._site.odometry.matching import moved
from stream_gp._site.odometry.poses import IDENTITY, gap, inverse, pose_of, rotate
from stream_gp._site.plan.floor_plan import FloorPlan
from stream_gp._site.state import SiteState
from stream_gp._site.track import Pass, Track
from stream_gp._site.tracker import Tracker
from stream_gp._site.tuning import Tuning
from stream_gp._site.types import (
    Change,
    Fix,
    Points,
    RobotMark,
    RobotStatus,
    Sighting,
    Triple,
)

_STAYING = 0.7  # of the threshold: a robot at a landmark stays there while this likely
_FARTHEST = 1e9  # metres or radians; a pose beyond this is not believed


class TrackedSite:
    """Places each robot in one shared map, and knows landmarks as regions there."""

    def __init__(
        self, threshold: float = 0.5, background: Any = False, tuning: Tuning | None = None
    ) -> None:
        self.threshold = threshold
        self.background = background
        self._state = SiteState(Tracker(tuning or Tuning()))

    @classmethod
    def from_map(cls, map: OccupancyMap, threshold: float = 0.5, background: Any = False) -> Self:
        """A site in the map's frame. Raises ValueError if the map is too large, or has no walls."""
        site = cls(threshold, background)
        import_map(site._state.tracker.atlas, map)
        site._state.charts[0] = Chart.of(map)
        return site

    # Robots

    def observe(self, robot: str, points: Points, odometry: Triple | None = None) -> Sighting:
        """Track one scan, whose points are in the robot's frame, and say where it was taken."""
        state, tracker, wheels = self._state, self._state.tracker, None
        if odometry is not None and _is_credible(odometry):
            wheels = pose_of(*map(float, odometry))
        track = tracker.tracks.get(robot) or Track(robot)
        revisit = tracker.step(track, points.reshape(-1, 2), wheels)
        if (
            revisit
            and tracker.atlas.part(revisit.slot) == tracker.atlas.site
            and state.changes.inspect(
                tracker.atlas, track, revisit, self.scans, self._landmark_near
            )
        ):
            tracker.take_in(revisit)
        belief, before = answers.believe(tracker, track), track.presence.at
        self._update_presence(track, belief)
        tracker.tracks[robot] = track
        if (now := track.presence.at) == before:
            return self._sighting(track, belief, None, None)
        return self._sighting(track, belief, state.labels.get(now), state.labels.get(before))

    def recall(self, robot: str) -> Sighting:
        """The answer to the robot's latest scan, given the labels since. It changes nothing."""
        track = self._state.tracker.tracks[robot]
        return self._sighting(track, answers.believe(self._state.tracker, track), None, None)

    def recall_at(self, fix: Fix) -> tuple[Any, dict[Any, float]]:
        """The answer at an earlier scan's place, given the labels since, and each one's chance."""
        belief = answers.believe_at(self._state.tracker, fix)
        name, _, chances = answers.decide(belief, len(self._state.labels), self.threshold)
        return self._label(name), {self._label(other): each for other, each in chances.items()}

    def hint(self, robot: str, pose: Triple) -> None:
        """Suggest where the robot's next scan is taken. Its scans must bear that out."""
        tracks = self._state.tracker.tracks
        track = tracks.get(robot) or Track(robot)
        track.told = pose_of(*map(float, pose)) if _is_credible(pose) else None
        tracks[robot] = track

    def drop_robot(self, robot: str) -> None:
        """What it mapped stays, if that is new ground or has labels."""
        if track := self._state.tracker.tracks.pop(robot, None):
            self._state.tracker.unanchor(track)

    def at(self, robot: str) -> Any:
        """The robot's steady state: a landmark, or the background label."""
        track = self._state.tracker.tracks.get(robot)
        return self._label(track.presence.at if track else BACKGROUND)

    def matched(self, robot: str) -> Pass | None:
        """The earlier pass that the robot was last matched with."""
        return self._state.tracker.tracks[robot].matched

    @property
    def robots(self) -> dict[str, RobotStatus]:
        tracker = self._state.tracker
        return {robot: answers.status(tracker, track) for robot, track in tracker.tracks.items()}

    @property
    def scans(self) -> int:
        return self._state.tracker.scans

    # Landmarks

    def learn(self, fix: Fix, label: Any, replace: bool = False) -> bool:
        """Learn the label of a scan. False if the scan has no place in the map."""
        state, atlas = self._state, self._state.tracker.atlas
        place = math.isfinite(fix.x + fix.y) and atlas.resolve(fix.submap, (fix.x, fix.y, 1.0, 0.0))
        if not place:
            return False
        name = BACKGROUND if label == self.background else self._numbered(label)
        for contested in state.tracker.landmarks.learn(atlas, place, name, replace=replace):
            x, y, _, _ = atlas.framed(*place)
            nothing = (np.empty((0, 2)),) * 4
            state.changes.add(Record(self.scans, contested, "", (x, y), nothing))
        return True

    def place(self, label: Any, outline: Outline) -> None:
        """Make or move a landmark. A robot that is no longer inside leaves it at once."""
        tracker, name = self._state.tracker, self._numbered(label)
        tracker.landmarks.draw(tracker.atlas, name, outline)
        for track in list(tracker.tracks.values()):
            if track.presence.at == name and not self._holds(
                track, answers.believe(tracker, track)
            ):
                track.presence.rename(name, BACKGROUND)
                tracker.tracks[track.name] = track

    def rename(self, old: Any, new: Any) -> None:
        """Merges the two if `new` exists. Raises KeyError if `old` does not."""
        name, into = self._known(old), self._number(new)
        if into is None:
            self._state.labels[name] = new
        elif into != name:
            self._replace(name, into)

    def forget(self, label: Any) -> None:
        self._replace(self._known(label), None)

    @property
    def landmarks(self) -> tuple[Any, ...]:
        return tuple(self._state.labels.values())

    @property
    def outlines(self) -> dict[Any, Outline]:
        return self.floor_plan().outlines()

    # Changes

    @property
    def changes(self) -> list[Change]:
        """The newest, oldest first."""
        return [
            Change(n, r.bag, self._label(r.name), r.robot, *r.evidence, r.at, r.status)
            for n, r in self._state.changes.kept.items()
        ]

    @property
    def change_count(self) -> int:
        return self._state.changes.count

    def is_active(self, change: Change) -> bool:
        record = self._state.changes.kept.get(change.number)
        return record is not None and record.is_active(self.scans)

    def accept(self, number: int) -> None:
        """Take a change into the exported map. Raises KeyError unless it is open."""
        state, record = self._state, self._state.changes.close(number, "accepted")
        if state.charts:
            come, gone = (points + record.at for points in record.evidence[2:])
            cell = next(iter(state.tracker.atlas.submaps.values())).cell
            state.charts[0] = state.charts[0].painted(come, gone, cell)

    def dismiss(self, number: int) -> None:
        """Keep a change out of the exported map. Raises KeyError unless it is open."""
        self._state.changes.close(number, "dismissed")

    # The map

    @property
    def growing(self) -> bool:
        """If False, robots are still placed and labels learned, but no ground is mapped."""
        return self._state.tracker.growing

    @growing.setter
    def growing(self, growing: bool) -> None:
        self._state.tracker.growing = growing

    @property
    def fill(self) -> float:
        """The share of the limit on its size that it has used."""
        return len(self._state.tracker.atlas.submaps) / MAX_SUBMAPS

    @property
    def full(self) -> bool:
        return self._state.tracker.atlas.full

    @property
    def imported(self) -> bool:
        return bool(self._state.charts)

    def covers(self, x: float, y: float) -> bool:
        """Whether a position lies within the bounds of the site's map."""
        if self.imported:
            return self._state.charts[0].covers(x, y)
        return self._state.tracker.atlas.covers(x, y)

    def robot_marks(self) -> list[RobotMark]:
        tracker, marks = self._state.tracker, []
        for robot, track in tracker.tracks.items():
            status, scan = answers.status(tracker, track), track.trajectory.scan
            scan = moved(scan, pose_of(*status.pose)) if status.pose else scan[:0]
            marks.append(RobotMark(robot, *status, self.at(robot), scan[:, :2].astype(float)))
        return marks

    def floor_plan(self) -> FloorPlan:
        return FloorPlan(self._state, self.threshold)

    # Stored state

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

    def _update_presence(self, track: Track, belief: answers.Belief) -> None:
        presence = track.presence
        known = track.confirmed or answers.has_own_ground(self._state.tracker, track)
        if (track.updates <= 1 or not known) and not self._holds(track, belief):
            presence.rename(presence.at, BACKGROUND)
        if not track.unsure:
            best = belief.sure[0] if belief.sure else None
            name = best.name if best and best.chance >= self.threshold else BACKGROUND
            step = gap(IDENTITY, track.trajectory.odometer.motion)[0]
            presence.update(presence.at if self._holds(track, belief) else name, step)

    def _holds(self, track: Track, belief: answers.Belief) -> bool:
        least = _STAYING * self.threshold
        return any(c.name == track.presence.at and c.chance >= least for c in belief.sure)

    def _sighting(self, track: Track, belief: answers.Belief, entered: Any, left: Any) -> Sighting:
        tracker, claims = self._state.tracker, belief.claims
        name, share, chances = answers.decide(belief, len(self._state.labels), self.threshold)
        return Sighting(
            self._label(name),
            chances[name],
            rotate(inverse(track.pose), claims[0].x, claims[0].y) if name else None,
            entered,
            left,
            len(claims) > 1 and claims[1].chance > 0.5,
            answers.fix(track),
            (self._label(claims[0].name), share) if claims else None,
            {self._label(other): chance for other, chance in chances.items()},
            *answers.status(tracker, track),
        )

    def _landmark_near(self, position: Points) -> int:
        tracker = self._state.tracker
        return tracker.landmarks.near(tracker.atlas, *position.tolist())

    def _replace(self, name: int, into: int | None) -> None:
        state, tracker = self._state, self._state.tracker
        del state.labels[name]
        tracker.landmarks.rename(tracker.atlas, name, into)
        state.changes.rename(name, into or BACKGROUND)
        for track in list(tracker.tracks.values()):
            track.presence.rename(name, into or BACKGROUND)
            tracker.tracks[track.name] = track

    def _label(self, name: int) -> Any:
        return self._state.labels[name] if name else self.background

    def _number(self, label: Any) -> int | None:
        return next((name for name, own in self._state.labels.items() if own == label), None)

    def _numbered(self, label: Any) -> int:
        state = self._state
        if (name := self._number(label)) is None:
            name = state.named = state.named + 1
            state.labels[name] = label
        return name

    def _known(self, label: Any) -> int:
        if (name := self._number(label)) is None:
            raise KeyError(f"no landmark is called {label!r}")
        return name


def _is_credible(pose: Triple) -> bool:
    return abs(pose[0]) + abs(pose[1]) + abs(pose[2]) < _FARTHEST
