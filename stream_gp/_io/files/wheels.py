"""Finds a robot's raw wheel odometry in a CARMEN log, whose poses SLAM may have corrected."""

import math

from stream_gp._base.events import Pose

_ORIGIN = (0.0, 0.0, 0.0)
_MOUNTING = 1.0  # metres: a laser this near the robot's centre, and facing its way, may be on it
_SAME_HEADING = 1e-4  # radians, which allows for the rounding in a log


class Wheels:
    """Gives each scan its odometry, or None. It never passes a scan's pose on as odometry.

    A scan line's odometry fields are used once they have differed from its pose: until then they
    may be a copy of it. Otherwise the ODOM lines are used. GMapping restarts those from the
    corrected pose after each scan, so there only their steps are raw, and the steps are summed.
    """

    def __init__(self) -> None:
        self.latest: Pose | None = None  # the newest ODOM line
        self._has_own_fields = False
        self._scan_pose: Pose | None = None  # until the next ODOM line
        self._restart: tuple[Pose, Pose] | None = None  # the same place by ODOM and by the wheels
        self._reports = 0  # since the last scan or restart
        self._scans = self._scans_with_reports = 0

    def report(self, pose: Pose) -> None:
        """Take an ODOM line."""
        if pose == self._scan_pose and pose != self.latest:
            self._restart = pose, self._summed() or _ORIGIN
        else:
            self._reports += 1
        self.latest, self._scan_pose = pose, None

    def at_scan(self, pose: Pose | None, fields: Pose | None) -> Pose | None:
        reported, self._reports, self._scan_pose = self._reports > 0, 0, pose
        self._scans += 1
        self._scans_with_reports += reported
        if pose and fields and fields != _ORIGIN:  # converters write zeros for "unknown"
            turned = abs(math.remainder(pose[2] - fields[2], math.tau)) > _SAME_HEADING
            self._has_own_fields |= turned or math.dist(pose[:2], fields[:2]) > _MOUNTING
        if self._has_own_fields:
            return fields
        if self._restart and not (reported and 2 * self._scans_with_reports > self._scans):
            return None  # the log keeps the restarts, but not the steps
        return self._summed()

    def _summed(self) -> Pose | None:
        if not (self._restart and self.latest):
            return self.latest
        (x0, y0, heading0), (x, y, heading) = self._restart
        dx, dy, turn = self.latest[0] - x0, self.latest[1] - y0, heading - heading0
        cos, sin = math.cos(turn), math.sin(turn)
        return (
            round(x + cos * dx - sin * dy, 6),
            round(y + sin * dx + cos * dy, 6),
            round(math.remainder(self.latest[2] + turn, math.tau), 6),
        )
