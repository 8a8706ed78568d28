import numpy as np
import pandas as pd
import pytest

from stream_gp._bags.geometry.bags import MAX_DIMENSION, read_bag

NAMES = ("x0", "x1")
POINTS = [[1.0, 3.0], [2.0, 4.0]]


@pytest.mark.parametrize(
    "bag",
    [
        {"x0": [1, 2], "x1": [3.0, 4.0]},
        {"x1": (3, 4), "x0": (1, 2)},
        {"x0": np.float32([1, 2]), "x1": np.int8([3, 4])},
        {"x0": [np.float32(1), np.int64(2)], "x1": np.array([3, 4], object)},
        pd.DataFrame(POINTS, columns=NAMES),
        np.asfortranarray(POINTS),
        POINTS,
    ],
)
@pytest.mark.parametrize("known", [(), NAMES])
def test_every_form_of_a_bag_reads_alike(bag, known):
    points, names = read_bag(bag, known, closed=False)
    assert (points.tolist(), names) == (POINTS, NAMES)
    assert points.flags.c_contiguous


@pytest.mark.parametrize("known", [(), NAMES])
def test_scalars_are_one_point(known):
    assert read_bag({"x1": 3, "x0": True}, known, closed=False)[0].tolist() == [[1, 3]]


@pytest.mark.parametrize("bag", [{}, [], {"x0": [], "x1": []}, np.zeros((0, 2))])
def test_a_bag_may_be_empty(bag):
    assert read_bag(bag, NAMES, closed=False)[0].shape == (0, 2)


def test_names_sort_as_positions_do():
    assert read_bag(np.zeros((1, 12)), (), closed=False)[1] == tuple(f"x{j}" for j in range(12))


def test_a_missing_coordinate_is_nan_and_a_new_one_is_appended():
    points, names = read_bag({"x1": [5], "a": [6]}, NAMES, closed=False)
    assert names == ("x0", "x1", "a")
    np.testing.assert_equal(points, [[np.nan, 5, 6]])


def test_features_shut_out_other_keys():
    bag = {"x0": [1, 2], "x1": [3, 4], "moment": "noon"}
    assert read_bag(bag, NAMES, closed=True)[0].tolist() == POINTS


def test_an_array_may_be_reused_by_its_owner():
    bag = np.array(POINTS)
    points, _ = read_bag(bag, NAMES, closed=False)
    bag[:] = 0
    assert points.tolist() == POINTS


def test_a_list_changed_in_place_is_read_again():
    bag = {"x0": [1.0], "x1": [2.0]}
    read_bag(bag, NAMES, closed=False)
    bag["x0"][0] = 7.0
    assert read_bag(bag, NAMES, closed=False)[0].tolist() == [[7, 2]]


@pytest.mark.parametrize(
    ("bag", "cause"),
    [
        ({"x0": [1, 2], "x1": [3]}, "ragged"),
        ({"x0": [], "x1": [3]}, "ragged"),
        ({"x0": [1], "x1": []}, "ragged"),
        ([[1, 2], [3]], "ragged"),
        ({"x0": [1, [2]], "x1": [3, 4]}, "'x0' is ragged"),
        ({"x0": [[1], [2]], "x1": [3, 4]}, "'x0' is nested"),
        ({"x0": [1, "2"], "x1": [3, 4]}, "'x0' is not numeric: it holds '2'"),
        ({"x0": [1, 2], "x1": [3, None]}, "'x1' is not numeric: it holds None"),
        ({"x0": [1, 2j], "x1": [3, 4]}, "'x0' is not numeric"),
        ({"x0": "12", "x1": "34"}, "'x0' is not numeric"),
        ({"x0": [1, np.nan], "x1": [3, 4]}, "'x0' holds NaN"),
        (np.array([[1, -np.inf]]), "'x1' holds an infinite value"),
        ({"x0": [10**400], "x1": [3]}, "too large"),
        ({"x0": [1, 2], "x1": [3, 4], "moment": 5}, r"scalars \['moment'\].*features="),
        (np.zeros(3), r"not shape \(3,\)"),
        (None, "not a NoneType"),
        (np.zeros((1, MAX_DIMENSION + 1)), "more than the limit"),
    ],
)
def test_a_bad_bag_names_its_fault(bag, cause):
    with pytest.raises(ValueError, match=cause):
        read_bag(bag, NAMES, closed=False)


def test_an_array_is_not_guessed_onto_named_columns():
    with pytest.raises(ValueError, match="features="):
        read_bag(np.zeros((1, 2)), ("lat", "lon"), closed=False)


@pytest.mark.parametrize(
    ("bag", "cause"), [(np.zeros((1, 3)), "3 coordinates, not 2"), ({"a": [1]}, "none of")]
)
def test_a_bag_must_fit_the_features(bag, cause):
    with pytest.raises(ValueError, match=cause):
        read_bag(bag, NAMES, closed=True)
