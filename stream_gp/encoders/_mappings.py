"""The mappings from raw readings to points, shared by the transformers and the service."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import kernel
from stream_gp._base.events import Scan

Points = NDArray[np.float64]


def changes(signature: Any, threshold: float) -> Points:
    """The positions at which the normalised derivative exceeds `threshold`, up or down."""
    points = derivatives(signature)
    return points[np.abs(points[:, 1]) > threshold, :1]


def derivatives(signature: Any) -> Points:
    """A point (i, derivative) for each pair of neighbours, in units of the signature's range."""
    values = _numbers(signature, "a signature")
    if values.ndim != 1 or len(values) < 2:
        raise ValueError("a signature must be a flat list of at least two numbers")
    halves = _finite(values, "a signature") / 2  # so that no difference overflows
    return cells(np.diff(halves) / (np.ptp(halves) or 1))


def cells(array: Any, most: float = np.inf) -> Points:
    """A point for each cell: its indices, then its value. `most` limits the coordinates."""
    values = _finite(_numbers(array, "an array"), "an array")
    if values.ndim == 0:
        raise ValueError("an array must be a list, not a single number")
    if values.size * (values.ndim + 1) > most:
        raise ValueError(f"an array of shape {values.shape} is too large")
    indices = np.indices(values.shape).reshape(values.ndim, values.size)
    return np.column_stack([*indices, values.ravel()])


def end_points(
    ranges: Any,
    start: float | None = None,
    step: float | None = None,
    max_range: float | None = None,
    heading: float | None = None,
) -> Points:
    """Where each beam that returned hit. By default the beams are spread round a full circle."""
    lengths = _numbers(ranges, "a scan's ranges")
    if lengths.ndim != 1:
        raise ValueError("a scan's ranges must be a flat list of numbers")
    if step is None:
        step = 2 * np.pi / max(len(lengths), 1)
    first = (start or 0) + (heading or 0)
    if not math.isfinite(first + step * len(lengths)):
        raise ValueError("a scan's start, step and heading must be finite")
    if max_range is not None and not max_range > 0:
        raise ValueError("a scan's max_range must be positive")
    directions = _directions(float(first), float(step), len(lengths))
    return _hits(np.ascontiguousarray(lengths), directions, min(float(max_range or np.inf), 1e300))


def scan_points(scan: Scan, heading: float = 0.0) -> Points:
    """A mounted scanner's end points in the robot's frame, turned by `heading`."""
    ranges, start, step = _numbers(scan.ranges, "a scan's ranges"), scan.start, scan.step
    if scan.min_range:
        ranges = np.where(ranges < scan.min_range, 0.0, ranges)
    if scan.upside_down:
        start, step = -start, -(math.tau / max(ranges.size, 1) if step is None else step)
    if scan.mount is None:
        return end_points(ranges, start, step, scan.max_range, heading)
    x, y, yaw = scan.mount
    points = end_points(ranges, start + yaw, step, scan.max_range, heading)
    cos, sin = math.cos(heading), math.sin(heading)
    points += np.round([cos * x - sin * y, sin * x + cos * y], 6)
    return points


@functools.lru_cache(maxsize=16)  # a laser's beams point the same way in every scan
def _directions(first: float, step: float, count: int) -> Points:
    angles = first + step * np.arange(count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


@kernel
def _hits(lengths: Points, directions: Points, longest: float) -> Points:
    """Machines differ in the last bit of a sine. Rounding to micrometres hides that."""
    points, count = np.empty((len(lengths), 2)), 0
    for beam, length in enumerate(lengths):
        if 0 < length < longest:
            for axis in range(2):
                points[count, axis] = np.rint(directions[beam, axis] * length * 1e6) / 1e6
            count += 1
    return points[:count].copy()


def _numbers(values: Any, what: str) -> Points:
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{what} must hold only numbers, in rows of equal length") from None


def _finite(values: Points, what: str) -> Points:
    if not np.isfinite(values).all():
        raise ValueError(f"{what} has a missing, NaN or infinite value")
    return values
