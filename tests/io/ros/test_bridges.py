"""What the relay makes of each record, with no Kafka."""

import json
import math
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._apps.relay.translator import Translator
from stream_gp._base.events import RefusedError
from stream_gp._io.ros import binary
from stream_gp._io.ros.avro import Avro
from stream_gp._io.ros.readings import Mountings
from tests.support import ros
from tests.support.ros import T0

SCAN = ros.scan(T0 + 0.25, [2, None, math.nan, 0.05, 30, 31], start=-1.0, step=0.5)
ODOMETRY = ros.odometry(T0 + 0.25, 3, -4, 2.5)
CLOUD = ros.cloud(T0 + 0.25, [[1, 2, 3], [math.nan] * 3])
FORMS = [
    ros.as_json,
    ros.as_ros_kafka_connector,
    ros.as_rosbridge,
    ros.as_connect,
    ros.as_connect_bytes,
    ros.as_cdr,
    ros.as_ros1,
    ros.as_avro,
    pytest.param(lambda message: ros.as_cdr(message, little_endian=False), id="big-endian"),
    pytest.param(lambda message: ros.as_avro(message, prefix=b""), id="bare-avro"),
    pytest.param(lambda message: ros.as_connect(ros.as_rosbridge(message).decode()), id="nested"),
]


@pytest.fixture(scope="module")
def avro(tmp_path_factory):
    files = [tmp_path_factory.mktemp("avro") / "schema.avsc" for _ in range(3)]
    for file, message in zip(files, (SCAN, ODOMETRY, CLOUD), strict=True):
        file.write_text(json.dumps(ros.avro_schema(message)))
    return Avro(files)


def relayed(value, key=b"r1", mounting=(), avro=None, **settings):
    value = ros.as_json(value) if isinstance(value, dict) else value
    record = SimpleNamespace(key=key, value=value, offset=7, timestamp=1500)
    translator = Translator(RelaySettings(**settings), Mountings(mounting), avro)
    (message,) = translator.translate(translator.parse("fleet.r5.scan", 2, record))
    return json.loads(message)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_messages(form, avro):
    whose = {"robot": "r1", "time": T0 + 0.25}
    bag = {"id": "fleet.r5.scan:2:7", **whose}
    scan = {"ranges": [2, None, None, None, 30, None], "start": -1, "step": 0.5}
    assert relayed(form(SCAN), avro=avro) == bag | {"scan": scan}
    assert relayed(form(ODOMETRY), avro=avro) == whose | {"odometry": [3, -4, 2.5]}
    assert relayed(form(CLOUD), avro=avro) == bag | {"points": [[1, 2, 3]]}


def test_a_clouds_bytes_may_be_a_list_and_can_be_cut_to_a_band():
    assert relayed(CLOUD | {"data": list(CLOUD["data"])}, height_band="2,4")["points"] == [[1, 2]]


def test_a_message_without_a_stamp_takes_its_records_time():
    assert relayed(ros.scan(0))["time"] == 1.5


def test_a_mounting_is_found_by_robot_topic_or_frame(caplog):
    for name in ("r1/laser", "r1", "fleet.r5.scan", "/laser"):
        scan = relayed(SCAN, mounting=["9,9,0", f"{name}=0.3,0,1.5,flipped"])["scan"]
        assert (scan["mount"], scan["upside_down"]) == ([0.3, 0, 1.5], True)
    assert relayed(SCAN, mounting=["9,9,0", "r2=0,0,1"])["scan"]["mount"] == [9, 9, 0]
    assert not caplog.text
    assert "mount" not in relayed(SCAN)["scan"] and "give --mounting" in caplog.text


@pytest.mark.parametrize(
    ("key", "settings", "robot"),
    [
        (b'"r2"', {}, "r2"),
        (b'{"schema": {"type": "string"}, "payload": "r2"}', {}, "r2"),
        (b"\0\0\0\0\1\4r2", {}, "r2"),
        (b"17", {}, "17"),
        ((17).to_bytes(8), {}, "17"),
        (b"robots/r2/scan", {"robot_pattern": "/(.*)/"}, "r2"),
        (None, {"robot": "r3"}, "r3"),
        (b"x", {"robot_from": "ros-topic", "robot_pattern": r"^/(\w+)/"}, "r4"),
        (b"x", {"robot_from": "topic", "robot_pattern": r"\.(\w+)\."}, "r5"),
        (b"x", {"robot_from": "frame"}, "laser"),
    ],
)
def test_the_robot_is_named_by_any_part_of_the_record(key, settings, robot, caplog):
    assert relayed(ros.as_rosbridge(SCAN, "/r4/scan"), key, **settings)["robot"] == robot
    assert "--robot-from" not in caplog.text


def test_records_with_no_key_are_one_robots_and_the_log_says_so(caplog):
    assert relayed(SCAN, None)["robot"] == relayed(ODOMETRY, b"")["robot"] == "robot"
    assert "--robot-from" in caplog.text


@pytest.mark.parametrize(
    ("message", "key", "added"),
    [
        ({"start": 1, "end": 2, "label": "dock"}, b"r1", {"robot": "r1"}),
        ({"robot": "r2", "start": 1, "end": 2, "label": "dock"}, b"\xff", {}),
        ({"id": 1, "label": False}, b"r1", {"robot": "r1"}),
        ({"id": 1, "label": "dock"}, None, {}),
        ({"id": 1, "points": [[1, 2]]}, b"r1", {"robot": "r1", "time": 1.5}),
        ({"odometry": [1, 2, 3], "time": 9}, b"r1", {"robot": "r1"}),
        ({"rename": "dock", "as": "charger"}, b"r1", {}),
    ],
)
def test_our_own_messages_gain_only_their_robot_and_time(message, key, added):
    assert relayed(message, key) == relayed(ros.as_connect(message), key) == message | added


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "no value"),
        (b"hello", "JSON is malformed"),
        (b"[1]", "holds no message"),
        (b"[" * 100_000, "recursion|nested"),
        ({"data": "hello"}, "its fields are data"),
        ({"header": {}, "pose": ODOMETRY["pose"]}, "its fields are header, pose"),
        ({"ranges": [1]}, "LaserScan.*angle_min"),
        (SCAN | {"angle_increment": math.nan}, "angle_increment"),
        (SCAN | {"header": {"stamp": {"seconds": T0}}}, "a stamp needs `sec`"),
        (SCAN | {"ranges": [[1]]}, "flat list"),
        (CLOUD | {"width": 9}, "has 40 bytes, and needs 180"),
        (CLOUD | {"data": 1 << 40}, "neither base64"),
        (CLOUD | {"fields": []}, "no numeric field `x`"),
        ({"label": "dock", "start": "noon", "end": 2}, "`start` is neither"),
        (ros.as_cdr(SCAN)[:-9], "as CDR it is cut short"),
        (ros.as_cdr({"data": "hello"}), "as CDR"),
        (ros.as_avro(SCAN), "give --avro-schema"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_record_that_cannot_be_read_is_refused_with_the_cause(value, cause):
    with pytest.raises(RefusedError, match=cause):
        relayed(value)


def test_a_key_that_is_no_name_is_refused():
    for key, settings in [(b"r\xff", {}), (b"r1", {"robot_pattern": "/(.*)/"})]:
        with pytest.raises(RefusedError) as refusal:
            relayed(SCAN, key, **settings)
        assert refusal.value.reason == "invalid_key"


@pytest.mark.parametrize("form", FORMS)
@given(message=st.sampled_from([SCAN, ODOMETRY, CLOUD]), data=st.data())
def test_a_damaged_record_is_read_or_refused_and_never_stops_the_relay(form, avro, message, data):
    value = bytearray(form(message))
    place = data.draw(st.integers(0, len(value) - 1))
    value[place : place + data.draw(st.integers(0, 4))] = data.draw(st.binary(max_size=4))
    try:
        assert relayed(bytes(value), avro=avro)["robot"] == "r1"
    except RefusedError as refusal:
        assert refusal.detail


def test_a_missing_extra_or_a_bad_schema_is_named(tmp_path, monkeypatch):
    (tmp_path / "scan.avsc").write_text('{"type": "recrod"}')
    with pytest.raises(ValueError, match=r"scan\.avsc is not an Avro schema"):
        Avro([tmp_path / "scan.avsc"])
    value = ros.as_cdr(SCAN)
    binary.types.cache_clear()
    for name in ("fastavro", "rosbags.typesys"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(ValueError, match=r"stream-gp\[avro\]"):
        Avro([])
    with pytest.raises(RefusedError, match=r"stream-gp\[ros\]"):
        relayed(value)


@pytest.mark.parametrize("seq", [0, 1, 123, 256, 0x227B])  # as Avro, JSON and CDR start
@pytest.mark.parametrize("frame", ["laser", "base_laser_1", "base_laser1"])
def test_ros_1s_own_bytes_are_read_whatever_their_counter(seq, frame):
    message = SCAN | {"header": ros.header(T0, frame) | {"seq": seq}}
    value, expected = ros.as_ros1(message), relayed(message, robot_from="frame")
    for form in (value, len(value).to_bytes(4, "little") + value, ros.as_cdr(message)):
        assert relayed(form, robot_from="frame") == expected


@pytest.mark.parametrize("form", [ros.as_json, ros.as_rosbridge, ros.as_cdr, ros.as_ros1])
def test_fillers_are_no_return_and_only_first_echoes_count(form):
    filled = ros.scan(T0, [2, 3.5, 3.5, 0.1, 0.1], limits=(0.1, 3.5))
    assert relayed(form(filled))["scan"]["ranges"] == [2, None, None, None, None]
    assert relayed(form(ros.echoes(T0, [[2, 4], [], [3]])))["scan"]["ranges"] == [2, None, 3]
