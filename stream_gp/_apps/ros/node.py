"""The node's core: scans go to the site, and its answers come back. It knows no ROS."""

import logging
import math
import secrets
from collections import Counter, deque
from typing import NamedTuple, Protocol

import msgspec
import numpy as np

from stream_gp._apps.ros.answers import Answer, Event, Whereabouts, landmark_text
from stream_gp._apps.ros.labels import Labels, Spot
from stream_gp._apps.ros.link import Level, Link, Problem
from stream_gp._apps.ros.localiser import Localiser
from stream_gp._apps.ros.senses import Senses
from stream_gp._base.events import Bag, BagLabel, InitialPose, Label, Pose
from stream_gp._base.floor import OccupancyMap
from stream_gp._engine import Prediction, Refusal
from stream_gp._io.ros import poses
from stream_gp._io.ros.clouds import Band
from stream_gp._io.ros.readings import joined, reading_of
from stream_gp._io.ros.rig import is_named
from stream_gp._io.ros.sweeps import Sweep

log = logging.getLogger(__name__)

OWN_FRAME = "stream_gp_site"  # of a site whose frame is not the map's

_FRESH_SECONDS = 1  # after its scan was sent, an answer is too old to publish
_UNANSWERED_SECONDS, _UNSEEN_SECONDS = 2, 10  # after either, the landmark is no longer known
_FIT_SECONDS = 1  # between checks of a scan against the map
_TOLD_SECONDS = 10  # for which the diagnostics tell of a refusal


class Estimate(NamedTuple):
    stamp: float | None  # the scan's, unless that is worthless
    frame: str
    pose: Pose
    sigma: Pose


class Outlet(Protocol):
    def landmark(self, name: str) -> None: ...
    def pose(self, estimate: Estimate) -> None: ...
    def event(self, text: str) -> None: ...
    def rescue(self, estimate: Estimate) -> None: ...


class _Sent(NamedTuple):
    id: str
    at: float
    sweep: Sweep
    reported: Pose | None


class Node:
    """One thread drives it, and tells it the time by the wall clock."""

    def __init__(
        self,
        robot: str,
        senses: Senses,
        link: Link,
        outlet: Outlet,
        band: Band | None,
        rescue: bool,
    ) -> None:
        self.robot, self.senses, self.link = robot, senses, link
        self.localiser, self.counts = Localiser(), Counter[str]()
        self.expects_map: bool | None = None
        self.landmark = ""  # as it was last published
        self.answer: Answer | None = None  # the last, while it holds
        self._outlet, self._band, self._rescues = outlet, band, rescue
        self._run = secrets.token_hex(6)  # keeps ids unique across restarts
        self._labels, self._whereabouts = Labels(), Whereabouts(is_known=not link.is_remote)
        self._sent: deque[_Sent] = deque()  # those that could still get a fresh answer
        self._last: _Sent | None = None
        self._answered = self._fitted = -math.inf  # when those last were
        self._unanswered_since: float | None = None
        self._map_frame = "map"
        self._hint: Pose | None = None
        self._rescued: deque[Pose] = deque(maxlen=4)
        self._refusal = -math.inf, ""
        outlet.landmark("")

    @property
    def frame(self) -> str:
        return self._map_frame if self.localiser.shares_frame else OWN_FRAME

    # What the robot tells it, beside its senses.

    def add_map(self, frame: str, grid: OccupancyMap) -> None:
        self._map_frame = frame or self._map_frame
        self.localiser.set_map(grid)
        self.link.offer(grid)

    def add_label(self, text: str, received: float) -> None:
        self._labels.add(text or False, Spot(received, self.senses.odometry()))

    def add_hint(self, frame: str, pose: Pose, received: float) -> None:
        """RViz gives a pose in whichever frame it shows, which may be the odometry's."""
        if frame and not is_named(frame, self.frame):
            self.refuse(f"initialpose is in the frame {frame!r}, not {self.frame!r}", received)
        elif not any(np.allclose(pose, each, rtol=0, atol=1e-5) for each in self._rescued):
            self._hint = pose

    def add_report(self, frame: str, stamp: float, pose: Pose) -> None:
        if not self.localiser.has_map:
            self._map_frame = frame or self._map_frame
        self.localiser.report(stamp, pose)

    def refuse(self, detail: str, now: float) -> None:
        self.counts["refused"] += 1
        if detail != self._refusal[1]:  # the diagnostics tell only of the last
            log.error("refused: %s", detail)
        self._refusal = now, detail

    # The loop

    def step(self, now: float) -> bool:
        """Send one scan at most, and publish what has come back. True if more scans are ready."""
        self.link.tick(self.expects_map)
        if self._hint and self.link.is_ready:
            self.link.send(InitialPose(self.robot, self._hint))
            self._hint = None
        self.senses.advance(now)
        if sweep := self.senses.peek():
            odometry = None if sweep.odometry is None else poses.planar(sweep.odometry)
            spot = Spot(sweep.moment.received, odometry)
            if self.senses.take(now, self._labels.wants(spot)) and self.link.is_ready:
                self._send(sweep, spot, now)
        elif self._last and (label := self._labels.for_last_scan(now)) is not None:
            self._teach(self._last.id, label)
        while self._labels.refused:
            label = self._labels.refused.pop()
            self.refuse(f"no scan was taken where the label {label!r} was given", now)
        self._receive(now)
        self._show_landmark(now)
        return self.senses.peek() is not None

    def problems(self, now: float) -> list[Problem]:
        found, answer = self.link.problems() + self.senses.problems(now), self.answer
        if now - self._refusal[0] < _TOLD_SECONDS:
            found.append(Problem(Level.ERROR, f"refused: {self._refusal[1]}"))
        if self._is_unanswered(now):
            found.append(Problem(Level.ERROR, "waiting for the site's answers"))
        if answer and answer.fault:
            found.append(Problem(Level.ERROR, f"fault: {answer.fault}"))
        if answer and answer.state != "placed":
            found.append(Problem(Level.WARN, f"{answer.state}: waiting to be placed in the site"))
        if self.localiser.is_astray:
            found.append(Problem(Level.WARN, "mislocalised: amcl_pose disagrees with the scans"))
        if not self.localiser.shares_frame:
            found.append(
                Problem(Level.WARN, f"the site does not fit the map; poses are in {OWN_FRAME}")
            )
        return found

    def _send(self, sweep: Sweep, spot: Spot, now: float) -> None:
        try:
            # Points are what a recording gives. Ranges are a third of their size on the wire.
            reading = (reading_of if self.link.is_remote else joined)(sweep.views, self._band)
            if isinstance(reading, np.ndarray) and reading.shape[1] != 2:
                raise ValueError("a 3-D cloud is tracked only with --height-band")
        except ValueError as error:
            self.refuse(str(error), now)
            return
        self.counts["scans"] += 1
        id_, reported = (
            f"{self._run}-{self.counts['scans']}",
            self.localiser.pose_at(sweep.time, spot.odometry),
        )
        self.link.send(
            Bag(id_, reading, None, self.robot, sweep.time, spot.odometry, reported_pose=reported)
        )
        if (label := self._labels.for_scan(spot)) is not None:
            self._teach(id_, label)
        self._last = _Sent(id_, now, sweep, reported)
        self._sent.append(self._last)
        self._unanswered_since = self._unanswered_since or now

    def _teach(self, id_: str, label: Label) -> None:
        self.counts["labels"] += 1
        self.link.send(BagLabel(id_, label, self.robot))

    def _receive(self, now: float) -> None:
        while self._sent and abs(now - self._sent[0].at) > _FRESH_SECONDS:
            self._sent.popleft()
        for reply in self.link.replies():
            if isinstance(reply, Refusal):
                self.refuse(reply.detail, now)
            elif isinstance(reply, Prediction):
                self._take_answer(msgspec.json.decode(reply.value, type=Answer), now)
            else:
                self._take_event(reply.value)

    def _take_answer(self, answer: Answer, now: float) -> None:
        if not self.link.has_events:
            self._whereabouts.cross(answer.left, answer.entered)
        if not (sent := next((each for each in self._sent if each.id == answer.id), None)):
            self.counts["stale"] += 1
            return
        self._sent.remove(sent)
        self.answer, self._answered, self._unanswered_since = answer, now, None
        self._whereabouts.guess(answer)
        if answer.state != "placed" or answer.pose is None or answer.sigma is None:
            return
        sweep, fits = sent.sweep, False
        if abs(now - self._fitted) >= _FIT_SECONDS:
            self._fitted = now
            fits = self.localiser.check_fit(answer.pose, joined(sweep.views, self._band))
        stamp = sweep.time if sweep.time == sweep.moment.stamp else None
        self._outlet.pose(estimate := Estimate(stamp, self.frame, answer.pose, answer.sigma))
        self.localiser.compare(sent.reported, answer.pose)
        if self._rescues and self.localiser.needs_rescue(now) and fits and not answer.fault:
            self._rescue(estimate, now)

    def _rescue(self, estimate: Estimate, now: float) -> None:
        log.warning("giving the localiser its pose", extra={"pose": estimate.pose})
        self.counts["rescues"] += 1
        self.localiser.note_rescue(now)
        self._rescued.append(estimate.pose)
        self._outlet.rescue(estimate)

    def _take_event(self, value: bytes) -> None:
        event = msgspec.json.decode(value, type=Event)
        if event.event in ("entered", "left"):
            entered = event.landmark if event.event == "entered" else None
            self._whereabouts.cross(event.landmark, entered)
        is_late = bool(
            self.link.is_remote
            and self._last
            and event.time
            and self._last.sweep.time - event.time > _UNANSWERED_SECONDS
        )
        if is_late:  # it is still published, so that entries and exits pair up
            value = msgspec.json.encode(msgspec.json.decode(value) | {"stale": True})
        self.localiser.is_astray |= event.event == "mislocalised"
        self._outlet.event(value.decode())

    def _show_landmark(self, now: float) -> None:
        if self._is_unanswered(now) or now - self._answered > _UNSEEN_SECONDS:
            self.answer = None
        name = landmark_text(self._whereabouts.landmark) if self.answer else ""
        if name != self.landmark:
            self.landmark = name
            self._outlet.landmark(name)

    def _is_unanswered(self, now: float) -> bool:
        return now - (self._unanswered_since or now) > _UNANSWERED_SECONDS
