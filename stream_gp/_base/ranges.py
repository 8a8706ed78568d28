"""Which beams of a scan are measurements, by the limits that its driver states."""

import math

import numpy as np
from numpy.typing import NDArray

_NEAR_LIMIT = 0.99  # some drivers fill in a little less than the limit


def measured(
    ranges: NDArray[np.floating], range_min: float | None, range_max: float | None
) -> NDArray[np.float64]:
    """The ranges, with NaN for no return.

    By REP 117 both limits are measurements, and some drivers set them to the scan's own extremes.
    Others write a limit for every beam that did not return. So a lone beam at a limit is a return,
    and several are not.

    >>> measured(np.array([2.0, 5.5]), 0.1, 5.5).tolist()
    [2.0, 5.5]
    >>> measured(np.array([2.0, 5.5, 5.5]), 0.1, 5.5).tolist()
    [2.0, nan, nan]
    """
    with np.errstate(all="ignore"):  # drivers compare in single precision
        single = ranges.astype(np.float32)
        low, high = np.float32(range_min or 0), np.float32(range_max or math.inf)
    kept = np.isfinite(single) & (single > 0) & (single >= low) & (single <= high)
    longest = single.max(initial=0, where=kept)
    for filler in (low, longest) if longest >= _NEAR_LIMIT * high else (low,):
        if np.count_nonzero(filled := single == filler) > 1:
            kept &= ~filled
    return np.where(kept, ranges, np.nan).astype(np.float64, copy=False)
