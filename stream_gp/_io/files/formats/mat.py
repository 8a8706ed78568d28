"""MATLAB files, laid out as the multi-instance benchmarks of Andrews and others are."""

import io
import math
from collections.abc import Iterator
from typing import Any

from stream_gp._base.events import Bag
from stream_gp._io.files.arrays import ARRAY_OPTIONS, MOST_BYTES, read_arrays, too_large, whole
from stream_gp._io.files.formats import Format
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import InputError, Source, quoted

_WANTED = ("features", "bag_ids", "labels")


def _read(source: Source, options: ReadOptions) -> Iterator[Bag]:
    if source.start.startswith(b"MATLAB 7.3"):
        raise source.error(None, "this is MATLAB's HDF5 format: save it again with -v7")
    try:
        arrays = _load(source)
    except InputError:
        raise
    except Exception as error:  # SciPy's reader raises many kinds
        raise source.error(None, f"the MATLAB file is damaged or cut short ({error})") from None
    return read_arrays(source, arrays, options)


def _load(source: Source) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    file = io.BytesIO(whole(source))
    held = {name: (shape, kind) for name, shape, kind in whosmat(file)}
    if not {"features", "bag_ids"} <= held.keys():
        found = ", ".join(map(quoted, list(held)[:8])) or "none"
        cause = f"it needs the variables 'features', 'bag_ids' and perhaps 'labels', not {found}"
        raise source.error(None, cause)
    wanted = {name: held[name] for name in _WANTED if name in held}
    if any(kind in ("cell", "struct") for _, kind in wanted.values()):
        raise source.error(None, "'features', 'bag_ids' and 'labels' must be matrices of numbers")
    if (
        sum(8 * math.prod(shape) for shape, kind in wanted.values() if kind != "sparse")
        > MOST_BYTES
    ):
        raise too_large(source)
    loaded = loadmat(file, variable_names=list(wanted))
    return {name: loaded[name] for name in wanted}


FORMAT = Format(
    name="a MATLAB file",
    read=_read,
    options=ARRAY_OPTIONS,
    claims=lambda source: source.start.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file")),
)
