"""Kernels check no index, so what they are given from a stored site is checked here."""

import zlib
from typing import Any

import numpy as np

from stream_gp._site.odometry.grid import MAX_POINTS, Bytes
from stream_gp._storage.schemas import expect, shaped

_FARTHEST = 1e12  # no stored number is larger


def finite(values: Any) -> Any:
    expect((np.abs(np.asarray(values, float)) < _FARTHEST).all(), "the numbers")
    return values


def rows(values: Any, dtype: type, columns: int, most: float = MAX_POINTS) -> Any:
    expect(len(values) <= most, "the points")
    return finite(shaped(values, dtype, (len(values), columns), "the points"))


def cell(size: float) -> float:
    expect(0.01 < size < 100, "the cells")
    return size


def inflated(data: bytes, size: int) -> Bytes:
    try:
        raw = zlib.decompressobj().decompress(data, size + 1)
    except zlib.error as error:
        raise ValueError(f"a grid cannot be inflated: {error}") from None
    expect(len(raw) == size, "the grid's cells")
    return np.frombuffer(raw, np.uint8).copy()
