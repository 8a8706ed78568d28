"""Every behaviour of a box on a sample in the unit cube, and the cells that boxes make."""

import itertools
import math

import numpy as np

from stream_gp._base.compiled import Floats
from stream_gp.regions._limits import Limits

# Faces lie just off half way between coordinates, so that rounded data does not fall on them.
_SPLIT = 0.5 + math.pi / 10_000
_ROUNDING = 1e-9  # lengths that differ by less than this are taken to be equal


def boxes(points: Floats, limits: Limits) -> tuple[Floats, Floats]:
    """The centres and radii of boxes that show every behaviour, smallest first.

    A box's behaviour is fixed by the run of the sample's coordinates that it spans on each axis.
    Different runs may hold the same points.
    """
    axes = [np.unique(column) for column in points.T]
    counts = [len(values) * (len(values) + 1) // 2 for values in axes]
    limits.require_room(math.prod(counts), "boxes")
    choices = np.array(list(itertools.product(*map(range, counts))))
    runs = [_runs(values)[:, choices[:, axis]] for axis, values in enumerate(axes)]
    before, low, first, last, high, after = np.stack(runs, axis=-1)

    # A radius must span the run, stop short of both neighbours, and be near the other axes' radii.
    least = np.maximum((last - first) / 2, limits.min_radius)
    most = np.minimum((after - before) / 2 * (1 - _ROUNDING), limits.max_radius)
    least = np.maximum(least, least.max(axis=1, keepdims=True) / limits.max_aspect)
    most = np.minimum(most, most.min(axis=1, keepdims=True) * limits.max_aspect)
    fits = (least <= most).all(axis=1)

    radii = limits.allowed(_inside((high - low) / 2, least, most))
    centres = _inside(
        (low + high) / 2,
        np.maximum(last - radii, before + radii),
        np.minimum(first + radii, after - radii),
    )
    tightest = np.argsort(np.log(radii[fits]).sum(axis=1), kind="stable")
    return centres[fits][tightest], radii[fits][tightest]


def box_probes(centres: Floats, radii: Floats, limits: Limits) -> Floats:
    """The middle of each cell of the grid that the boxes' faces draw."""
    middles = []
    for faces in np.concatenate([centres - radii, centres + radii]).T:
        faces.sort()
        apart = np.diff(faces) > _ROUNDING
        middles.append((faces[:-1] + faces[1:])[apart] / 2)
    limits.require_room(math.prod(map(len, middles)), "cells")
    return np.array(list(itertools.product(*middles)))


def _runs(values: Floats) -> Floats:
    """For each run of the values: its ends, the faces outside them, and its neighbours."""
    margin = _SPLIT / len(values)
    inner = values[:-1] + _SPLIT * np.diff(values)
    faces = np.concatenate([[values[0] - margin], inner, [values[-1] + margin]])
    padded = np.concatenate([[-np.inf], values, [np.inf]])
    i, j = np.triu_indices(len(values))
    return np.stack([padded[i], faces[i], values[i], values[j], faces[j + 1], padded[j + 2]])


def _inside(wanted: Floats, low: Floats, high: Floats) -> Floats:
    """The wanted value if it is allowed. If not, one near it but clear of the limits."""
    margin = np.minimum(high - low, np.abs(wanted - np.clip(wanted, low, high))) / 2
    inside: Floats = np.clip(wanted, low + margin, high - margin)
    return inside
