"""One robot's motion from scan to scan, found by matching each scan with its local map."""

from dataclasses import dataclass, field

from stream_gp._base.compiled import Singles
from stream_gp._site.odometry.local_map import Fit, LocalMap
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, compose, gap

_FEW = 8  # points, below which a scan says nothing
_WHEELS = 1.0  # how many points' pull the wheels' guess has
_GOOD = 0.8  # of the usual fit: a guess that fits this well is taken with no further search
_BAD = 0.45  # of the usual fit: under this, a scan with no odometry was not recognised
_BELIED = 0.08  # the fit under which a scan belies the wheels
_LEAP = 5.0  # usual steps beyond which the wheels' step is a restart, not a drive
_SURPRISE = 0.15  # the fit that it costs to be four usual errors from the wheels' guess
_SURPRISE_BLIND = 0.03  # and to be a radian, or a search's radius, from coasting on
_MEMORY = 0.05  # how fast what is usual follows the latest scan


@dataclass
class Habits:
    """What is usual for a robot, from which its tolerances are taken."""

    fit: float = 0.7
    conflict: float = 0.0  # the share of a scan that lies in free space, as passers-by do
    step: float = 0.5  # metres a scan
    slip: float = 0.1  # the wheels' error in a step, in metres
    skid: float = 0.1  # and in radians


@dataclass(eq=False)
class Odometer:
    """Keeps a robot's pose in its local map."""

    local: LocalMap
    wheels: Pose | None = None  # their last reading
    usual: Habits = field(default_factory=Habits)
    pose: Pose = IDENTITY
    motion: Pose = IDENTITY  # the last step
    coasting: bool = False  # the last scan fitted nowhere, so its pose is only a guess

    def advance(self, scan: Singles, wheels: Pose | None) -> bool:
        """Move on to the next scan. False if it does not follow on from the last ones.

        One scan that fits nowhere may be a crowd, or the ground on a bump. Two are a break.
        """
        reported = between(self.wheels, wheels) if self.wheels and wheels else None
        self.wheels, usual = wheels, self.usual
        reach = max(_LEAP * usual.step, 10 * self.local.cell)
        leapt = reported is not None and gap(IDENTITY, reported)[0] > reach
        if min(len(scan), len(self.local.points)) < _FEW:
            self._move(compose(self.pose, reported if reported and not leapt else IDENTITY))
            return not leapt
        if reported is None:
            fit = self._blind(scan, reach / 2)
        elif leapt:
            fit = self._after_leap(scan, reported)
        else:
            fit = self._on_wheels(scan, compose(self.pose, reported), reach / 2)
        if fit is None and (leapt or self.coasting):
            return False
        self.coasting = fit is None
        self._move(fit.pose if fit else compose(self.pose, reported or self.motion))
        if fit:
            usual.fit += _MEMORY * (fit.score - usual.fit)
            usual.conflict += _MEMORY * (fit.conflict - usual.conflict)
            usual.step += _MEMORY * (gap(IDENTITY, self.motion)[0] - usual.step)
        return True

    def _move(self, pose: Pose) -> None:
        self.motion, self.pose = between(self.pose, pose), pose

    def _on_wheels(self, scan: Singles, guess: Pose, radius: float) -> Fit | None:
        """The wheels are believed as far as they have earned it, unless the scan belies them."""
        local, usual = self.local, self.usual
        best = surest = local.fit(scan, guess, _WHEELS)
        merit = 1.0
        if best.score < _GOOD * usual.fit or self._surprise(best, guess) > 1:
            fits = [best, local.judge(scan, guess), *self._alternatives(scan, radius)]
            # After a long step much of the scan is new, and that is no fault of the wheels.
            distance, turn = gap(self.pose, guess)
            excuse = min(distance / (10 * local.cell) + turn, 0.5)
            merit, best = max(
                (self._merit(scan, f) + excuse * f.unseen - _SURPRISE * self._surprise(f, guess), f)
                for f in fits
            )
            surest = best if merit > _BELIED else max(fits)
        if surest.score >= _GOOD * usual.fit:
            slip, skid = gap(surest.pose, guess)
            usual.slip += _MEMORY * (slip - usual.slip)
            usual.skid += _MEMORY * (skid - usual.skid)
        return best if merit > _BELIED else None

    def _blind(self, scan: Singles, radius: float) -> Fit | None:
        guess = compose(self.pose, self.motion)
        first = self.local.fit(scan, guess)
        if first.score >= _GOOD * self.usual.fit and gap(first.pose, guess)[1] < 0.3:
            return first

        def merit(fit: Fit) -> float:
            distance, turn = gap(fit.pose, guess)
            return self._merit(scan, fit) - _SURPRISE_BLIND * (distance / radius + turn)

        fits = [first, self.local.fit(scan, self.pose), *self.local.search(scan, self.pose, radius)]
        most, best = max((merit(fit), fit) for fit in fits)
        return best if most > _BAD * self.usual.fit else None

    def _after_leap(self, scan: Singles, reported: Pose) -> Fit | None:
        """The wheels started again from zero, or scans were lost. Only a good fit is believed."""
        steps = (reported, self.motion, IDENTITY)
        best = max(self.local.fit(scan, compose(self.pose, step)) for step in steps)
        return best if self._merit(scan, best) >= _GOOD * self.usual.fit else None

    def _alternatives(self, scan: Singles, radius: float) -> list[Fit]:
        coasting = self.local.fit(scan, compose(self.pose, self.motion))
        return [coasting, *self.local.search(scan, self.pose, radius)]

    def _surprise(self, fit: Fit, guess: Pose) -> float:
        distance, turn = gap(fit.pose, guess)
        usual = self.usual
        return distance / (4 * usual.slip + self.local.cell) + turn / (4 * usual.skid + 0.05)

    def _merit(self, scan: Singles, fit: Fit) -> float:
        """A passer-by can stand in free space, but only a wrong pose sees through a wall."""
        return fit.score - self.local.seen_through(scan, fit.pose)
