"""What a message means, and what is said about one that may be misread."""

import json
import math

import numpy as np
import pytest

from stream_gp import SiteClassifier
from stream_gp._base.events import (
    Accept,
    Bag,
    BagLabel,
    Dismiss,
    DismissRobot,
    Forget,
    InitialPose,
    Interval,
    Odometry,
    Place,
    Rename,
)
from stream_gp._base.floor import Disc, Polygons
from stream_gp._base.keys import key_name, key_named
from stream_gp._base.settings import ModelSettings
from stream_gp._io.json.encoding import encode
from stream_gp._io.json.messages import decode
from stream_gp._io.json.readings import to_points
from tests.support.feeds import SQUARE, counts, new_pipeline, send

RING = [(0, 0), (4, 0), (4, 2)]
NOON = 1_700_049_600


def event(**message):
    return decode(json.dumps(message).encode())


def points(**scan):
    return to_points(event(id=0, scan=scan).reading, ModelSettings())


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"id": 17, "robot": "r1", "label": "dock"}, BagLabel(17, "dock", "r1")),
        ({"robot": "r1", "time": 2.5, "odometry": [1, 2, 3]}, Odometry("r1", 2.5, (1, 2, 3))),
        ({"robot": 7, "start": 1, "end": 4.5, "label": False}, Interval(7, 1, 4.5, False)),
        ({"rename": "dock", "as": "charger"}, Rename("dock", "charger")),
        ({"forget": "dock"}, Forget("dock")),
        ({"place": "a", "at": [1, 2], "edit_id": "x"}, Place("a", Disc(1, 2, 1), edit_id="x")),
        ({"place": "a", "outline": RING}, Place("a", Polygons([[RING]]))),
        ({"place": "a", "outline": [[RING], [RING]]}, Place("a", Polygons([[RING], [RING]]))),
        ({"place": "a", "robot": "r1", "radius": 0.8}, Place("a", None, "r1", 0.8)),
        ({"id": 1, "time": 2, "label": "a", "replace": True}, BagLabel(1, "a", None, 2, True)),
        (
            {"robot": 7, "start": 1, "end": 2, "label": "a", "replace": True},
            Interval(7, 1, 2, "a", True),
        ),
        ({"robot": "r1", "initial_pose": [1, 2, 3]}, InitialPose("r1", (1, 2, 3))),
        ({"accept": 4}, Accept(4)),
        ({"dismiss": 0}, Dismiss(0)),
        ({"dismiss_robot": "r1"}, DismissRobot("r1")),
    ],
)
def test_each_kind_of_message_goes_both_ways(message, expected):
    assert event(**message) == expected == decode(encode(expected))


def test_a_scan_is_encoded_without_loss():
    scan = {"ranges": [2, None, 0.1, 9], "angle_min": -1, "angle_increment": 0.5, "range_min": 0.2}
    scan |= {"range_max": 9, "mount": [0.3, 0, 1], "upside_down": True, "heading": 0.2}
    bag = event(id="a", robot="r1", time=NOON, odometry=[1, 2, 3], label="dock", scan=scan)
    again = decode(encode(bag))
    assert np.array_equal(to_points(again.reading, ModelSettings()), points(**scan))
    bag.reading = again.reading = None
    assert again == bag == Bag("a", None, "dock", "r1", NOON, (1, 2, 3))


@pytest.mark.parametrize(
    "time", [NOON, "2023-11-15T12:00:00Z", "2023-11-15 13:00:00.000+01:00", "2023-11-15T12:00"]
)
def test_a_time_is_seconds_or_iso_8601(time):
    assert event(id=0, points=SQUARE, time=time).time == NOON
    assert event(robot="r", start=time, end=time, label=True).end == NOON


@pytest.mark.parametrize(
    "message",
    [
        {"robot": "r", "start": "noon", "end": 5, "label": "dock"},
        {"robot": "r", "start": 5, "label": "dock"},
        {"robot": "r", "start": 5, "end": 4, "label": "dock"},
        {"start": 4, "end": 5, "label": "dock"},
        {"time": 4, "odometry": [0, 0, 0]},
        {"robot": "r", "time": "noon", "odometry": [0, 0, 0]},
        {"rename": "dock"},
        {"place": "a"},
        {"place": "a", "at": [1, 2], "robot": "r1"},
        {"place": "a", "at": [1, 2, 3]},
        {"place": "a", "at": [1, math.nan]},
        {"place": "a", "at": [1, 2], "radius": "1"},
        {"place": "a", "at": [1, 2], "radius": math.nan},
        {"place": "a", "outline": RING, "radius": 1},
        {"place": "a", "outline": [1, 2, 3]},
        {"place": "a", "outline": [[0, 0], [1, "0"], [1, 1]]},
        {"place": "a", "at": [1, 2], "forget": "b"},
        {"initial_pose": [1, 2, 3]},
        {"robot": "r", "initial_pose": [1, 2]},
        {"accept": True},
        {"dismiss": "4"},
        {"robot": "r", "start": 4, "end": 5, "label": "dock", "replace": "yes"},
        {"id": 1, "points": SQUARE, "label": "dock", "replace": True},
        {"id": 1, "points": SQUARE, "reported_pose": [1, 2]},
    ],
)
def test_an_incomplete_message_is_refused(message):
    assert send(new_pipeline(), **message) == "invalid_message"


@pytest.mark.parametrize("odd", [{"a": [1]}, [1], "x" * 1025, True])
@pytest.mark.parametrize("field", ["robot", "time"])
def test_a_field_that_holds_the_wrong_thing_is_refused(field, odd):
    pipeline = new_pipeline()
    assert send(pipeline, id=0, points=SQUARE, **{field: odd}) == "invalid_message"
    assert send(pipeline, id=0, label="dock", **{field: odd}) == "invalid_message"
    assert not pipeline.models


@pytest.mark.parametrize("field", ["angle_min", "range_min", "range_max", "mount", "upside_down"])
def test_so_is_a_scan_s(field):
    assert send(new_pipeline(), id=0, scan={"ranges": [1], field: "1"}) == "invalid_points"


def test_range_max_is_no_return_unless_a_lone_beam_has_it():
    assert len(points(ranges=[2.0] * 120 + [5.5] * 60, range_max=5.5)) == 120
    assert len(points(ranges=[2.0] * 179 + [5.5], range_max=5.5)) == 180


@pytest.mark.parametrize("outline", [RING, [*RING, RING[0]], [RING], [[[*RING, RING[0]]]]])
def test_an_outline_is_a_ring_or_geojson_s_coordinates(outline):
    assert event(place="a", outline=outline) == Place("a", Polygons([[RING]]))


@pytest.mark.parametrize("label_first", [False, True])
def test_a_label_s_robot_is_no_obstacle_where_the_bags_name_none(label_first):
    pipeline = new_pipeline()
    send(pipeline, id=0, points=SQUARE)
    messages = [{"id": 1, "points": SQUARE}, {"id": 1, "robot": "console", "label": "dock"}]
    for message in reversed(messages) if label_first else messages:
        send(pipeline, **message)
    assert counts(pipeline)["labels"] == 1


def test_a_scan_takes_ros_s_names():
    ros = {"angle_min": -0.5, "angle_max": 0.5, "range_min": 0.1, "range_max": 10.0}
    expected = [[2 * math.cos(0.5), -2 * math.sin(0.5)]]
    assert np.allclose(points(ranges=[2, 11, 0.02], angle_increment=0.5, **ros), expected)
    assert np.allclose(np.hypot(*points(ranges=[0.1, 10, 3], **ros).T), [0.1, 10, 3])
    assert np.allclose(points(ranges=[0, 0, 1], **ros), [[math.cos(0.5), math.sin(0.5)]])
    assert np.allclose(points(ranges=[1], start=0, **ros), [[1, 0]])


def test_a_scan_is_moved_to_its_robot_s_frame():
    left = {"ranges": [2], "start": math.pi / 2}
    assert np.allclose(points(**left, upside_down=True), [[0, -2]])
    assert np.allclose(points(**left, mount=[-0.5, 0.1, math.pi]), [[-0.5, -1.9]])
    assert np.allclose(points(**left, mount=[1, 0, 0], heading=math.pi / 2), [[-2, 1]])


def test_infinity_and_nan_are_no_return_and_text_stays_text():
    label = 'a \\", NaN, -Infinity]'
    scan = {"ranges": [2, math.inf, 1.5, math.nan, -math.inf], "max_range": math.inf}
    bag = event(label=label, id="NaN", scan=scan, battery=math.nan)
    assert (bag.id, bag.label) == ("NaN", label)
    assert np.allclose(np.hypot(*to_points(bag.reading, ModelSettings()).T), [2, 1.5])


@pytest.mark.parametrize("field", ["start", "step", "heading", "angle_min", "angle_increment"])
def test_an_angle_must_be_finite(field):
    assert send(new_pipeline(), id=0, scan={"ranges": [1], field: math.nan}) == "invalid_points"


LASER_SCAN = {"header": {"frame_id": "laser"}, "angle_increment": 0.1, "ranges": [1, math.inf]}


@pytest.mark.parametrize(
    "value",
    [
        {"schema": {"type": "struct"}, "payload": {"id": 1, "points": SQUARE}},
        {"op": "publish", "topic": "/scan", "msg": LASER_SCAN},
        LASER_SCAN,
        {"child_frame_id": "base_link", "pose": {}},
        b"\x00\x01\x00\x00\xa0\x0f\x55\x65\x00\x00",
        b"\x00\x00\x00\x00\x07\x02\x0alaser",
    ],
)
def test_a_bridge_s_record_is_refused_with_the_way_out(value):
    value = value if isinstance(value, bytes) else json.dumps(value).encode()
    detail = new_pipeline().process(None, value).detail
    assert "stream-gp relay" in detail


def test_our_own_bad_scan_is_not_taken_for_a_bridge_s():
    detail = new_pipeline().process(None, b'{"scan": {"ranges": [1]}}').detail
    assert detail == "it has no `id`"


@pytest.mark.parametrize(
    ("scan", "cause"),
    [
        ({"ranges": [2] * 181, "start": -90, "step": 1}, "not degrees"),
        ({"ranges": [2400, 3100], "max_range": 30}, "lengths are metres"),
        ({"ranges": [2400, 3100], "range_max": 30}, "lengths are metres"),
    ],
)
def test_a_scan_in_other_units_is_refused(scan, cause):
    assert cause in new_pipeline().apply(None, event(id=0, scan=scan)).detail
    with pytest.raises(ValueError, match=cause):
        SiteClassifier().predict_one({"scan": scan})


def test_a_blind_scanner_s_filler_is_not_taken_for_millimetres():
    assert send(new_pipeline(), id=0, scan={"ranges": [65535] * 9, "max_range": 30})["id"] == 0


def test_an_interval_in_milliseconds_is_refused_where_the_bags_are_in_seconds():
    pipeline, late = new_pipeline(), {"start": NOON * 1000, "end": NOON * 1000}
    send(pipeline, id=0, robot="r1", time=NOON, signature=[1, 2])
    assert send(pipeline, robot="r1", label="dock", **late) == "invalid_message"


def test_an_integer_label_is_a_name_or_a_truth_value(caplog):
    named, binary = new_pipeline(), new_pipeline(classifier="pattern")
    for number, label in enumerate([0, 1, -1, 1.0, "1", 0]):
        send(named, id=number, points=SQUARE, label=label)
        send(binary, id=number, points=SQUARE, label=label)
    assert named.models[b"default"].landmarks == ("0", "1", "-1")
    assert caplog.messages == ["the label 0 names a landmark: send false for none"]
    assert (counts(binary)["labels"], counts(binary)["landmark_labels"]) == (5, 2)
    assert send(binary, id=9, points=SQUARE, label=2) == "invalid_label"
    assert send(named, forget=-1) is None


@pytest.mark.parametrize(
    ("messages", "note"),
    [
        ([{"label": " main hall "}, {"label": "main hall"}], "differ only by spaces or case"),
        ([{"label": "Dock"}, {"label": "dock"}], "differ only by spaces or case"),
        ([{"label": "False"}], "'False' is taken as a landmark's name"),
        ([{"label": ""}], "'' is taken as a landmark's name"),
        ([{"robot": "rover"}, {"robot": "Rover"}], "robots 'rover' and 'Rover' differ only by"),
        ([{"robot": "rover"}, {"robot": "rover "}], "robots 'rover' and 'rover ' differ only by"),
        ([{"time": NOON * 1000}], "times are seconds"),
        ([{"label": "dock"}, {"label": "hall"}, {"label": False}, {"time": NOON}], None),
    ],
)
def test_a_doubtful_message_is_used_and_noted_once(messages, note, caplog):
    pipeline = new_pipeline()
    for number, message in enumerate(messages * 3):
        assert (
            send(pipeline, **{"id": number, "scan": {"ranges": [1, 2]}} | message)["id"] == number
        )
    assert [note in text for text in caplog.messages] == [True] * bool(note)


@pytest.mark.parametrize("number", [5, 200, 2**40 + 200, 2**64 - 1])
def test_every_binary_integer_key_is_served(number):
    key = number.to_bytes(8)
    assert send(new_pipeline(), key, id=0, points=SQUARE)["id"] == 0
    assert key_name(key) == f"int64:{number}"
    assert key_named(key_name(key)) == key


def test_a_bug_is_not_reported_as_the_sender_s_mistake(monkeypatch):
    pipeline = new_pipeline(merge_scans=2)
    monkeypatch.setattr("stream_gp._engine.merging._turned", lambda *_: int("bug"))
    with pytest.raises(ValueError, match="bug"):
        send(pipeline, id=0, points=SQUARE, odometry=[0, 0, 0])


@pytest.mark.parametrize("seed", range(5))
def test_the_beams_kernel_agrees_with_numpy(seed):
    random = np.random.default_rng(seed)
    ranges, (start, step) = random.uniform(-2, 40, 500), random.normal(size=2)
    ranges[::9] = np.nan
    beams = np.flatnonzero((ranges > 0) & (ranges < 30))
    angles = start + step * beams
    expected = np.column_stack([np.cos(angles), np.sin(angles)]) * ranges[beams, None]
    found = points(ranges=ranges.tolist(), start=start, step=step, max_range=30)
    assert np.array_equal(found, expected.round(6))
