"""The stored format: a versioned, checksummed tree of plain data and arrays. It holds no code."""

import hashlib
import struct
from typing import Any

import msgspec
import numpy as np

_MAGIC = b"streamgp"
_HEADER = struct.Struct("<8sI32s")  # magic, the part's version, SHA-256 of the body
_ARRAY = 1  # the MessagePack extension code
_DTYPES = frozenset({"|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"})


class FormatError(ValueError):
    """Stored data cannot be read."""


class NewerError(FormatError):
    """The data comes from a newer release, which can still read it. It must not be discarded."""


class DamagedError(FormatError):
    """The data is cut short, corrupt, or not ours."""


def pack(tree: Any, version: int = 1) -> bytes:
    """Encode nested dicts, lists, structs, strings, bytes, numbers and numeric arrays."""
    body = msgspec.msgpack.encode(tree, enc_hook=_pack_numpy)
    return _HEADER.pack(_MAGIC, version, hashlib.sha256(body).digest()) + body


def version_of(data: bytes) -> int:
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise DamagedError("not stream_gp data: its header is missing")
    version: int = _HEADER.unpack_from(data)[1]
    if not version:
        raise DamagedError("the data is damaged: its header has no version")
    return version


def unpack(data: bytes, newest: int = 1) -> Any:
    """Decode what `pack` wrote. Tuples come back as lists, and arrays as writable copies."""
    if (version := version_of(data)) > newest:
        raise NewerError(
            f"stored in format {version} by a newer release, and this one reads up to format "
            f"{newest}: upgrade stream_gp"
        )
    body = memoryview(data)[_HEADER.size :]
    if hashlib.sha256(body).digest() != _HEADER.unpack_from(data)[2]:
        raise DamagedError("the data is damaged or cut short: its checksum does not match")
    try:
        return msgspec.msgpack.decode(body, ext_hook=_unpack_array)
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise DamagedError(f"the data is damaged: {error}") from error


def _pack_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.str in _DTYPES:
        fields = (value.dtype.str, value.shape, value.tobytes())
        return msgspec.msgpack.Ext(_ARRAY, msgspec.msgpack.encode(fields))
    raise TypeError(f"cannot store a {type(value).__name__}: the format holds plain data only")


def _unpack_array(code: int, data: memoryview) -> Any:
    dtype, shape, raw = msgspec.msgpack.decode(data, type=tuple[str, list[int], bytes])
    if code != _ARRAY or dtype not in _DTYPES:
        raise ValueError(f"unknown array type {dtype!r}")
    return np.frombuffer(raw, dtype).reshape(shape).copy()
