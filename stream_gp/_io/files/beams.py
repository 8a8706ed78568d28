"""Where a scan's beams point, and how many of them a maximum range has cut off."""

import math
from collections.abc import Sequence

import numpy as np

from stream_gp._base.events import Points, Signature
from stream_gp._io.files.source import Origin

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}

# What scanners write for "no return", in metres: 15 bits of millimetres, and SICK's two codes.
_NO_RETURN = ((32.75, 32.77), (50.0, 51.25), (80.0, 82.0))
_UNITS = "if they are not metres, give --range-unit"
_EARLY = 20  # scans after which a log with no return at all is reported, since it may be live


def spread(beams: int, degrees: float) -> tuple[float, float]:
    """The first beam's angle and the step, in radians, of a sweep centred straight ahead.

    A round count, such as 180 or 360, is a sweep without its last beam. So is a full circle,
    unless its count, such as 361, shows that the first beam comes again.
    """
    if not 0 < degrees <= 360:
        raise ValueError(f"the field of view must be above 0 and at most 360 degrees: {degrees:g}")
    lacks_last = beams % 10 == 0 or (degrees == 360 and (beams % 10 != 1 or beams < 100))
    return -math.radians(degrees) / 2, math.radians(degrees) / max(beams - (not lacks_last), 1)


def signature(ranges: list[float], max_range: float | None = None) -> Signature:
    """A beam with no return takes `max_range`, or else the row's greatest value."""
    if max_range is None:
        greatest = max(filter(math.isfinite, ranges), default=0.0)
        return Signature([value if math.isfinite(value) else greatest for value in ranges])
    return Signature([length if 0 < length < max_range else max_range for length in ranges])


class LongBeams:
    """Counts the beams that look like returns, but are dropped for their length."""

    def __init__(self, origin: Origin, max_range: float) -> None:
        self._origin, self._max_range = origin, max_range
        self._scans = self._kept = self._dropped = 0

    def count(self, ranges: Sequence[float] | Points, reach: float = math.inf) -> None:
        lengths = np.array(ranges)
        self._kept += int(((lengths > 0) & (lengths < self._max_range)).sum())
        long = lengths[np.isfinite(lengths) & (lengths >= self._max_range)]
        if self._kept:
            long = long[long < reach]
            for low, high in _NO_RETURN:
                long = long[(long < low) | (long > high)]
        self._dropped += len(long)
        self._scans += 1
        if self._scans == _EARLY and self._dropped and not self._kept:
            self._origin.warn(None, f"so far every beam is {self._beyond}; {_UNITS}")

    @property
    def _beyond(self) -> str:
        return f"beyond --max-range {self._max_range:g}"

    def note(self) -> None:
        if self._dropped and not self._kept:
            raise self._origin.error(None, f"every beam is {self._beyond}; {_UNITS}")
        if self._dropped:
            share = self._dropped / (self._dropped + self._kept)
            remark = f"{self._dropped:,} returns ({share:.1%}) were dropped as {self._beyond}"
            self._origin.warn(None, f"{remark}; {_UNITS}" if share > 0.5 else remark)
