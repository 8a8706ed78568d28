"""Finding points in a map with no first guess: turns from normals, then shifts by correlation."""

import math
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from stream_gp._base.compiled import Floats, Singles, kernel
from stream_gp._site.odometry.grid import SIDE, Bytes
from stream_gp._site.odometry.poses import Pose, bearing, pose_of

DIRECTIONS = 72  # bins in a histogram of normals
VOTERS = 48  # points that vote
COARSE = 2  # cells in a coarse one
WINDOW = 16  # coarse shifts along each axis: a row of them is one machine vector
STRIDE = SIDE // COARSE + WINDOW  # a table has a border of half a window
SECTORS = 7  # a table's byte has a bit for each sector of normals, and one more for free space
FREE, EVERY_WAY = 128, 127

_SWEEP = 2.0  # coarse cells by which a typical voter moves from one turn of a sweep to the next
_CENTRE = (STRIDE - WINDOW) / 2  # the corner of the window round a table's origin
_BYTE, _WORD = ir.IntType(8), ir.IntType(32)

# The best shift is one maximum over score, nearness and index. So the nearest wins a tie.
_SHIFTS = np.indices((WINDOW, WINDOW), np.int32).reshape(2, -1) - WINDOW // 2
_RINGS = np.abs(_SHIFTS).max(axis=0)
_TIES = (((255 - (_SHIFTS**2).sum(axis=0)) << 8) + np.arange(WINDOW * WINDOW)).astype(np.int32)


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


def _window(builder: Any, corner: Any) -> Any:
    """Load the cells under every shift, as one vector."""
    row = ir.VectorType(_BYTE, WINDOW).as_pointer()
    starts = (builder.gep(corner, [_WORD(k * STRIDE)]) for k in range(WINDOW))
    rows = [builder.load(builder.bitcast(start, row), align=1) for start in starts]
    while len(rows) > 1:
        lanes = list(range(2 * rows[0].type.count))
        both = ir.VectorType(_WORD, len(lanes))(lanes)
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows = [builder.shuffle_vector(a, b, both) for a, b in pairs]
    return rows[0]


def _count(_context: Any, scores: Any, table: Any, votes: Any) -> Any:
    """The score of every shift: each vote is 1 on a like surface, and -1 in free space. A vote is
    its window's corner in the table, and a byte of sectors. Zero is no vote.

    numba does not vectorise rows this short. Written as one vector, the scores stay in registers.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kinds = zip(signature.args, args, strict=True)
        scores, table, votes = (context.make_array(k)(context, builder, a) for k, a in kinds)
        window = ir.VectorType(_BYTE, WINDOW * WINDOW)
        total = cgutils.alloca_once_value(builder, zero := window(None))
        with cgutils.for_range(builder, votes.nitems) as loop:
            vote = builder.load(builder.gep(votes.data, [loop.index]))
            with builder.if_then(builder.icmp_signed("!=", vote, _WORD(0)), likely=True):
                seen = _window(builder, builder.gep(table.data, [builder.lshr(vote, _WORD(8))]))
                one = builder.insert_element(zero, builder.trunc(vote, _BYTE), _WORD(0))
                facing = builder.shuffle_vector(one, one, ir.VectorType(_WORD, window.count)(None))
                alike = builder.and_(seen, facing)
                hit = builder.sext(builder.icmp_signed(">", alike, zero), window)
                free = builder.sext(builder.icmp_signed("<", seen, zero), window)
                builder.store(builder.add(builder.load(total), builder.sub(free, hit)), total)
        target = builder.bitcast(scores.data, window.as_pointer())
        builder.store(builder.load(total), target, align=1)

    return numba.void(scores, table, votes), build


_count_votes = cast(Any, intrinsic(_count))


@kernel
def as_ballots(voters: Singles) -> Singles:
    """Rows of x, y, and the sector of the normal as a fraction. That is negative for a post."""
    rows = np.empty((3, len(voters)), np.float32)
    for i in range(len(voters)):
        nx, ny = np.float64(voters[i, 2]), np.float64(voters[i, 3])
        rows[0, i], rows[1, i] = voters[i, 0], voters[i, 1]
        rows[2, i] = bearing(nx, ny) * SECTORS if nx or ny else -1
    return rows


@kernel
def correlate(
    ballots: Singles, table: Bytes, cell: float, guess: Pose, reach: int
) -> tuple[int, Pose]:
    """The best score among the shifts within `reach` coarse cells of the guess, and its pose."""
    coarse, half, single, word = COARSE * cell, WINDOW // 2, np.float32, np.int32
    u0, v0 = single(guess[0] / coarse + _CENTRE), single(guess[1] / coarse + _CENTRE)
    cos, sin = single(guess[2] / coarse), single(guess[3] / coarse)
    turn, last = single(bearing(guess[2], guess[3]) * SECTORS), single(STRIDE - WINDOW)
    votes = np.empty(ballots.shape[1], np.int32)
    for i in range(len(votes)):  # with no branch and no wide type, so that it vectorises
        u = u0 + cos * ballots[0, i] - sin * ballots[1, i]
        v = v0 + sin * ballots[0, i] + cos * ballots[1, i]
        sector = word(word(1) << word(ballots[2, i] + turn))
        sector = word((sector | sector >> SECTORS) & EVERY_WAY)
        sector = word(EVERY_WAY) if ballots[2, i] < 0 else sector
        vote = word(word(word(word(v) * STRIDE) + word(u)) << 8 | sector)
        votes[i] = vote if (u >= 0) & (u <= last) & (v >= 0) & (v <= last) else word(0)
    scores: NDArray[np.int8] = np.empty(WINDOW * WINDOW, np.int8)
    _count_votes(scores, table, votes)
    best = lowest = word(-(1 << 30))
    for at in range(WINDOW * WINDOW):
        key = word(word(word(scores[at]) << 16) + _TIES[at])
        best = max(best, key if _RINGS[at] <= word(reach) else lowest)
    row, column = divmod(int(np.int64(best)) & 255, WINDOW)
    x, y = guess[0] + (column - half) * coarse, guess[1] + (row - half) * coarse
    return int(np.int64(best)) >> 16, (x, y, guess[2], guess[3])


@kernel
def correlate_at(
    voters: Singles, angles: Floats, table: Bytes, cell: float, x: float, y: float, reach: int
) -> Floats:
    """`correlate` round (x, y) at each angle, as rows of the score and the pose."""
    found, ballots = np.empty((len(angles), 5)), as_ballots(voters)
    for k in range(len(angles)):
        score, pose = correlate(ballots, table, cell, pose_of(x, y, angles[k]), reach)
        found[k, 0] = score
        found[k, 1], found[k, 2], found[k, 3], found[k, 4] = pose
    return found
