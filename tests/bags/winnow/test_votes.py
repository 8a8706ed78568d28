import itertools

import numpy as np
import pytest

from stream_gp._bags.classifiers.memory import METADATA
from stream_gp._bags.classifiers.shortlist import CANDIDATE
from stream_gp._bags.winnow import votes


@pytest.fixture
def candidates():
    candidates = np.zeros(6, CANDIDATE)
    candidates["slot"], candidates["label"], candidates["fresh"][-1] = (
        range(6),
        [1, 1, 2, 0, 2, 1],
        1,
    )
    candidates["measures"] = np.random.default_rng(0).random((6, 6))
    return candidates


def plain_shares(candidates, weights, metric):
    cast = np.append(
        weights[candidates["slot"]] * np.exp(-candidates["measures"] @ metric[:-1]),
        np.exp(-metric[-1]),
    )
    return np.bincount([*candidates["label"], 0], cast) / cast.sum()


def learn(candidates, weights, metric, records, label):
    metadata = np.zeros(6, METADATA)
    metadata["label"] = candidates["label"]
    share, _ = votes.learn(candidates, metadata, weights, metric, records, label, 1.0)
    return share, metadata["label"].tolist()


def test_shares_agree_with_a_softmax(candidates):
    weights, metric = np.linspace(0.1, 1, 6), np.linspace(0.5, 3, 7)
    expected = 0.99 * plain_shares(candidates, weights, metric) + 0.01 / 3
    np.testing.assert_allclose(votes.shares(candidates, weights, metric, 3), expected, rtol=1e-3)


def test_strangeness_is_the_least_distance_over_the_radius(candidates):
    *scales, radius = votes.FIRST_METRIC
    assert votes.nearest(candidates, True)[1] == pytest.approx(
        (candidates["measures"] @ scales).min() / radius
    )


def test_a_border_needs_a_near_view_of_the_label_and_two_of_one_other(candidates):
    distances = candidates["measures"] @ votes.FIRST_METRIC[:-1] / votes.FIRST_METRIC[-1]
    found = set()
    for label, reach in itertools.product(range(3), distances + 1e-9):
        counts = np.bincount(candidates["label"][distances < reach], minlength=3)
        expected = counts[label] > 0 and np.delete(counts, label).max() > 1
        assert votes.on_border(candidates, label, reach) == expected
        found.add(expected)
    assert found == {False, True}


def test_a_bag_continues_a_recent_one_if_its_nearest_view_is_fresh_and_agrees(candidates):
    for nearest, view in enumerate(candidates):
        moved = candidates.copy()
        moved["measures"][nearest] = 0
        for label in range(3):
            assert votes.continues(moved, label) == (view["fresh"] and view["label"] == label)


def test_the_metric_follows_the_gradient_of_the_settled_views(candidates):
    weights, before = np.ones(6), np.array([1, 1, 1, 1, 1, 1, 9.0])
    metric = before.copy()
    share, _ = learn(candidates, weights, metric, np.zeros(3, votes.RECORD), 2)

    def gain(log_metric):
        return np.log(plain_shares(candidates[:-1], weights, np.exp(log_metric))[2] + 0.1)

    slopes = [
        (gain(np.log(before) + nudge) - gain(np.log(before))) / 1e-6 for nudge in 1e-6 * np.eye(7)
    ]
    assert share == pytest.approx(plain_shares(candidates[:-1], weights, before)[2], rel=1e-3)
    np.testing.assert_allclose(
        np.log(metric / before)[:-1], 0.07 * np.array(slopes[:-1]), rtol=1e-2
    )


def test_views_that_keep_misleading_sink_to_the_floor_and_can_return(candidates):
    candidates["measures"][candidates["label"] != 1] += 50
    weights, records = np.ones(6), np.zeros(3, votes.RECORD)
    for _ in range(9):
        learn(candidates, weights, np.array([1, 1, 1, 1, 1, 1, 99.0]), records, 0)
    assert weights.tolist() == [votes.FLOOR, votes.FLOOR, 1, 1, 1, votes.FLOOR]
    candidates["measures"][3] = 0
    for _ in range(9):
        learn(candidates, weights, np.array([1, 1, 1, 1, 1, 1, 99.0]), records, 1)
    assert weights[0] > 100 * votes.FLOOR


def test_views_take_a_new_name_at_the_third_time_of_asking(candidates):
    candidates["measures"][candidates["label"] != 1] += 50
    weights, metric, records = (
        np.ones(6),
        np.full(7, 9.0) ** [0, 0, 0, 0, 0, 0, 2],
        np.zeros(3, votes.RECORD),
    )
    labels = [learn(candidates, weights, metric, records, 2)[1] for _ in range(3)]
    assert labels == [[1, 1, 2, 0, 2, 1], [1, 1, 2, 0, 2, 1], [2, 2, 2, 0, 2, 2]]
