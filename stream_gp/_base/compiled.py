"""What every compiled kernel shares.

A replay must give the same bits on any machine. So kernels use no fast-math flag, sum floats in
a fixed order, and keep to operations that IEEE 754 defines exactly, which leaves out libm.
"""

import functools
import hashlib
import re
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

_PACKAGE = __name__.partition(".")[0]
_ROOT = Path(__file__).parents[__name__.count(".")]
# Kernels can only call what their module imports at its top, and all our imports are absolute.
_IMPORT = re.compile(rf"^from ({_PACKAGE}[\w.]*) import (\([^)]*|.*)".encode(), re.MULTILINE)

_F = TypeVar("_F", bound=Callable[..., Any])


@functools.cache
def _source(module: str) -> bytes | None:
    path = _ROOT.joinpath(*module.split("."))
    files = (path.with_suffix(".py"), path / "__init__.py")
    return next((file.read_bytes() for file in files if file.is_file()), None)


@functools.cache
def _imports(module: str) -> list[str]:
    names = []
    for parent, members in _IMPORT.findall(_source(module) or b""):
        names += [parent, *(parent + b"." + member for member in re.findall(rb"\w+", members))]
    return [name.decode() for name in names if _source(name.decode()) is not None]


def dependencies(module: str) -> list[str]:
    """The module, and all of ours that it imports, directly or not."""
    found = [module]
    for each in found:
        found += [name for name in dict.fromkeys(_imports(each)) if name not in found]
    return found


@functools.cache
def _fingerprint(module: str) -> str:
    sources = (_source(each) or b"" for each in dependencies(module))
    return hashlib.sha256(b"".join(sources)).hexdigest()


def kernel(function: _F) -> _F:
    """Compile on first use, and cache the machine code on disk."""
    return _compile(function, counts_references=True)


def lean_kernel(function: _F) -> _F:
    """A kernel that counts no references, and so takes each array in a third of the time.

    It can make no array, and must not be returned one by another kernel, as that would leak.
    """
    return _compile(function, counts_references=False)


def _compile(function: _F, counts_references: bool) -> _F:
    options: Any = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": counts_references}
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # nowhere to write the cache, as on a read-only file system
        return cast(_F, numba.njit(**options)(function))
    # numba looks only at a kernel's own file, so after an upgrade it would keep running the old
    # code of the kernels that it calls. It has no public way to widen that check.
    if index := getattr(getattr(compiled, "_cache", None), "_cache_file", None):
        index._source_stamp = _fingerprint(function.__module__)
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
