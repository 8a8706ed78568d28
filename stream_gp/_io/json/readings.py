"""A bag's reading as points, within the limits."""

import msgspec
import numpy as np

from stream_gp._base.compiled import kernel
from stream_gp._base.events import Array, Points, Reading, RefusedError, Scan, Signature
from stream_gp._base.settings import ModelSettings
from stream_gp._io.json import sizes
from stream_gp.encoders import _mappings

MAX_COORDINATE = 1e30


def to_points(reading: Reading, settings: ModelSettings, north_up: bool = True) -> Points:
    """An (n, d) array in C order, where d means nothing if n is 0.

    A scan's points are in the robot's frame, and then turned by its heading if `north_up`.
    """
    if isinstance(reading, np.ndarray):
        points = reading
    else:
        try:
            points = _mapped(reading, settings, north_up)
        except ValueError as error:  # how the mappings refuse a reading
            raise RefusedError("invalid_points", str(error)) from None
    count, dimension = points.shape
    if count > settings.max_points or dimension > settings.max_dimensions:
        sizes.check_points(count, settings.max_points)
        sizes.check_dimension(dimension, settings.max_dimensions)
    points = np.ascontiguousarray(points, np.float64)
    if not _in_range(points):
        detail = f"a coordinate is NaN, or beyond {MAX_COORDINATE:g}"
        raise RefusedError("invalid_points", detail)
    return points


def _mapped(reading: Scan | Signature | Array, settings: ModelSettings, north_up: bool) -> Points:
    if isinstance(reading, Scan):
        return end_points(reading, north_up)
    if isinstance(reading, Array):
        points = _mappings.cells(reading.cells, sizes.MAX_COORDINATES)
        if b'"' in msgspec.json.encode(reading.cells):  # NumPy reads "1.5" as a number
            raise ValueError("an array must hold only numbers, not text")
        return points
    if settings.signature_mapping == "changes":
        return _mappings.changes(reading.values, settings.change_threshold)
    if settings.signature_mapping == "derivatives":
        return _mappings.derivatives(reading.values)
    return _mappings.cells(reading.values)


def end_points(scan: Scan, north_up: bool = True) -> Points:
    return _mappings.scan_points(scan, (scan.heading or 0.0) if north_up else 0.0)


@kernel
def _in_range(points: Points) -> bool:
    outside = 0
    for value in points.ravel():
        outside += not abs(value) <= MAX_COORDINATE  # NaN fails every comparison
    return outside == 0
