"""The part of space that the inputs use. A frame is a (2, d) array of lower and upper ends."""

import numpy as np

from stream_gp._base.compiled import Floats, Mask, kernel, lean_kernel

HUGE = 1e150  # coordinates are clipped to this wherever they are added or squared

_TRIMMED = 64  # one bag in so many may stick out of the frame
_WILD = 8  # and one in so many may hold a wild reading,
_REACH = 2.0  # which is one that lies this many widths beyond the rest
_EXCUSED = 8  # one axis in so many may move: among hundreds, some always have long tails
_OUTGROWN = 0.25
_SHRUNK = 0.2


@kernel
def extent(points: Floats) -> Floats:
    """The frame of one bag: NaN on an axis where it has no coordinate."""
    frame = np.empty((2, points.shape[1]))
    write_extent(points, frame)
    return frame


@lean_kernel
def write_extent(points: Floats, frame: Floats) -> None:
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(len(points)):
            low = points[i, axis] if points[i, axis] < low else low
            high = points[i, axis] if points[i, axis] > high else high
        frame[0, axis] = min(max(low, -HUGE), HUGE) if low <= high else np.nan
        frame[1, axis] = min(max(high, -HUGE), HUGE) if low <= high else np.nan


@kernel
def enclose(extents: Floats) -> Floats:
    """The frame round nearly all of some bags, given as (bag, 2, d) extents. NaN means unseen."""
    frame, bags = np.empty(extents.shape[1:]), len(extents)
    for axis in range(extents.shape[2]):
        lows, highs = extents[:, 0, axis], extents[:, 1, axis]
        low, high = _ends(lows, highs, bags // _WILD, -np.inf, np.inf)
        reach = _REACH * (high - low)
        least, most = (low - reach, high + reach) if low < high else (-np.inf, np.inf)
        low, high = _ends(lows, highs, bags // _TRIMMED, least, most)
        frame[:, axis] = (low, high) if low < high else _ends(lows, highs, 0, least, most)
    return frame


@kernel
def _ends(lows: Floats, highs: Floats, skip: int, least: float, most: float) -> tuple[float, float]:
    """The lowest low and the highest high between two limits, after skipping some of each."""
    return _nth_least(lows, 1.0, skip, least), -_nth_least(highs, -1.0, skip, -most)


@kernel
def _nth_least(values: Floats, sign: float, n: int, limit: float) -> float:
    least = np.full(n + 1, np.inf)
    for value in values:
        value *= sign
        if limit <= value < least[n]:
            place = n
            while place > 0 and value < least[place - 1]:
                least[place] = least[place - 1]
                place -= 1
            least[place] = value
    return float(least[n]) if least[n] < np.inf else np.nan


@kernel
def has_moved(old: Floats, new: Floats) -> bool:
    """Whether the inputs have left the old frame, or now fill only a corner of it."""
    moved = 0
    for axis in range(old.shape[1]):
        width, new_width = old[1, axis] - old[0, axis], new[1, axis] - new[0, axis]
        excess = max(old[0, axis] - new[0, axis], new[1, axis] - old[1, axis])
        appeared = np.isnan(width) and not np.isnan(new_width)
        moved += appeared or excess > _OUTGROWN * width or 0 < new_width < _SHRUNK * width
    return bool(moved > old.shape[1] // _EXCUSED)


@lean_kernel
def has_stayed(frame: Floats, extents: Floats) -> bool:
    """A quick test: none of these bags has left the frame, and many span a good part of it."""
    for axis in range(frame.shape[1]):
        width, wide = frame[1, axis] - frame[0, axis], 0
        least, most = frame[0, axis] - _OUTGROWN * width, frame[1, axis] + _OUTGROWN * width
        for bag in range(len(extents)):
            low, high = extents[bag, 0, axis], extents[bag, 1, axis]
            if low < least or high > most:
                return False
            wide += high - low > _SHRUNK * width
        if wide <= 2 * len(extents) // _WILD:
            return False
    return True


def within_reach(frame: Floats, extents: Floats) -> Mask:
    """Which bags lie in or near the frame, unlike those that a former sensor left behind."""
    origin, width = origin_and_width(frame)
    far = (extents[:, 0] < origin - _REACH * width) | (
        extents[:, 1] > origin + (1 + _REACH) * width
    )
    return np.asarray(far.sum(axis=1) <= len(width) // _EXCUSED)


def origin_and_width(frame: Floats) -> tuple[Floats, Floats]:
    """The frame with a positive width on every axis, even one that is constant or unseen."""
    low, high = np.where(np.isnan(frame).any(axis=0), 0.0, frame)
    width = np.where(high - low > 1 / HUGE, high - low, np.maximum(np.abs(low), 1.0))
    return (low + high - width) / 2, width


@kernel
def deviations(points: Floats, origin: Floats, width: Floats) -> Floats:
    """Standard deviations as shares of the width. An axis that does not vary gets a usual one."""
    spreads = np.full(points.shape[1], 0.3)
    for axis in range(points.shape[1]):
        count = total = squares = 0.0
        for i in range(len(points)):
            value = (points[i, axis] - origin[axis]) / width[axis]
            if abs(value) < 1e6:  # which NaN is not
                count, total, squares = count + 1, total + value, squares + value * value
        variance = squares / count - (total / count) * (total / count)
        if variance > 1e-12:
            spreads[axis] = np.sqrt(variance)
    return spreads
