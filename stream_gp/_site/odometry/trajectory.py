"""A robot's unbroken run of scans: where it breaks, and which of its sensors can be believed."""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.odometry.grid import cell_for
from stream_gp._site.odometry.health import MirrorCheck, NameCheck, ScannerCheck, WheelCheck
from stream_gp._site.odometry.local_map import Fit, LocalMap
from stream_gp._site.odometry.mapping import LIFETIME
from stream_gp._site.odometry.odometer import FEW, Odometer
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, compose, gap
from stream_gp._site.odometry.scans import COLUMNS, orient, outline, typical_range
from stream_gp._site.types import Fault

MIRROR = np.array([1, -1, 1, -1, 1], np.float32)

_JARRING = 0.02  # the share of a scan in free space, beyond the usual, that may mean a carry
_ZERO = 0.02  # metres and radians within which odometry has started again


class Step(Enum):
    MOVED = auto()  # and no more
    KEPT = auto()  # the scan went into the local map
    RESUMED = auto()  # it starts a new trajectory, about where the last one ended
    BROKE = auto()  # it starts a new one, anywhere


@dataclass(eq=False)
class Trajectory:
    odometer: Odometer = field(default_factory=lambda: Odometer(LocalMap.empty(cell_for(0))))
    wheels: Pose | None = None  # their last reading
    scan: Singles = field(default_factory=lambda: np.empty((0, COLUMNS), np.float32))
    misfit: bool = False  # the last scan fitted nowhere, so its pose is only a guess
    jolt: int = 0  # stretches for which a scan that jarred with the local map is still in it
    ended_at: Pose = IDENTITY  # where the last trajectory did, in its own local map
    scanner: ScannerCheck = field(default_factory=ScannerCheck)
    wheel_check: WheelCheck = field(default_factory=WheelCheck)
    mirror: MirrorCheck = field(default_factory=MirrorCheck)
    name: NameCheck = field(default_factory=NameCheck)

    @property
    def fault(self) -> Fault | None:
        if self.name.shared:
            return "shared_name"
        if self.scanner.blind or self.scanner.frozen:
            return "scanner_blind" if self.scanner.blind else "scanner_frozen"
        if self.mirror.flipped:
            return "mounting"
        return "odometry" if self.wheel_check.wrong else None

    @property
    def senseless(self) -> bool:
        """Whether a fault leaves no way to tell where the robot is."""
        return self.name.shared or self.scanner.blind or self.scanner.frozen

    def advance(self, points: Floats, wheels: Pose | None) -> Step:
        odometer, cell, was_senseless = self.odometer, self.odometer.local.cell, self.senseless
        before = self.scan, self.wheels
        reported = between(self.wheels, wheels) if self.wheels and wheels else None
        leapt = self._has_leapt(reported, wheels)
        ring = outline(points * MIRROR[:2] if self.mirror.flipped else points)
        self.scan, self.wheels = orient(ring, cell), wheels
        believed = None if self.wheel_check.wrong else reported
        step = believed if believed and not leapt else IDENTITY
        self.name.tick()

        if not self.scanner.is_news(ring, self.scan, step, cell):
            odometer.coast(step)
            return Step.MOVED
        if not odometer.usual.range:
            return self._restart(ring, Step.BROKE)
        if was_senseless and not self.senseless:
            odometer.coast(step)
            return self._restart(ring, Step.RESUMED)
        if min(len(self.scan), len(odometer.local.points)) < FEW:
            odometer.coast(step)
            return self._restart(ring, Step.BROKE) if leapt and believed else self._keep(ring)

        fit = odometer.match(self.scan, believed, leapt=leapt)
        if not leapt and (mirrored := self._as_mirror_image(fit, believed or odometer.motion)):
            odometer.follow(mirrored)
            return Step.MOVED
        if fit is None:
            return self._lose_sight(ring, before, None if leapt and believed else step)
        jarred = not odometer.is_good(fit) and fit.conflict > odometer.usual.conflict + _JARRING
        self.jolt, self.misfit = LIFETIME if jarred or self.misfit else self.jolt, False
        odometer.follow(fit)
        if reported:
            self.wheel_check.compare(reported, odometer.motion, cell)
        if self.wheel_check.opposed and not self.mirror.proven:
            return self.turn_over()
        return self._keep(ring)

    def turn_over(self) -> Step:
        """Read the scans as their mirror images from now on, or no longer, and start again."""
        self.mirror, self.wheel_check = MirrorCheck(not self.mirror.flipped), WheelCheck()
        self.scan = self.scan * MIRROR
        return self.start_again()

    def start_again(self) -> Step:
        """Begin a new trajectory with the latest scan."""
        return self._restart(outline(self.scan[:, :2].astype(float)), Step.BROKE)

    def move_on(self) -> Pose | None:
        """After each stretch, recentre the local map. Returns its new frame, in the old one."""
        if frame := self.odometer.move_on():
            self.jolt = max(self.jolt - 1, 0)
        return frame

    def _has_leapt(self, reported: Pose | None, wheels: Pose | None) -> bool:
        if reported is None or wheels is None:
            return False
        distance, turn = gap(IDENTITY, reported)
        restarted = abs(wheels[0]) + abs(wheels[1]) + abs(wheels[3]) < _ZERO
        return distance > self.odometer.reach or (restarted and distance + turn > 10 * _ZERO)

    def _as_mirror_image(self, fit: Fit | None, step: Pose) -> Fit | None:
        """The fit of the scan's mirror image, if that lies as expected and the scan does not."""
        odometer, guess = self.odometer, compose(self.odometer.pose, step)

        def merit(fit: Fit) -> float:
            distance, turn = gap(fit.pose, guess)
            return fit.score - min(distance / odometer.reach + turn, 0.3)

        own = merit(fit) if fit else 0.0
        if fit and odometer.is_good(fit) and own > fit.score - 0.2 and not self.mirror.signs:
            return None
        other = odometer.local.fit(self.scan * MIRROR, guess)
        mirrored = odometer.is_good(other) and merit(other) > own + 0.1
        self.mirror.weigh(mirrored=mirrored)
        return other if mirrored else None

    def _lose_sight(
        self, ring: Floats, before: tuple[Singles, Pose | None], step: Pose | None
    ) -> Step:
        """One scan that fits nowhere may be a crowd, or the ground on a bump. Two are a break."""
        odometer = self.odometer
        if not self.misfit:
            self.name.look_back(self.scan, self.wheels, odometer.local.cell, odometer.reach)
        if step is None:
            self.name.leave(*before)
            return self._restart(ring, Step.BROKE)
        odometer.coast(step if self.wheels and not self.wheel_check.wrong else odometer.motion)
        if self.misfit:
            return self._restart(ring, Step.RESUMED)
        self.name.leave(self.scan, self.wheels)
        self.misfit = True
        return Step.MOVED

    def _restart(self, ring: Floats, step: Step) -> Step:
        usual, self.ended_at = self.odometer.usual, self.odometer.pose
        usual.range = usual.range or typical_range(ring)
        self.odometer = Odometer(LocalMap.empty(cell_for(usual.range)), usual)
        self.scan, self.misfit = orient(ring, self.odometer.local.cell), False
        self.mirror.signs = self.jolt = 0
        self._keep(ring)
        return step

    def _keep(self, ring: Floats) -> Step:
        return Step.KEPT if self.odometer.keep(self.scan, ring) else Step.MOVED
