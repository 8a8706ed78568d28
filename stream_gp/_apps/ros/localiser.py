"""The robot's own localiser, such as AMCL: its map, its last report, and whether it needs help."""

import math
from collections import deque

import numpy as np
from scipy.ndimage import maximum_filter

from stream_gp._base.events import Points, Pose
from stream_gp._base.floor import OCCUPIED, OccupancyMap

_CARRY_METRES = 1  # a report is carried on by odometry this far. AMCL makes one each 0.25 m.
_CARRY_SECONDS = 0.3  # or, with no odometry, stands this long
_AGREE_METRES, _AGREE_RADIANS = 0.5, 0.3
_GRACE_SECONDS = 3  # from the first answer, for a latched report to arrive
_SILENT_METRES = 3  # a localiser that says nothing for so long has lost its pose
RESCUE_SECONDS = 10  # between rescues. It doubles while they do not help,
_LONGEST_REST_SECONDS = 160  # up to this.
_WALL_METRES, _LEAST_FIT = 0.25, 0.4  # a scan fits if this share of it lies so near to walls
_PROVING_FITS = 5  # in a row, after which a scan that does not fit is put down to clutter
_TRAIL = 200


class Localiser:
    def __init__(self) -> None:
        self.is_astray = False  # the site has said so, and the two have not agreed since
        self._report: tuple[float, Pose, Pose | None] | None = None  # with the odometry then
        self._trail: deque[tuple[float, Pose | None]] = deque(maxlen=_TRAIL)
        self._is_anchored, self._travel = True, 0.0
        self._due: float | None = None
        self._rest = RESCUE_SECONDS
        self._walls: OccupancyMap | None = None
        self._fits: int | None = None  # in a row

    @property
    def has_map(self) -> bool:
        return self._walls is not None

    @property
    def shares_frame(self) -> bool:
        """A site that was learned from a tour has a frame of its own, whatever map is published."""
        return self._fits != 0

    def set_map(self, grid: OccupancyMap) -> None:
        size = 2 * round(_WALL_METRES / grid.resolution) + 1
        near = maximum_filter(grid.cells == OCCUPIED, size).astype(np.int8)
        self._walls = OccupancyMap(near, grid.resolution, grid.origin) if near.any() else None

    def report(self, stamp: float, pose: Pose) -> None:
        self._report, self._is_anchored, self._travel = (stamp, pose, None), False, 0.0

    def pose_at(self, stamp: float, odometry: Pose | None) -> Pose | None:
        """Where it would put the robot at a scan. Call this for each scan, in order."""
        if self._trail and (last := self._trail[-1][1]) and odometry:
            self._travel += math.dist(last[:2], odometry[:2])
        self._trail.append((stamp, odometry))
        if self._report is None:
            return None
        then, pose, anchor = self._report
        if not self._is_anchored:
            nearest, anchor = min(self._trail, key=lambda each: abs(each[0] - then))
            if abs(nearest - then) > _CARRY_SECONDS:  # it is latched, or by another clock
                then, anchor = stamp, odometry
            self._report, self._is_anchored = (then, pose, anchor), True
        if anchor is None or odometry is None:
            return pose if abs(stamp - then) <= _CARRY_SECONDS else None
        return _carried(pose, anchor, odometry) if self._travel <= _CARRY_METRES else None

    def compare(self, reported: Pose | None, pose: Pose) -> None:
        if reported and agree(reported, pose):
            self.is_astray, self._rest = False, RESCUE_SECONDS

    def check_fit(self, pose: Pose, points: Points) -> bool:
        """Whether a scan at a pose of the site's lies on the map's walls, if there is a map."""
        if (walls := self._walls) is None or not len(points):
            return walls is None
        x, y, heading = _carried((0, 0, 0), walls.origin, pose)
        ends = (points @ [1, 1j]) * np.exp(1j * heading) + complex(x, y)
        cells = np.floor(np.column_stack([ends.imag, ends.real]) / walls.resolution).astype(int)
        cells = cells[((cells >= 0) & (cells < walls.cells.shape)).all(axis=1)]
        fits = bool(walls.cells[cells[:, 0], cells[:, 1]].sum() >= _LEAST_FIT * len(points))
        run = self._fits or 0
        self._fits = run + 1 if fits or run >= _PROVING_FITS else 0
        return fits

    def needs_rescue(self, now: float) -> bool:
        self._due = now + _GRACE_SECONDS if self._due is None else self._due
        has_none = self._report is None or self._travel > _SILENT_METRES
        return (has_none or self.is_astray) and now >= self._due

    def note_rescue(self, now: float) -> None:
        self._due, self._rest = now + self._rest, min(2 * self._rest, _LONGEST_REST_SECONDS)


def agree(a: Pose, b: Pose) -> bool:
    turn = abs(math.remainder(a[2] - b[2], math.tau))
    return math.dist(a[:2], b[:2]) <= _AGREE_METRES and turn <= _AGREE_RADIANS


def _carried(pose: Pose, start: Pose, end: Pose) -> Pose:
    """The pose, moved as something else has moved from `start` to `end`."""
    turn = pose[2] - start[2]
    step = complex(end[0] - start[0], end[1] - start[1]) * complex(math.cos(turn), math.sin(turn))
    return pose[0] + step.real, pose[1] + step.imag, math.remainder(end[2] + turn, math.tau)
