"""NumPy's .npz and .npy files. Nothing in them is unpickled."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from stream_gp._base.events import Bag
from stream_gp._io.files.arrays import ARRAY_OPTIONS, MOST_BYTES, read_arrays, too_large, whole
from stream_gp._io.files.formats import Format
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import InputError, Source


def _claims(source: Source) -> bool:
    if source.start.startswith(b"PK"):  # a zip archive starts with its first member's name
        return source.suffix == ".npz" or b".npy" in source.start
    return source.start.startswith(b"\x93NUMPY")


def _read(source: Source, options: ReadOptions) -> Iterator[Bag]:
    return read_arrays(source, arrays_of(source), options)


def arrays_of(source: Source) -> dict[str, Any]:
    try:
        return _load(source)
    except InputError:
        raise
    except Exception as error:  # NumPy, zipfile and zlib each raise their own
        cause = f"the NumPy file is damaged or cut short ({error})"
        if "allow_pickle" in str(error):
            cause = "it holds pickled objects, which could run code; use np.savez(file, *bags)"
        raise source.error(None, cause) from None


def _load(source: Source) -> dict[str, Any]:
    loaded = np.load(io.BytesIO(whole(source)), allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return {source.robot: loaded}
    if sum(member.file_size for member in loaded.zip.infolist()) > MOST_BYTES:
        raise too_large(source)
    return {name: np.asarray(loaded[name]) for name in loaded.files}


FORMAT = Format(name="a NumPy file", read=_read, options=ARRAY_OPTIONS, claims=_claims)
