"""Bags meet their labels."""

import pytest

from stream_gp import LandmarkClassifier
from stream_gp._engine.counts import mistakes
from stream_gp._engine.join.early import EARLY_LABELS
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Patterns, Robot
from tests.support.feeds import SQUARE, counts, new_pipeline, run, send


def test_late_labels_give_what_the_classifier_gives_by_hand():
    stream, delay = list(Robot(500)), 25
    model, expected = LandmarkClassifier(), []
    for number, (bag, _) in enumerate(stream):
        expected.append(model.predict_one(bag))
        if number >= delay:
            model.learn_one(*stream[number - delay])
    pipeline = new_pipeline()
    published = run(pipeline, to_records(stream, delay))

    assert [answer["prediction"] for answer in published] == expected
    wrong = sum(said != label for said, (_, label) in zip(expected, stream, strict=True))
    assert mistakes(counts(pipeline)) == wrong


def test_a_late_label_is_scored_against_the_published_prediction():
    pipeline = new_pipeline()
    assert send(pipeline, id="first", points=SQUARE)["prediction"] is False
    for number in range(200):
        answer = send(pipeline, id=number, points=SQUARE, label="dock")
    assert answer["prediction"] == "dock"
    before = counts(pipeline)["missed_match"]
    send(pipeline, id="first", label="dock")
    assert counts(pipeline)["missed_match"] == before + 1


def test_keys_do_not_affect_each_other():
    one, other = (list(to_records(Patterns(300, seed=n), 5, b"k%d" % n)) for n in range(2))
    pipeline = new_pipeline()
    mixed = run(pipeline, [record for pair in zip(one, other, strict=True) for record in pair])
    assert mixed[::2] == run(new_pipeline(), one)
    assert mixed[1::2] == run(new_pipeline(), other)


def test_no_key_means_default():
    pipeline = new_pipeline()
    send(pipeline, None, id=1, points=SQUARE)
    send(pipeline, b"default", id="1", label=True)
    assert list(pipeline.models) == [b"default"]
    assert counts(pipeline)["labels"] == 1


@pytest.mark.parametrize("name", ["false", "none", "", "true", True])
def test_only_the_label_false_means_no_landmark(name):
    pipeline = new_pipeline()
    stream = [(bag, name if label else False) for bag, label in Patterns(600)]
    published = run(pipeline, to_records(stream))
    assert {answer["prediction"] for answer in published} == {name, False}
    assert counts(pipeline)["match"] > 150


def test_a_label_just_ahead_of_its_bag_is_used_after_the_prediction():
    early, inline = new_pipeline(), new_pipeline()
    for number in range(100):
        assert send(early, id=number, label="dock") is None
        expected = send(inline, id=number, points=SQUARE, label="dock")
        assert send(early, id=number, points=SQUARE) == expected
    assert counts(early)["labels"] == counts(early)["early_labels"] == 100


def test_a_label_with_no_bag_expires():
    pipeline = new_pipeline()
    send(pipeline, id="lost", label="dock")
    for number in range(EARLY_LABELS):
        send(pipeline, id=number, points=SQUARE)
    send(pipeline, id="lost", points=SQUARE)
    assert (counts(pipeline)["expired_labels"], counts(pipeline)["labels"]) == (1, 0)


def test_held_labels_are_bounded():
    pipeline = new_pipeline()
    for number in range(EARLY_LABELS + 7):
        send(pipeline, id=number, label="dock")
    assert counts(pipeline)["expired_labels"] == 7


def test_the_first_label_stands():
    pipeline = new_pipeline()
    send(pipeline, id="late", points=SQUARE)
    send(pipeline, id="late", label="dock")
    send(pipeline, id="inline", points=SQUARE, label="dock")
    send(pipeline, id="early", label="dock")
    for bag_id in ("late", "inline", "early"):
        assert send(pipeline, id=bag_id, label="hall") == "duplicate_label"
    assert list(pipeline.models[b"default"].learner.landmarks) == ["dock"]


def test_an_id_is_taken_for_exactly_the_window():
    pipeline = new_pipeline(window=3)
    for bag_id in "abc":
        send(pipeline, id=bag_id, points=SQUARE)
    assert send(pipeline, id="a", points=SQUARE) == "duplicate_id"
    send(pipeline, id="d", points=SQUARE)
    assert send(pipeline, id="a", points=SQUARE)["id"] == "a"
    assert counts(pipeline)["expired_bags"] == 2


def test_a_forgotten_landmark_is_no_longer_predicted():
    pipeline = new_pipeline()
    for number in range(200):
        answer = send(pipeline, id=number, points=SQUARE, label="dock")
    assert answer["prediction"] == "dock"
    assert send(pipeline, forget="dock") is None
    assert send(pipeline, id="after", points=SQUARE)["prediction"] is False
    assert send(pipeline, forget="dock") == "unknown_landmark"
