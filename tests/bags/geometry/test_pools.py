import math

import numpy as np
import pytest

from stream_gp._bags.geometry import frame, occupancy, sampling, shapes
from stream_gp._bags.geometry.neighbourhoods import draw_neighbourhoods
from stream_gp._bags.geometry.sparse import compact
from stream_gp._base.compiled import exp
from stream_gp.regions import Regions


def sample(dimension, seed=0):
    rng = np.random.default_rng(seed)
    return list(rng.normal(size=(40, 5, dimension)) * 10.0 ** rng.integers(-3, 4, dimension))


def probes(bags):
    """The sample, points far outside it, and points that lack a coordinate."""
    points = np.concatenate([*bags, 50 * bags[0], bags[1]])
    points[-5:, 0] = np.nan
    return points


@pytest.mark.parametrize("dimension", [1, 2, 5, 12])
def test_the_table_agrees_with_comparing_edges(dimension):
    bags = sample(dimension)
    pool, points = Regions(count=100).draw(bags), probes(bags)
    edges = np.pad(pool.cuts, ((0, 0), (1, 1)), constant_values=(-np.inf, np.inf))
    axes = np.arange(dimension)
    low, high = edges[axes, pool.first], edges[axes, pool.last.astype(int) + 1]
    spans = (low <= points[:, None]) & (points[:, None] < high) | (np.isinf(low) & np.isinf(high))
    np.testing.assert_equal(pool.contains(points), spans.all(axis=2))


@pytest.mark.parametrize("shape", ["cross-polytope", "ellipsoid"])
@pytest.mark.parametrize("dimension", [1, 2, 5])
def test_the_ball_kernel_agrees_with_norms(shape, dimension):
    bags = sample(dimension)
    pool, points = Regions(shape, count=100).draw(bags), probes(bags)
    expected = shapes.contains(shape, pool.centres, pool.radii, points)
    np.testing.assert_equal(pool.contains(points), expected)
    assert expected.any()


def test_nested_ellipsoids_are_the_regions_that_they_describe():
    bags = sample(6)
    extents = np.array([frame.extent(bag) for bag in bags])
    pool = draw_neighbourhoods(np.concatenate(bags), np.arange(41) * 5, frame.enclose(extents), [0])
    regions = [pool.region(i) for i in range(0, len(pool), 7)]
    centres, radii = (np.array([getattr(r, f) for r in regions]) for f in ("centre", "radii"))
    points = probes(bags) * 1.01  # off the boundaries, which pass through sample points
    expected = shapes.contains("ellipsoid", centres, radii, points)
    np.testing.assert_equal(pool.contains(points)[:, ::7], expected)
    assert expected.any()


class Wedge:
    def contains(self, offsets):
        return (offsets >= -1).all(axis=1) & (offsets.sum(axis=1) <= 0)


@pytest.mark.parametrize("shape", [*shapes.NORMS, Wedge()])
def test_a_bag_occupies_what_any_of_its_points_does(shape):
    bags = sample(2)
    pool = Regions(shape, count=70).draw(bags)
    bits = pool.encode_bags(np.concatenate(bags[:2]), np.array([0, 5, 5, 10]))
    expected = [pool.contains(bag).any(axis=0) for bag in (bags[0], bags[0][:0], bags[1])]
    np.testing.assert_equal(occupancy.unpack_bits(bits, 70), expected)


def test_limits_on_size_and_aspect_hold():
    bags = sample(3)
    pool = Regions("ellipsoid", min_size=0.1, max_size=0.3, max_aspect=1.5).draw(bags)
    sizes = 2 * pool.radii / np.ptp(np.concatenate(bags), axis=0)
    assert (sizes.min(), sizes.max()) == pytest.approx((0.1, 0.3))
    assert (sizes.max(axis=1) / sizes.min(axis=1)).max() == pytest.approx(1.5)


@pytest.mark.parametrize(
    "bad",
    [
        {"shape": "cube"},
        {"count": 0},
        {"min_size": -1},
        {"min_size": 2, "max_size": 1},
        {"max_aspect": 0.5},
    ],
)
def test_a_bad_recipe_is_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        Regions(**bad)


def test_placing_regions_agrees_with_plain_python():
    rng = np.random.default_rng(0)
    points = rng.random((30, 4))
    arguments = points, sampling._cuts(points), rng.random((60, 15))
    limits = 0.0, np.inf, np.inf
    compiled = sampling._place(*arguments, np.arange(4), *limits)
    np.testing.assert_equal(compiled, sampling._place.py_func(*arguments, np.arange(4), *limits))


def test_sparse_boxes_are_the_same_regions_as_dense_ones():
    rng = np.random.default_rng(0)
    sample = rng.normal(size=(40, 100))
    dense = sampling.Regions(count=300).draw([sample])
    sparse = compact(dense)
    points = np.concatenate([sample, 3 * sample, dense.cuts.T[::9]])
    points[rng.random(points.shape) < 0.05] = np.nan
    assert sparse.nbytes < dense.nbytes / 20
    np.testing.assert_equal(sparse.contains(points), dense.contains(points))
    np.testing.assert_equal(sparse.encode(points[:3]), dense.encode(points[:3]))
    for index in range(0, 300, 7):
        np.testing.assert_equal(vars(sparse.region(index)), vars(dense.region(index)))


def test_frames_agree_with_sorting():
    bags = np.random.default_rng(0).normal(size=(200, 4, 3))
    bags[:, :, 2] = np.nan
    low, high = frame.enclose(np.array([frame.extent(bag) for bag in bags]))
    np.testing.assert_equal(low, np.sort(bags.min(axis=1), axis=0)[3])
    np.testing.assert_equal(high, np.sort(bags.max(axis=1), axis=0)[-4])
    wild = np.concatenate([bags, np.full((20, 4, 3), 1e4)])
    assert frame.enclose(np.array([frame.extent(bag) for bag in wild]))[1, 0] == high[0]
    points = bags.reshape(-1, 3)
    spreads = frame.deviations(points, np.ones(3), np.full(3, 2.0))
    np.testing.assert_allclose(spreads[:2], points.std(axis=0)[:2] / 2)


@pytest.mark.parametrize(
    ("low", "high", "moved"),
    [(0, 1, False), (-0.2, 1.2, False), (0.3, 0.6, False), (0, 1.3, True), (0.5, 0.6, True)],
)
def test_a_frame_moves_when_outgrown_or_shrunk(low, high, moved):
    assert frame.has_moved(np.array([[0.0], [1.0]]), np.array([[low], [high]], float)) == moved


@pytest.mark.parametrize("x", [-10.0, -1.0, 0.0, 0.3, 10.0])
def test_the_exponential_is_close(x):
    assert exp(x) == pytest.approx(math.exp(x), rel=1e-3)


def test_bags_that_pass_the_quick_test_have_not_moved():
    rng, old, outcomes = np.random.default_rng(0), np.array([[0.0, 0], [1, 1]]), set()
    for _ in range(300):
        points = rng.random((128, 3, 2)) * rng.uniform(0.05, 1.3) + rng.uniform(-0.3, 0.3)
        extents = np.stack([points.min(axis=1), points.max(axis=1)], axis=1)
        wide = (np.ptp(points, axis=1) > 0.2).sum(axis=0).min() > 32
        stayed = frame.has_stayed(old, extents)
        assert stayed == (wide and np.abs(points - 0.5).max() <= 0.75)
        outcomes.add((stayed, frame.has_moved(old, frame.enclose(extents))))
    assert outcomes == {(True, False), (False, False), (False, True)}
