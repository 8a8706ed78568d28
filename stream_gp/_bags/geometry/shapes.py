"""Convex components. Each is a unit shape, moved to a centre and scaled on every axis."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from stream_gp._base.compiled import Floats, Mask

NORMS = {"box": np.inf, "cross-polytope": 1.0, "ellipsoid": 2.0}


@runtime_checkable
class Shape(Protocol):
    """A convex shape of your own, which should fit in the cube from -1 to 1."""

    def contains(self, offsets: Floats) -> Mask:
        """Which rows of an (n, d) array lie in the shape."""


@dataclass(frozen=True, eq=False)
class Region:
    """One component. An axis that it does not bound has an infinite radius."""

    shape: str | Shape
    centre: Floats
    radii: Floats


def check_shape(shape: object) -> None:
    if not (shape in NORMS if isinstance(shape, str) else isinstance(shape, Shape)):
        raise ValueError(f"shape must be one of {list(NORMS)} or a Shape, not {shape!r}")


def contains(shape: str | Shape, centres: Floats, radii: Floats, points: Floats) -> Mask:
    """Which components hold each point, as (points, components). Boundaries are inside.

    A point with a missing (NaN) coordinate lies only in components that leave that axis unbounded.
    """
    with np.errstate(all="ignore"):
        gaps = points[:, None] - centres
        offsets = np.where(np.isinf(radii) | (gaps == 0), 0.0, gaps / radii)
        if isinstance(shape, str):
            inside = np.linalg.norm(offsets, NORMS[shape], axis=2) <= 1
        else:
            inside = shape.contains(offsets.reshape(-1, points.shape[1]))
    return np.reshape(inside, offsets.shape[:2]) & ~np.isnan(offsets).any(axis=2)
