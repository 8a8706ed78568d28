"""Signs that a robot's scanner or wheels are not telling the truth."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.matching import Surfaces
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, compose, gap

_PATIENCE = 8  # scans for which a scanner may be blind or repeat itself, or the wheels be wrong
_PROOF = 3  # signs that prove a mirrored scanner, or a second robot
_TURN = 0.2  # radians of motion that can be judged; in metres it is two cells
_COVER = 0.5  # metres across which all of a covered scanner's returns lie
_FEW = 32  # oriented points, more than can lie within that
_FADING = 0.05  # of a sign of a second robot, in each scan
_NOTHING_FREE = np.zeros(SIDE * SIDE // 8, np.uint8)


@dataclass
class ScannerCheck:
    """Notices a scanner that sees nothing, or that sends one scan again while the wheels turn."""

    digest: int = 0
    empty: int = 0  # scans in a row
    repeats: int = 0  # since the scan last changed, and the wheels' motion meanwhile
    motion: Pose = IDENTITY
    frozen: bool = False

    @property
    def blind(self) -> bool:
        return self.empty >= _PATIENCE

    def is_news(self, ring: Floats, scan: Singles, step: Pose, cell: float) -> bool:
        empty = len(scan) < _FEW and (len(ring) < 3 or np.ptp(ring[:, :2], 0).max() < _COVER)
        self.empty = self.empty + 1 if empty else 0
        digest, self.digest = self.digest, zlib.crc32(ring.data)
        if empty or digest != self.digest:
            self.repeats, self.motion, self.frozen = 0, IDENTITY, False
            return not empty
        self.repeats, self.motion = self.repeats + 1, compose(self.motion, step)
        distance, turn = gap(IDENTITY, self.motion)
        self.frozen |= self.repeats >= _PATIENCE // 2 and (distance > 2 * cell or turn > _TURN)
        return False


@dataclass
class WheelCheck:
    """Compares the wheels' motion with the scans', whenever either is large enough to judge."""

    by_wheels: Pose = IDENTITY
    by_scans: Pose = IDENTITY
    slips: int = 0  # drives on which they disagreed, less those on which they agreed
    skids: int = 0  # the same for turns
    reversals: int = 0  # turns in a row that went opposite ways
    turned_alike: bool = False
    wrong: bool = False

    @property
    def opposed(self) -> bool:
        return self.reversals >= _PROOF

    def compare(self, reported: Pose, seen: Pose, cell: float) -> None:
        wheels = self.by_wheels = compose(self.by_wheels, reported)
        scans = self.by_scans = compose(self.by_scans, seen)
        (driven, turned), (distance, turn) = gap(IDENTITY, wheels), gap(IDENTITY, scans)
        distance, turn = max(driven, distance), max(turned, turn)
        if distance <= 2 * cell and turn <= _TURN:
            return
        self.by_wheels = self.by_scans = IDENTITY
        slip, skid = gap(wheels, scans)
        if distance > 2 * cell:
            self.slips = _counted(self.slips, 2 * slip > distance)
        if turn > _TURN:
            opposite = 2 * gap(wheels, (*scans[:3], -scans[3]))[1] < turn < skid
            self.reversals = self.reversals + 1 if opposite else 0
            self.turned_alike |= 4 * skid < turn
            self.skids = _counted(self.skids, 2 * skid > turn)
        worst = max(self.slips, self.skids)
        self.wrong = worst >= _PATIENCE or (self.wrong and worst > 0)


@dataclass
class MirrorCheck:
    """Whether the scans are being turned over, because the scanner is upside down."""

    flipped: bool = False
    signs: int = 0  # scans that fitted only as their mirror images
    proven: bool = False  # the site has borne out the way in which they are read now

    def weigh(self, *, mirrored: bool) -> None:
        self.signs = self.signs + 1 if mirrored else max(self.signs - 1, 0)
        if self.signs >= _PROOF:
            self.flipped, self.signs = not self.flipped, 0


@dataclass
class NameCheck:
    """Notices scans that keep coming back to a place that the robot has just been taken from."""

    left: list[tuple[Singles, Pose | None]] = field(default_factory=list)  # scans and their wheels
    returns: float = 0.0
    shared: bool = False

    def tick(self) -> None:
        self.returns = max(self.returns - _FADING, 0.0)
        self.shared &= self.returns > 0

    def leave(self, scan: Singles, wheels: Pose | None) -> None:
        self.left = [*self.left[1 - _PROOF :], (scan, wheels)]

    def look_back(self, scan: Singles, wheels: Pose | None, cell: float, reach: float) -> None:
        for earlier, then in self.left:
            step = between(then, wheels) if then and wheels else IDENTITY
            if gap(IDENTITY, step)[0] < reach:
                place = Surfaces(earlier, _NOTHING_FREE, cell)
                if 2 * place.tally(scan, place.align(scan, step, 1.0, SIDE)).agree > len(scan):
                    self.returns = min(self.returns + 1, _PROOF)
                    self.shared |= self.returns > _PROOF - 1
                    return


def _counted(count: int, wrong: bool) -> int:
    return min(count + 1, _PATIENCE) if wrong else max(count - 1, 0)
