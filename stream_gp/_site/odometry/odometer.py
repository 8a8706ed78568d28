"""One robot's motion from scan to scan, found by matching each scan with its local map."""

from dataclasses import dataclass, field

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.odometry.grid import cell_for
from stream_gp._site.odometry.local_map import Fit, LocalMap
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, compose, gap
from stream_gp._site.odometry.scans import typical_range

FEW = 8  # points, below which a scan says nothing
STRETCH = 7.5  # cells of travel after which the local map moves on

_WHEELS = 1.0  # how many points' pull the wheels' guess has
_GOOD = 0.8  # of the usual fit: a guess that fits this well is taken with no further search
_BAD = 0.45  # of the usual fit: under this, a scan with no odometry was not recognised
_BELIED = 0.08  # the fit under which a scan belies the wheels
_LEAP = 5.0  # usual steps beyond which the wheels' step is a restart, not a drive
_SURPRISE = 0.15  # the fit that it costs to be four usual errors from the wheels' guess
_SURPRISE_BLIND = 0.03  # and to be a radian, or a search's radius, from coasting on
_MEMORY = 0.05  # how fast what is usual follows the latest scan
_KEEP_AFTER, _KEEP_TURN, _KEEP_IDLE = 1.4, 0.2, 50  # cells, radians or scans between kept scans


@dataclass
class MotionStats:
    """What is usual for a robot, from which its tolerances are taken."""

    fit: float = 0.7
    conflict: float = 0.0  # the share of a scan that lies in free space, as passers-by do
    step: float = 0.5  # metres a scan
    slip: float = 0.1  # the wheels' error in a step, in metres
    skid: float = 0.1  # and in radians
    range: float = 0.0  # of its scans


@dataclass(eq=False)
class Odometer:
    """Keeps a robot's pose in its local map."""

    local: LocalMap
    usual: MotionStats = field(default_factory=MotionStats)
    pose: Pose = IDENTITY
    motion: Pose = IDENTITY  # the last step
    kept_at: Pose = IDENTITY  # where the last scan was put into the local map
    idle: int = 0  # scans since then

    @property
    def reach(self) -> float:
        """The longest step that can be a drive."""
        return max(_LEAP * self.usual.step, 10 * self.local.cell)

    def is_good(self, fit: Fit | None) -> bool:
        return fit is not None and fit.score >= _GOOD * self.usual.fit

    def match(self, scan: Singles, reported: Pose | None, *, leapt: bool) -> Fit | None:
        """Where the next scan was taken, given the wheels' step. None if it fits nowhere."""
        if reported is None:
            return self._blind(scan)
        fit = None if leapt else self._on_wheels(scan, compose(self.pose, reported))
        return fit or self._despite_wheels(scan, reported)

    def follow(self, fit: Fit) -> None:
        self.motion, self.pose, usual = between(self.pose, fit.pose), fit.pose, self.usual
        usual.fit += _MEMORY * (fit.score - usual.fit)
        usual.conflict += _MEMORY * (fit.conflict - usual.conflict)
        usual.step += _MEMORY * (gap(IDENTITY, self.motion)[0] - usual.step)

    def coast(self, step: Pose) -> None:
        self.motion, self.pose = step, compose(self.pose, step)

    def keep(self, scan: Singles, ring: Floats) -> bool:
        """Put the scan into the local map, unless the last kept one was taken at much this pose."""
        local, usual = self.local, self.usual
        distance, turn = gap(self.kept_at, self.pose)
        self.idle += 1
        moved = distance > _KEEP_AFTER * local.cell or turn > _KEEP_TURN
        if len(local.points) >= FEW and not moved and self.idle < _KEEP_IDLE:
            return False
        local.insert(scan, self.pose)
        self.kept_at, self.idle = self.pose, 0
        usual.range += min(distance / local.cell / 100, 1) * (typical_range(ring) - usual.range)
        return True

    def move_on(self) -> Pose | None:
        """After each stretch, recentre the local map. Returns its new frame, in the old one."""
        old, new = self.local.cell, cell_for(self.usual.range)
        if gap(IDENTITY, self.pose)[0] < STRETCH * old:
            return None
        frame = self.local.recentre(*self.pose[:2], old if abs(new / old - 1) < 0.2 else new)
        self.pose, self.kept_at = between(frame, self.pose), between(frame, self.kept_at)
        return frame

    def _on_wheels(self, scan: Singles, guess: Pose) -> Fit | None:
        """The wheels are believed as far as they have earned it, unless the scan belies them."""
        local, usual = self.local, self.usual
        best = surest = local.fit(scan, guess, _WHEELS)
        merit = 1.0
        if not self.is_good(best) or self._surprise(best, guess) > 1:
            coasting = local.fit(scan, compose(self.pose, self.motion))
            fits = [best, local.judge(scan, guess), coasting, *self._search(scan)]
            # After a long step much of the scan is new, and that is no fault of the wheels.
            distance, turn = gap(self.pose, guess)
            excuse = min(distance / (10 * local.cell) + turn, 0.5)
            merit, best = max(
                (self._merit(scan, f) + excuse * f.unseen - _SURPRISE * self._surprise(f, guess), f)
                for f in fits
            )
            surest = best if merit > _BELIED else max(fits)
        if self.is_good(surest):
            slip, skid = gap(surest.pose, guess)
            usual.slip += _MEMORY * (slip - usual.slip)
            usual.skid += _MEMORY * (skid - usual.skid)
        return best if merit > _BELIED else None

    def _blind(self, scan: Singles) -> Fit | None:
        guess = compose(self.pose, self.motion)
        first = self.local.fit(scan, guess)
        if self.is_good(first) and gap(first.pose, guess)[1] < 0.3:
            return first

        def merit(fit: Fit) -> float:
            distance, turn = gap(fit.pose, guess)
            return self._merit(scan, fit) - _SURPRISE_BLIND * (2 * distance / self.reach + turn)

        fits = [first, self.local.fit(scan, self.pose), *self._search(scan)]
        most, best = max((merit(fit), fit) for fit in fits)
        return best if most > _BAD * self.usual.fit else None

    def _despite_wheels(self, scan: Singles, reported: Pose) -> Fit | None:
        """The wheels restarted or are wrong, or scans were lost. Only a good fit is believed."""
        steps = (reported, self.motion, IDENTITY, (*self.motion[:2], *reported[2:]))
        best = max(self.local.fit(scan, compose(self.pose, step)) for step in steps)
        return best if self._merit(scan, best) >= _GOOD * self.usual.fit else None

    def _search(self, scan: Singles) -> list[Fit]:
        return self.local.search(scan, self.pose, self.reach / 2)

    def _surprise(self, fit: Fit, guess: Pose) -> float:
        distance, turn = gap(fit.pose, guess)
        usual = self.usual
        return distance / (4 * usual.slip + self.local.cell) + turn / (4 * usual.skid + 0.05)

    def _merit(self, scan: Singles, fit: Fit) -> float:
        """A passer-by can stand in free space, but only a wrong pose sees through a wall."""
        return fit.score - self.local.seen_through(scan, fit.pose)
