"""What every compiled kernel shares.

A replay must give the same bits on any machine. So kernels use no fast-math flag, sum floats in
a fixed order, and keep to operations that IEEE 754 defines exactly, which leaves out libm.
"""

import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]
Ints: TypeAlias = NDArray[np.int64]
Bits: TypeAlias = NDArray[np.uint32]
Mask: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]

WORD = 32

# The packages whose kernels each package's kernels call.
_LEARNERS = ("_geometry", "_winnow", "_classifiers")
_CALLS = {"_tracking": ("_tracking",), "_places": ("_tracking", "_places")}

_F = TypeVar("_F", bound=Callable[..., Any])


@functools.cache
def _fingerprint(package: str) -> str:
    """Changes with any of the files whose kernels the package's kernels may call."""
    here = Path(__file__)
    folders = (here.with_name(name) for name in _CALLS.get(package, _LEARNERS))
    sources = [here, *(file for folder in folders for file in sorted(folder.glob("*.py")))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sources)).hexdigest()


def kernel(function: _F) -> _F:
    """Compile on first use, and cache the machine code on disk."""
    try:
        compiled = numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # nowhere to write the cache, as on a read-only file system
        return cast(_F, numba.njit(error_model="numpy")(function))
    # numba looks only at a kernel's own file, so after an upgrade it would keep running the old
    # code of the kernels that it calls. It has no public way to widen that check.
    if index := getattr(getattr(compiled, "_cache", None), "_cache_file", None):
        package = Path(function.__code__.co_filename).parent.name
        index._source_stamp = (index._source_stamp, _fingerprint(package))
    return cast(_F, compiled)


@kernel
def exp(x: float) -> float:
    """A reproducible exponential, within 0.1% for |x| up to 10."""
    power = max(0.0, 1.0 + x / 65536.0)
    for _ in range(16):
        power *= power
    return power


def _popcount(_context: Any, word: Any) -> Any:
    return numba.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


popcount: Callable[[np.uint64], int] = cast(Any, intrinsic(_popcount))
