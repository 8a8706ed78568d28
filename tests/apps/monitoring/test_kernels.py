"""The drift kernels, against slow and obvious forms."""

import numpy as np
import pytest

from stream_gp._engine.drift.events import _moments
from stream_gp._engine.drift.novelty import _cells, _nearest


def bits(cells):
    return set(np.flatnonzero(np.unpackbits(cells.view(np.uint8))))


def test_moments():
    points = np.random.default_rng(0).normal(1e6, 3, (40, 3))
    assert np.allclose(_moments(points).T, [points.mean(axis=0), points.std(axis=0)])


@pytest.mark.parametrize("dimensions", [1, 2])
def test_points_share_a_bit_when_they_share_a_cell(dimensions):
    points = np.random.default_rng(0).uniform(-1, 1, (300, dimensions))
    scale = np.array([4.0, 2.0])[:dimensions]
    pairs = {(*np.floor(p * scale), *bits(_cells(p[None], scale))) for p in points}
    cells, hashed = {pair[:-1] for pair in pairs}, {pair[-1] for pair in pairs}
    assert len(pairs) == len(cells) <= len(hashed) + 2  # the hash may collide
    assert bits(_cells(points, scale)) == hashed


def test_nearest_is_by_jaccard_distance_among_the_old_enough():
    random = np.random.default_rng(0)
    bag, *memory = (_cells(random.random((9, 4)), np.full(4, 4.0)) for _ in range(31))
    distances = [1 - len(bits(bag) & bits(old)) / len(bits(bag) | bits(old)) for old in memory[:20]]
    found = _nearest(bag, np.array(memory), np.arange(30), 19)
    assert found == (np.argmin(distances), pytest.approx(min(distances)))
