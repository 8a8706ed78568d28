import json
import re

import numpy as np
import pytest

from stream_gp import datasets
from stream_gp._apps.cli.inputs import Inputs
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.records import to_records
from stream_gp.encoders import LaserScan


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def bag(id, **more):
    return {"id": id, "points": [[1, 2]], **more}


def order(messages):
    """A bag as its id, and a label as its id in capitals."""
    return "".join(m["id"] if "points" in m else m.get("id", "!").upper() for m in messages)


@pytest.mark.parametrize(("delay", "expected"), [(0, "abc"), (1, "abAcBC"), (9, "abcABC")])
def test_labels_come_late_by_so_many_bags(messages, delay, expected):
    assert order(messages("bag,x,label\na,1,1\nb,1,0\nc,1,1\n", delay=delay)) == expected
    assert order(messages(lines(*(bag(i, label=False) for i in "abc")), delay=delay)) == expected


def test_separate_labels_and_forgetting_wait_in_order(messages):
    content = lines(bag("a"), {"id": "a", "label": "x"}, {"forget": "x"}, bag("b"), bag("c"))
    assert order(messages(content, delay=1)) == "abA!c"


def test_a_delay_counts_the_bags_of_each_key(saved):
    content = lines(bag("a", label=True, key="k"), bag("b"), bag("c", key=7), bag("d", key="k"))
    records = list(Inputs([str(saved(content))], ReadOptions(delay=1)).records())
    assert [key for key, _ in records] == [b"k", None, b"7", b"k", b"k"]
    assert json.loads(records[-1][1]) == {"key": "k", "id": "a", "label": True}


@pytest.mark.parametrize("delay", [0, 3])
def test_bad_lines_go_on_byte_for_byte_and_are_named(saved, caplog, delay):
    content = [b"\xff\xfd", b'{"id": 1, "points": [[NaN]]}', b"[" * 9999, b'{"x": 1e999}', b"null"]
    records = Inputs([str(saved(b"\r\n\n".join(content)))], ReadOptions(delay=delay)).records()
    assert list(records) == [(None, line) for line in content]
    assert re.findall(r"line (\d+): this is not a message", caplog.text) == ["1", "5", "9"]


def test_a_drawn_place_waits_only_for_the_labels_that_it_overrides(saved):
    first, drawn = {"place": "a", "at": [0, 0]}, {"place": "b", "at": [1, 1]}
    parked = {"place": "c", "robot": "r1"}
    content = lines(first, bag("a", label=True), drawn, parked, bag("b"))
    records = Inputs([str(saved(content))], ReadOptions(delay=5)).records()
    sent = [json.loads(value) for _, value in records]
    assert sent == [first, bag("a"), parked, bag("b"), {"id": "a", "label": True}, drawn]


def test_one_json_document_is_explained(messages):
    with pytest.raises(ValueError, match="line 1: this is one JSON document"):
        messages(json.dumps([bag("a")], indent=2))


def test_any_data_set_becomes_records():
    dataset = [({"x": np.array([1, 2]), "y": [3, 4]}, "dock"), ({"x": 5, "y": 6}, None)]
    assert [(key, json.loads(value)) for key, value in to_records(dataset, 1, b"k")] == [
        (b"k", {"id": "bag-0", "points": [[1, 3], [2, 4]]}),
        (b"k", {"id": "bag-1", "points": [[5, 6]]}),
        (b"k", {"id": "bag-0", "label": "dock"}),
    ]


def test_a_data_set_survives_the_trip_through_late_messages(saved):
    robot = datasets.Robot(60)
    path = saved(b"\n".join(value for _, value in to_records(robot, delay=25)))
    assert list(datasets.JsonLines(path)) == list(robot)


def test_the_encoder_applies_a_scan_s_mounting(saved):
    scan = {"ranges": [0.1, 2], "start": 0, "step": np.pi / 2, "range_min": 0.2}
    scan |= {"mount": [1, 0, 0], "upside_down": True}
    ((x, _),) = datasets.JsonLines(saved(lines({"id": 1, "scan": scan})))
    assert LaserScan().transform_one(x) == {"x0": [1], "x1": [-2]}


def test_a_reused_id_is_a_new_bag_and_takes_the_label(saved):
    again = {"id": "a", "points": [[7, 8]]}
    read = datasets.JsonLines(saved(lines(bag("a"), again, {"id": "a", "label": "dock"})))
    assert list(read) == [({"x0": [1], "x1": [2]}, None), ({"x0": [7], "x1": [8]}, "dock")]


def test_the_data_set_reads_one_key_and_raw_readings(saved):
    signature = {"id": "b", "signature": [1, 2], "key": "k", "label": False}
    path = saved(lines(bag("a", key="k"), bag("a", label=True), {"forget": "x"}, signature))
    expected = [({"x0": [1], "x1": [2]}, None), ({"signature": [1, 2]}, False)]
    assert list(datasets.JsonLines(path, key="k")) == expected


def test_the_data_set_gives_a_scan_only_the_fields_that_it_has(saved):
    scans = [{"ranges": [1, np.inf]}, {"ranges": [1], "angle_min": 0, "angle_increment": 0.5}]
    path = saved(lines(*({"id": i, "scan": scan, "label": i} for i, scan in enumerate(scans))))
    assert list(datasets.JsonLines(path)) == [
        ({"ranges": [1, None]}, "0"),
        ({"ranges": [1], "start": 0, "step": 0.5}, "1"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lines(bag("a")) + "{", "line 2: this is not a message"),
        (lines({"id": 1, "points": [[1], [1, 2]]}), "the points differ in length"),
        (lines({"id": 1, "Points": [[1]]}), "it has no `points`"),
        (lines(bag("a", key="k")), "no message has the key 'default'"),
    ],
)
def test_the_data_set_skips_no_fault(saved, content, cause):
    with pytest.raises(ValueError, match=cause):
        list(datasets.JsonLines(saved(content)))
