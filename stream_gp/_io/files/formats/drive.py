"""A robot's drive as NumPy arrays: a matrix of ranges with a row for each scan, and its angles."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from stream_gp._base.events import Bag, Points, Scan
from stream_gp._io.files.beams import METRES, LongBeams
from stream_gp._io.files.carmen import MAX_RANGE
from stream_gp._io.files.discs import Discs
from stream_gp._io.files.formats import Format
from stream_gp._io.files.formats.npz import arrays_of
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source

_RANGES = {"ranges": "m", "centimetres": "cm"}  # the matrix's name, and the unit that it implies


def _claims(source: Source) -> bool:
    if source.path and source.can_reopen and source.start.startswith(b"PK"):
        with suppress(BadZipFile), ZipFile(source.path) as archive:
            names = {name.removesuffix(".npy") for name in archive.namelist()}
            return "angles" in names and not names.isdisjoint(_RANGES)
    return False


def _read(source: Source, options: ReadOptions) -> Iterator[Bag]:
    """As in a laser log, `pose` serves only to label the scans."""
    arrays = arrays_of(source)

    def take(name: str, *shape: int) -> Any:
        array = arrays.get(name)
        if array is not None and (array.shape != shape or array.dtype.kind not in "iuf"):
            cause = f"`{name}` must be numbers of shape {shape}, not {array.dtype} {array.shape}"
            raise source.error(None, cause)
        return array

    name = next(filter(arrays.__contains__, _RANGES))
    scans, beams = len(np.atleast_1d(arrays[name])), arrays["angles"].size
    ranges, (start, step) = take(name, scans, beams), _sweep(source, take("angles", beams))
    unit = METRES[_RANGES[name] if options.range_unit == "m" else options.range_unit]
    times, wheels, poses = take("time", scans), take("odometry", scans, 3), take("pose", scans, 3)
    offset = take("mount", 2 if np.size(arrays.get("mount", ())) == 2 else 3)
    if offset is not None and not np.isfinite(offset).all():
        raise source.error(None, "`mount` is not finite")
    mount: Any = None if offset is None else (*map(float, offset), 0.0)[:3]
    max_range = options.max_range or MAX_RANGE
    discs, long_beams = Discs.parse(options.landmark), LongBeams(source, max_range)
    if discs and poses is None:
        raise source.error(None, "--landmark needs the array `pose`")
    for i, row in enumerate(ranges):
        lengths = (unit * row.astype(np.float64)).round(6)
        long_beams.count(lengths)
        bag = Bag(f"scan-{i}", Scan(lengths, start, step, max_range, mount=mount))
        bag.time, bag.odometry = _known(times, i), _known(wheels, i)
        if pose := _known(poses, i):
            bag.label = discs.label(*pose[:2])
        if options.tracked:
            bag.robot = source.robot
        yield bag
    long_beams.note()
    discs.note_unvisited(source)


def _sweep(source: Source, angles: Points) -> tuple[float, float]:
    """The first beam's angle, and the step."""
    angles = angles.astype(np.float64)
    if len(angles) > 1 and np.isfinite(angles).all() and 0 < np.ptp(angles) < 1.1 * math.tau:
        step = (angles[-1] - angles[0]) / (len(angles) - 1)
        if np.allclose(np.diff(angles), step, rtol=0.01, atol=0):
            return float(angles[0]), float(step)
    raise source.error(None, "`angles` must be evenly spaced radians, over at most one turn")


def _known(array: Points | None, i: int) -> Any:
    """A scan's time or pose. NaN means that it is not known."""
    if array is None or not np.isfinite(array[i]).all():
        return None
    return float(array[i]) if array.ndim == 1 else tuple(map(float, array[i]))


FORMAT = Format(
    name="a drive in NumPy arrays",
    read=_read,
    options={
        "id_prefix",
        "robot",
        "label_file",
        "landmark",
        "max_range",
        "range_unit",
        "untracked",
    },
    claims=_claims,
    timed=True,
)
