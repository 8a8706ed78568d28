"""What has been seen from one spot of the site, and from the few metres round it."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Mask, Singles, kernel
from stream_gp._site.odometry.correlation import DIRECTIONS, STRIDE
from stream_gp._site.odometry.grid import MAX_POINTS, Bytes
from stream_gp._site.odometry.mapping import resampled
from stream_gp._site.odometry.matching import CONFLICTS, UNSEEN, Surfaces, moved
from stream_gp._site.odometry.poses import Pose, inverse
from stream_gp._site.odometry.scans import HITS

SPACING = 16  # cells round its origin that a submap serves
WATCHED = 30  # cells within which a surface can come or go; farther off, a small turn looks so
STEADY = 3  # kept scans that must have seen a point in the open, which a passer-by does not manage


class Difference(NamedTuple):
    """What a later pass found, as points in the submap's frame."""

    unseen: Singles
    appeared: Singles
    vanished: Mask  # among the submap's own points

    @property
    def size(self) -> int:
        return len(self.unseen) + len(self.appeared) + int(np.count_nonzero(self.vanished))

    def only_unseen(self) -> "Difference":
        return Difference(self.unseen, self.appeared[:0], np.zeros_like(self.vanished))


class Source(NamedTuple):
    robot: str  # that first saw the place
    bag: int  # how many scans the site had seen by then
    blur: float = 0.0  # 0 for what a robot saw, up to 1 for an imported map with fat walls


class Submap(Surfaces):
    """It never changes. Its points are rounded as they are stored, so a restore is exact."""

    def __init__(self, points: Singles, free: Bytes, cell: float, source: Source) -> None:
        if len(points) > MAX_POINTS:
            points = points[np.argsort(_squares(points), kind="stable")[:MAX_POINTS]]
        units = _units(cell)
        super().__init__(np.rint(points / units) * units, free, cell)
        self.source = source

    @classmethod
    def unpacked(cls, packed: NDArray[np.int16], free: Bytes, cell: float, source: Source) -> Self:
        return cls(packed * _units(cell), free, cell, source)

    @property
    def packed(self) -> NDArray[np.int16]:
        return np.array(np.rint(self.points / _units(self.cell)), np.int16)

    @property
    def spacing(self) -> float:
        return SPACING * self.cell

    @property
    def nbytes(self) -> int:
        """With its rows in the atlas's index."""
        own = self.points.nbytes + self.starts.nbytes + self.free.nbytes
        return own + STRIDE * STRIDE + 4 * DIRECTIONS

    def difference(self, later: Surfaces, points: Singles, pose: Pose) -> Difference:
        """`points` are those of `later` that count, and `pose` is its frame in this one."""
        said, points = self.verdicts(points, pose), moved(points, pose)
        vanished = later.conflicts(self.points, inverse(pose), self.cell)
        unseen, appeared = _sort_out(points, said, self.points, vanished, WATCHED * self.cell)
        return Difference(points[unseen], points[appeared], vanished)

    def refreshed(self, later: Surfaces, pose: Pose, found: Difference) -> "Submap":
        """With what has come or gone. The points that stay do not move, so it cannot drift."""
        free = resampled(np.unpackbits(later.free), later.cell, inverse(pose), self.cell)
        points = np.concatenate([self.points[~found.vanished], found.unseen, found.appeared])
        return Submap(points, self.free | np.packbits(free), self.cell, self.source)


@kernel
def _sort_out(
    points: Singles, said: Bytes, own: Singles, vanished: Mask, watched: float
) -> tuple[Mask, Mask]:
    """Which points are unseen, and near enough for a full submap to take; and which have appeared.
    Those that have `vanished` too far off to tell are struck out.
    """
    farthest = np.float64(0)
    for j in range(len(own)):
        square = np.float64(own[j, 0] * own[j, 0] + own[j, 1] * own[j, 1])
        farthest, vanished[j] = max(farthest, square), vanished[j] and square < watched * watched
    unseen, appeared = np.empty(len(points), np.bool_), np.empty(len(points), np.bool_)
    for i in range(len(points)):
        square = np.float64(points[i, 0] * points[i, 0] + points[i, 1] * points[i, 1])
        unseen[i] = said[i] == UNSEEN and (len(own) < MAX_POINTS or square < farthest)
        steady = said[i] == CONFLICTS and points[i, HITS] >= STEADY
        appeared[i] = steady and square < watched * watched
    return unseen, appeared


def _squares(points: Singles) -> Singles:
    return points[:, 0] * points[:, 0] + points[:, 1] * points[:, 1]


def _units(cell: float) -> Singles:
    """A position is kept to about a centimetre, and a normal to half a degree."""
    return np.array([cell / 32, cell / 32, 1 / 127, 1 / 127, 1], np.float32)
