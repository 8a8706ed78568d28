import numpy as np
import pytest
from scipy.spatial.distance import cdist

from stream_gp._bags.geometry import alignment
from stream_gp._bags.geometry.thinning import KEPT, thin

SIZES = [(1, 1, 1), (5, 9, 2), (64, 17, 2), (33, 64, 3), (20, 20, 7)]


def padded(points):
    rows = np.zeros((max(points.shape[1], 2), KEPT), np.float32)
    rows[: points.shape[1], : len(points)] = points.T
    return rows


def pair(n, m, dimension):
    rng = np.random.default_rng(n)
    return rng.normal(size=(n, dimension)), rng.normal(size=(m, dimension))


@pytest.mark.parametrize(("size", "dimension"), [(0, 2), (1, 1), (9, 2), (500, 3)])
def test_thinning_takes_the_farthest_point_each_time(size, dimension):
    points = np.random.default_rng(size).normal(size=(size, dimension))
    unit = np.arange(1.0, dimension + 1)
    chosen = [points[:, 0].argmin()] if size else []
    while len(chosen) < min(size, KEPT):
        chosen.append(cdist(points / unit, points[chosen] / unit).min(axis=1).argmax())
    np.testing.assert_equal(thin(points, unit), points[chosen])


def test_thinning_ignores_order_and_repeats_even_among_ties():
    rng = np.random.default_rng(0)
    grid = rng.integers(12, size=(200, 2)) + 5e6
    again = rng.permutation(np.concatenate([grid, grid]))
    assert len(thin(grid, np.ones(2))) == KEPT
    np.testing.assert_equal(thin(again, np.ones(2)), thin(grid, np.ones(2)))


@pytest.mark.parametrize(("n", "m", "dimension"), SIZES)
def test_the_measures_agree_with_a_distance_matrix(n, m, dimension):
    bag, view = pair(n, m, dimension)
    out, shift = np.zeros(5), np.float32([0.3, 0.4])
    alignment.measure(padded(bag), n, padded(view), m, shift, np.zeros(KEPT, np.int32), out)
    squares = cdist(bag, view, "sqeuclidean")
    ways = squares.min(axis=0), squares.min(axis=1)
    fine = np.mean([np.mean(way / (way + 0.01)) for way in ways])
    gap = np.sqrt(np.mean([way.mean() for way in ways]))
    coarse = min(np.mean(way / (way + 0.09)) for way in ways)
    np.testing.assert_allclose(out, [0.5, 0.5 * (1 - fine) ** 4, gap, fine**2, coarse], atol=2e-4)


@pytest.mark.parametrize(("n", "m", "dimension"), SIZES)
def test_a_slide_agrees_with_a_distance_matrix(n, m, dimension):
    bag, view = pair(n, m, dimension)
    moved, shift = padded(view), np.zeros(max(dimension, 2), np.float32)
    misfit = alignment.slide(padded(bag), n, moved, m, shift, np.zeros(KEPT, np.int32))
    distances = cdist(bag, view)
    forth, back = bag - view[distances.argmin(axis=1)], bag[distances.argmin(axis=0)] - view
    gaps = np.concatenate([forth[:16], back[:16]])
    weights = (0.16 / (0.16 + (gaps**2).sum(axis=1))) ** 2
    step = 1.8 * np.average(gaps, axis=0, weights=weights)
    np.testing.assert_allclose(shift[:dimension], step, atol=1e-4)
    np.testing.assert_allclose(moved[:dimension, :m].T, view + step, atol=1e-4)
    assert misfit == pytest.approx(1 - weights.mean(), abs=1e-4)
