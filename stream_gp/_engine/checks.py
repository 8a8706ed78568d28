"""The limits on an event's names and numbers. Those on its points are in `readings`."""

import math

import numpy as np

from stream_gp._base.events import Name, Points, Pose, Reason, RefusedError, Scan
from stream_gp._base.keys import MAX_KEY_BYTES, is_integer, is_text
from stream_gp._io.json.sizes import MAX_TEXT

LATEST_TIME = 1e11  # seconds: the year 5138

_MOST_TURNS = 1.5  # no scanner sweeps further than this
_MAX_INTEGER = 10**MAX_TEXT


def check_key(key: bytes) -> None:
    if len(key) > MAX_KEY_BYTES:
        raise RefusedError("invalid_key", f"the key is over {MAX_KEY_BYTES} bytes")
    if not (is_text(key) or is_integer(key)):
        raise RefusedError("invalid_key", "the key is neither UTF-8 nor a binary integer")


def text(name: Name, what: str, reason: Reason = "invalid_message") -> str:
    if isinstance(name, str):
        if len(name) <= MAX_TEXT:
            return name
    elif abs(name) < _MAX_INTEGER:  # compared first, as Python refuses to write out a huge one
        return str(name)
    raise RefusedError(reason, f"{what} is over {MAX_TEXT} characters")


def text_bytes(name: str) -> int:
    """The most memory that its characters take, with the copy that Python keeps in UTF-8."""
    return len(name) if name.isascii() else 8 * len(name)


def check_time(time: float | None) -> None:
    if time is not None and not math.isfinite(time):
        raise RefusedError("invalid_message", "a time is NaN or infinite")


def check_pose(pose: Pose, what: str = "the odometry") -> None:
    if not all(map(math.isfinite, pose)):
        raise RefusedError("invalid_points", f"{what} is NaN or infinite")


def check_units(scan: Scan, points: Points) -> None:
    """Refuse a scan in degrees or millimetres. One filler for every beam is a blind scanner's."""
    if (turns := abs(scan.step or 0) * (len(scan.ranges) - 1) / math.tau) > _MOST_TURNS:
        detail = f"the beams span {turns:.3g} turns: angles are radians, not degrees"
        raise RefusedError("invalid_points", detail)
    if not len(points) and scan.max_range:
        returns = np.unique(scan.ranges[np.isfinite(scan.ranges) & (scan.ranges > 0)])
        if np.count_nonzero(returns > 10 * scan.max_range) > max(len(returns) // 2, 1):
            detail = "the beams are far beyond the scan's max_range: lengths are metres"
            raise RefusedError("invalid_points", detail)
