"""Whatever arrives, the partition goes on and no model changes wrongly."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_gp._engine import Prediction, Refusal
from stream_gp._engine.dimension import SETTLED
from stream_gp._engine.join import expired
from stream_gp._io.files.records import to_records
from stream_gp._io.json.sizes import MAX_RECORD_BYTES
from stream_gp.datasets import Patterns
from tests.support.feeds import SQUARE, counts, listen, new_pipeline, run, send


def bag(points):
    return b'{"id": "x", "label": "dock", "points": %b}' % points


BAD = {
    "null": (None, "null_value"),
    "empty": (b"", "invalid_json"),
    "cut short": (b'{"id": "x", "points": [[1,', "invalid_json"),
    "not UTF-8": (b'{"id": "x", "points": [[1, 2]], "note": "\xff"}', "invalid_utf8"),
    "half a surrogate": (b'{"id": "\\ud800", "points": [[1, 2]]}', "invalid_json"),
    "deep": (b'{"note": ' + b"[" * 200_000, "invalid_json"),
    "deep points": (bag(b"[" * 100_000), "invalid_points"),
    "deep array": (b'{"id": 1, "array": %b}' % (b"[" * 200 + b"1" + b"]" * 200), "invalid_points"),
    "not an object": (b"[1, 2]", "invalid_message"),
    "nothing to do": (b'{"id": "x"}', "invalid_message"),
    "no id": (b'{"points": [[1, 2]]}', "invalid_message"),
    "long id": (b'{"id": "%b", "points": [[1, 2]]}' % (b"x" * 2000), "invalid_message"),
    "bag and forget": (b'{"id": "x", "points": [[1, 2]], "forget": true}', "invalid_message"),
    "two bags": (b'{"id": "x", "points": [[1, 2]], "signature": [1, 2, 4]}', "invalid_message"),
    "NaN": (bag(b"[[1, NaN]]"), "invalid_points"),
    "infinity": (bag(b"[[-Infinity, 1]]"), "invalid_points"),
    "overflow": (bag(b"[[1e999, 1]]"), "invalid_points"),
    "huge": (bag(b"[[1e300, 1]]"), "invalid_points"),
    "null coordinate": (bag(b"[[1, null]]"), "invalid_points"),
    "text coordinate": (bag(b'[[1, "2"]]'), "invalid_points"),
    "true coordinate": (bag(b"[[1, true]]"), "invalid_points"),
    "text in an array": (b'{"id": 1, "array": [[1, "2"]]}', "invalid_points"),
    "ragged": (bag(b"[[1, 2], [3], [4, 5, 6]]"), "invalid_points"),
    "flat": (bag(b"[1, 2]"), "invalid_points"),
    "no coordinates": (bag(b"[[]]"), "invalid_points"),
    "numeric label": (b'{"id": "x", "points": [[1, 2]], "label": 1.5}', "invalid_label"),
    "many points": (bag(json.dumps([[1, 2]] * 20_001).encode()), "too_large"),
    "many dimensions": (bag(json.dumps([[1] * 1025]).encode()), "too_large"),
    "many bytes": (b" " * (MAX_RECORD_BYTES + 1), "too_large"),
    "unknown landmark": (b'{"forget": "dock"}', "unknown_landmark"),
}
BAD_LATER = {
    "wrong dimension": (bag(b"[[1, 2, 3]]"), "wrong_dimension"),
    "second label": (b'{"id": "bag-0", "label": "dock"}', "duplicate_label"),
}


@pytest.mark.parametrize(("value", "reason"), BAD.values(), ids=BAD)
def test_a_bad_first_record_is_refused_and_makes_no_model(value, reason):
    pipeline = new_pipeline()
    assert pipeline.process(None, value).reason == reason
    assert pipeline.drain().refused == {reason: 1}
    assert list(pipeline.models) == []


def test_bad_records_in_mid_stream_change_nothing():
    records = list(to_records(Patterns(400), delay=3))
    clean, dirty = new_pipeline(), new_pipeline()
    published = run(dirty, records[:400])
    for name, (value, reason) in (BAD | BAD_LATER).items():
        assert dirty.process(None, value).reason == reason, name
    assert dirty.process(*records[0]).reason == "duplicate_id"
    assert published + run(dirty, records[400:]) == run(clean, records)
    assert dirty.export(None) == clean.export(None)
    assert counts(dirty) == counts(clean)


def test_unknown_and_null_fields_are_ignored():
    pipeline = new_pipeline()
    answer = send(pipeline, id=7, points=SQUARE, label=None, status={"battery": [0.5]})
    assert answer.keys() == {"id", "prediction", "probability"}
    assert answer["id"] == 7
    assert counts(pipeline)["labels"] == 0


@pytest.mark.parametrize("key", [b"\xff", b"k" * 257])
def test_a_key_must_be_short_text(key):
    assert send(new_pipeline(), key, id=1, points=SQUARE) == "invalid_key"


def test_the_feed_outvotes_an_odd_first_bag():
    pipeline = new_pipeline()
    _, dropped = listen(pipeline)
    send(pipeline, id="odd", points=[[1, 2, 3]], label="dock")
    send(pipeline, id="odder", points=[[1, 2, 3]])
    records = list(to_records(Patterns(300)))
    assert [pipeline.process(*record).reason for record in records[:2]] == ["wrong_dimension"] * 2
    assert run(pipeline, records[2:]) == run(new_pipeline(), records[2:])
    assert send(pipeline, id="odder", label="dock") == "late_label"
    assert dropped == [({"id": "odd", "label": "dock"}, "wrong_dimension")]
    assert (counts(pipeline)["reshapes"], counts(pipeline)["labels"]) == (1, 299)


def test_nothing_outvotes_a_settled_dimension():
    pipeline = new_pipeline()
    run(pipeline, to_records(Patterns(SETTLED)))
    results = {send(pipeline, id=n, points=[[1, 2, 3]]) for n in range(3 * SETTLED)}
    assert results == {"wrong_dimension"}


def test_an_empty_bag_fits_any_dimension():
    pipeline = new_pipeline()
    assert send(pipeline, id=0, points=[], label=False)["prediction"] is False
    send(pipeline, id=1, points=[])
    assert send(pipeline, id=2, points=[[1, 2, 3]], label=True)["id"] == 2
    assert send(pipeline, id=1, label=False) is None
    assert send(pipeline, id=3, points=[], label=False)["id"] == 3


def test_landmarks_are_limited_until_one_is_forgotten():
    pipeline = new_pipeline(max_landmarks=2)
    send(pipeline, id="early", label="d")
    for name in "ab":
        send(pipeline, id=name, points=SQUARE, label=name)
    assert send(pipeline, id="c", points=SQUARE, label="c") == "too_many_landmarks"
    assert send(pipeline, id="early", points=SQUARE)["id"] == "early"
    send(pipeline, forget="a")
    assert send(pipeline, id="c", points=SQUARE, label="c")["id"] == "c"
    assert set(pipeline.models[b"default"].learner.landmarks) == {"b", "c"}


def test_models_are_limited():
    pipeline = new_pipeline(max_models=1)
    send(pipeline, b"a", id=1, points=SQUARE)
    assert send(pipeline, b"b", id=1, points=SQUARE) == "too_many_models"
    assert send(pipeline, b"a", id=2, points=SQUARE)["id"] == 2


def test_a_pattern_model_takes_no_names():
    pipeline = new_pipeline(classifier="pattern")
    assert send(pipeline, id=1, points=SQUARE, label="dock") == "invalid_label"
    assert send(pipeline, forget=True) == "unknown_landmark"


@pytest.mark.parametrize(("limit", "size"), [({"window": 500}, 1), ({"max_waiting_mb": 1}, 50)])
def test_a_feed_that_never_labels_runs_in_flat_memory(limit, size, monkeypatch):
    monkeypatch.setattr(expired, "REMEMBERED", 1000)
    pipeline, used = new_pipeline(**limit), []
    template = b'{"id": %%d, "points": %b}' % json.dumps(SQUARE * size).encode()
    for number in range(8001):
        pipeline.process(None, template % number)
        if number in (4000, 8000):
            used.append(len(pickle.dumps(pipeline.models)))  # everything that they refer to
    assert used[1] < used[0] + 10_000
    assert counts(pipeline)["expired_bags"] > 7000


numbers = st.floats() | st.integers() | st.integers(-2, 2)
anything = st.recursive(
    st.none() | st.booleans() | numbers | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=6,
)
names = st.booleans() | st.sampled_from(["", "a", "b"])
rows = st.lists(numbers, max_size=4)
geometry = ["start", "step", "max_range", "heading", "angle_min", "angle_max", "range_min"]
scan = st.fixed_dictionaries(
    {"ranges": rows},
    optional=dict.fromkeys(geometry, numbers) | {"mount": st.tuples(numbers, numbers, numbers)},
)
fields = {
    "points": st.lists(rows, max_size=2),
    "scan": scan,
    "signature": rows,
    "array": st.lists(rows, max_size=2) | anything,
    "forget": names,
    "label": names,
    "rename": names,
    "place": names,
    "initial_pose": st.tuples(numbers, numbers, numbers),
    "accept": st.integers(),
    "dismiss_robot": st.sampled_from(["r", 2]),
}
messages = st.builds(
    lambda base, field: json.dumps(base | field | {"as": "b"}).encode(),
    st.fixed_dictionaries(
        {"id": st.integers(0, 20) | st.none()},
        optional={
            "label": names,
            "odometry": st.tuples(numbers, numbers, numbers),
            "replace": st.booleans(),
            "at": st.tuples(numbers, numbers),
            "robot": st.sampled_from(["r", 2]),
            **dict.fromkeys(["time", "start", "end"], numbers),
        },
    ),
    st.one_of(st.fixed_dictionaries({name: kind}) for name, kind in fields.items())
    | st.dictionaries(st.sampled_from([*fields, "id", "odometry"]), anything, max_size=2),
)
mangled = st.builds(
    lambda value, at, junk: value[:at] + junk + value[at + 1 :],
    messages,
    st.integers(0, 60),
    st.binary(max_size=2),
)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.lists(messages | mangled | st.binary(), min_size=8, max_size=20), st.sampled_from([1, 3]))
def test_fuzzed_records_never_raise(values, merge_scans):
    pipeline = new_pipeline(merge_scans=merge_scans, window=5)
    for value in values:
        result = pipeline.process(None, value)
        if isinstance(result, Prediction):
            assert 0 <= json.loads(result.value)["probability"] <= 1
        elif isinstance(result, Refusal):
            assert result.detail.encode()
    assert type(pipeline).restore(pipeline.snapshot()).export(None) == pipeline.export(None)
