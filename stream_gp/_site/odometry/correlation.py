"""Finding points in a map with no first guess: turns from normals, then shifts by correlation."""

import math
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from stream_gp._base.compiled import Floats, Singles, kernel
from stream_gp._site.odometry.grid import SIDE, Bytes
from stream_gp._site.odometry.matching import placed
from stream_gp._site.odometry.poses import Pose, bearing, pose_of

DIRECTIONS = 72  # bins in a histogram of normals
VOTERS = 48  # points that vote
COARSE = 2  # cells in a coarse one
WINDOW = 16  # coarse shifts along each axis: a row of them is one machine vector
STRIDE = SIDE // COARSE + WINDOW  # a table has a border of half a window
SECTORS = 7  # a table's byte has a bit for each sector of normals, and one more for free space
FREE, EVERY_WAY = 128, 127

_SWEEP = 2.0  # coarse cells by which a typical voter moves from one turn of a sweep to the next


@kernel
def directions(points: Singles) -> Singles:
    """The root of the histogram of normals, so that one long wall does not drown the rest."""
    histogram = np.zeros(DIRECTIONS, np.float32)
    for i in range(len(points)):
        if points[i, 2] or points[i, 3]:
            at = bearing(np.float64(points[i, 2]), np.float64(points[i, 3])) * DIRECTIONS
            histogram[int(at)] += 1 - (at - int(at))
            histogram[(int(at) + 1) % DIRECTIONS] += at - int(at)
    for k in range(DIRECTIONS):
        histogram[k] = math.sqrt(histogram[k])
    return histogram


@kernel
def sample(points: Singles, histogram: Singles, most: int) -> Singles:
    """An even choice of points, but with more posts and more that face a rare way: those fix the
    shift.
    """
    weights, total = np.empty(len(points)), 0.0
    for i in range(len(points)):
        at = int(bearing(np.float64(points[i, 2]), np.float64(points[i, 3])) * DIRECTIONS + 0.5)
        weights[i] = 1 / (1 + histogram[at % DIRECTIONS]) if points[i, 2] or points[i, 3] else 0.5
        total += weights[i]
    chosen, count, credit = np.empty((most, points.shape[1]), np.float32), 0, 0.5
    for i in range(len(points)):
        credit += weights[i] * most / total
        if credit >= 1 and count < most:
            for column in range(points.shape[1]):
                chosen[count, column] = points[i, column]
            count, credit = count + 1, credit - 1
    return chosen[:count]


@kernel
def turns(histogram: Singles, target: Singles, most: int) -> Floats:
    """The angles that best turn one histogram of normals into another, best first."""
    twice, fit = np.empty(2 * DIRECTIONS, np.float32), np.zeros(DIRECTIONS, np.float32)
    for k in range(DIRECTIONS):
        twice[k] = twice[k + DIRECTIONS] = target[k]
    for k in range(DIRECTIONS):
        weight, turned = histogram[k], twice[k:]
        for shift in range(DIRECTIONS):
            fit[shift] += weight * turned[shift]
    peaks, found = np.empty(DIRECTIONS, np.int64), 0
    for k in range(DIRECTIONS):
        peaks[found] = k
        found += fit[k - 1] < fit[k] >= fit[k + 1 - DIRECTIONS]
    angles = np.empty(min(most, found))
    for count in range(len(angles)):
        for k in range(count + 1, found):
            if fit[peaks[k]] > fit[peaks[count]]:
                peaks[k], peaks[count] = peaks[count], peaks[k]
        best = peaks[count]
        before, after = fit[best - 1] - fit[best], fit[best + 1 - DIRECTIONS] - fit[best]
        angles[count] = (best + (before - after) / (before + after) / 2) * math.tau / DIRECTIONS
    return angles


def sweep(voters: Singles, cell: float) -> Floats:
    """Every turn, if the voters are mostly posts, whose normals give none. Otherwise no turn."""
    if 2 * np.count_nonzero(voters[:, 2:4].any(axis=1)) >= len(voters):
        return np.empty(0)
    squares = np.sort(voters[:, 0] * voters[:, 0] + voters[:, 1] * voters[:, 1])
    count = int(math.tau * math.sqrt(squares[len(voters) // 2]) / (_SWEEP * COARSE * cell)) + 1
    return np.arange(count, dtype=float) * (math.tau / count)


@kernel
def score_table(points: Singles, free: Bytes, cell: float) -> Bytes:
    """For each coarse cell, the sectors that its surfaces face into, or else whether it is free."""
    table = np.zeros(STRIDE * STRIDE, np.uint8)
    for row in range(SIDE // COARSE):
        for column in range(SIDE // COARSE):
            at = 2 * row * SIDE + 2 * column
            both = 192 >> (at & 7)
            if free[at >> 3] & free[(at + SIDE) >> 3] & both == both:
                table[(row + WINDOW // 2) * STRIDE + column + WINDOW // 2] = FREE
    for i in range(len(points)):
        # The four nearest cells and the two nearest sectors, so that no boundary splits a vote.
        u = points[i, 0] / (COARSE * cell) + STRIDE / 2 - 0.5
        v = points[i, 1] / (COARSE * cell) + STRIDE / 2 - 0.5
        if 0 <= u < STRIDE - 1 and 0 <= v < STRIDE - 1:
            nx, ny = np.float64(points[i, 2]), np.float64(points[i, 3])
            first = int(bearing(nx, ny) * SECTORS + SECTORS - 0.5)
            sectors = 1 << first % SECTORS | 1 << (first + 1) % SECTORS if nx or ny else EVERY_WAY
            corner = int(v) * STRIDE + int(u)
            for at in (corner, corner + 1, corner + STRIDE, corner + STRIDE + 1):
                table[at] = table[at] & EVERY_WAY | sectors
    return table


def _vote(_context: Any, scores: Any, table: Any, corner: Any, sector: Any) -> Any:
    """Add one point's vote to the score of every shift: 1 on a like surface, -1 in free space.

    numba does not vectorise rows this short, so the vectors are written out.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        row, index = ir.VectorType(ir.IntType(8), WINDOW), ir.IntType(64)
        totals, cells = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:2], args[:2], strict=True)
        )
        one = builder.insert_element(row(None), builder.trunc(args[3], row.element), index(0))
        facing = builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), WINDOW)(None))
        for k in range(WINDOW):
            source = builder.gep(cells, [builder.add(args[2], index(k * STRIDE))])
            target = builder.bitcast(builder.gep(totals, [index(k * WINDOW)]), row.as_pointer())
            seen = builder.load(builder.bitcast(source, row.as_pointer()), align=1)
            hit = builder.icmp_signed(">", builder.and_(seen, facing), row(None))
            free = builder.icmp_signed("<", seen, row(None))
            vote = builder.sub(builder.sext(free, row), builder.sext(hit, row))
            builder.store(builder.add(builder.load(target, align=1), vote), target, align=1)

    return numba.void(scores, table, numba.int64, numba.int64), build


_add_votes = cast(Any, intrinsic(_vote))


@kernel
def correlate(
    voters: Singles, table: Bytes, cell: float, guess: Pose, reach: int
) -> tuple[int, Pose]:
    """The best score among the shifts within `reach` coarse cells of the guess, and its pose."""
    coarse, half = COARSE * cell, WINDOW // 2
    scores: NDArray[np.int8] = np.zeros(WINDOW * WINDOW, np.int8)
    for i in range(len(voters)):
        x, y, nx, ny = placed(voters, i, guess)
        u, v = x / coarse + (STRIDE / 2 - half), y / coarse + (STRIDE / 2 - half)
        if 0 <= u <= STRIDE - WINDOW and 0 <= v <= STRIDE - WINDOW:
            sector = 1 << int(bearing(nx, ny) * SECTORS) if nx or ny else EVERY_WAY
            _add_votes(scores, table, int(v) * STRIDE + int(u), sector)
    best = np.int32(-(1 << 30))
    for at in range(WINDOW * WINDOW):
        # One maximum over score, nearness and index, which vectorises. The nearest wins a tie.
        du, dv = np.int32(at % WINDOW - half), np.int32(at // WINDOW - half)
        key = np.int32((scores[at] << 16) + ((255 - du * du - dv * dv) << 8) + at)
        best = max(best, key if max(abs(du), abs(dv)) <= reach else np.int32(-(1 << 30)))
    row, column = divmod(int(np.int64(best)) & 255, WINDOW)
    x, y = guess[0] + (column - half) * coarse, guess[1] + (row - half) * coarse
    return int(np.int64(best)) >> 16, (x, y, guess[2], guess[3])


@kernel
def correlate_at(
    voters: Singles, angles: Floats, table: Bytes, cell: float, x: float, y: float, reach: int
) -> Floats:
    """`correlate` round (x, y) at each angle, as rows of the score and the pose."""
    found = np.empty((len(angles), 5))
    for k in range(len(angles)):
        score, pose = correlate(voters, table, cell, pose_of(x, y, angles[k]), reach)
        found[k, 0] = score
        found[k, 1], found[k, 2], found[k, 3], found[k, 4] = pose
    return found
