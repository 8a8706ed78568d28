"""Geometry, units and odometry in CARMEN logs."""

import gzip
import math

import numpy as np
import pytest

from stream_gp import datasets


def flaser(ranges, pose="0 0 0", odometry=None, time=1):
    text = " ".join(map(str, ranges))
    return f"FLASER {len(ranges)} {text} {pose} {odometry or pose} {time} host {time}\n"


def described(kind, ranges, start=-1.570796, step=1.570796, poses=""):
    text = " ".join(map(str, ranges))
    return f"{kind} 0 {start} 3.14 {step} 80 0.01 0 {len(ranges)} {text} 0 {poses} 1.0 host 1.0\n"


def parameters(**values):
    return "".join(f"PARAM laser_front_laser_{name} {v} nohost 0\n" for name, v in values.items())


@pytest.mark.parametrize(
    ("header", "beams", "options", "first", "step"),
    [
        (parameters(fov=4.71239, resolution=45), 7, {}, -135, 45),
        (parameters(fov=270), 541, {}, -135, 0.5),
        (parameters(fov=3.14159, resolution=0.5), 360, {}, -90, 0.5),
        (parameters(resolution=0.25), 1081, {}, -135, 0.25),
        (parameters(resolution=1), 101, {}, -50, 1),
        (parameters(fov=6.28319), 360, {}, -180, 1),
        ("", 401, {}, -50, 0.25),
        ("", 400, {}, -50, 0.25),
        ("", 4, {}, -90, 60),
        (parameters(fov=3.14159), 1080, {"field_of_view": 270}, -135, 0.25),
        ("", 24, {"field_of_view": 360}, -180, 15),
    ],
)
def test_where_the_beams_point(messages, caplog, header, beams, options, first, step):
    (message,) = messages(header + flaser([1] * beams), **options)
    x, y = np.transpose(message["points"])
    angles = np.radians(first + step * np.arange(beams))
    assert np.c_[x, y] == pytest.approx(np.c_[np.cos(angles), np.sin(angles)], abs=1e-4)
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (flaser([1] * 541) * 2, "taking the 541 beams to span 180 degrees"),
        (parameters(resolution=1) + flaser([1] * 361), "give --field-of-view"),
        (described("ROBOTLASER1", [5, 35, 60], poses="0 0 0"), "2 returns (66.7%) were dropped"),
        (flaser([1000, 2000, 0]) * 50 + flaser([1, 2, 3]), "every beam is beyond --max-range 30"),
        (flaser([20, 150, 400]), "if they are not metres, give --range-unit"),
        (flaser([1, 2]) + flaser([3, 4]).replace("FL", "RL") * 2, "passing over RLASER lines"),
        (flaser([1, 2]) + described("ROBOTLASER2", [1]), "passing over ROBOTLASER2 lines"),
    ],
)
def test_a_doubt_gets_one_note(messages, caplog, content, note):
    assert messages(content)
    assert caplog.text.count(note) == 1


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (described("ROBOTLASER1", [1, 2, 3], -90, 90, "0 0 0"), "degrees, give --field-of-view"),
        (flaser([1000, 2000, 0]) * 5, "not metres, give --range-unit"),
    ],
)
def test_a_log_in_other_units_is_refused(messages, content, advice):
    with pytest.raises(ValueError, match=advice):
        messages(content)


def test_the_codes_for_no_return_get_no_note(messages, caplog):
    assert len(messages(flaser([1, 32.767, 51.2, 81.83, "inf"]))[0]["points"]) == 1
    assert not caplog.text


def test_options_keep_long_returns_and_read_millimetres(messages):
    assert messages(flaser([5, 35, 60]), max_range=70)[0]["points"] == [[0, -5], [35, 0], [0, 60]]
    assert messages(flaser([1000, 2500]), range_unit="mm")[0]["points"] == [[0, -1], [0, 2.5]]


def test_raw_scans_are_read_only_where_there_are_no_others(messages):
    raw = "ODOM 4 0 0 0 0 0 1.0 host 1.0\n" + described("RAWLASER1", [1, 2, 3])
    (message,) = messages(raw, landmark=["dock=4,0,1"])
    assert (len(message["points"]), message["odometry"]) == (3, [4, 0, 0])
    assert message["label"] == "dock"
    (message,) = messages(raw + flaser([7, 8]))
    assert len(message["points"]) == 2
    with pytest.raises(ValueError, match="has no pose"):
        messages(described("RAWLASER1", [1]), landmark=["dock=4,0,1"])


def odom(pose):
    return f"ODOM {pose} 0 0 0 1 host 1\n"


NORTH = round(math.pi / 2, 6)
DRIVES = {
    "raw odometry beside corrected poses": (
        flaser([1], "50 50 1", "1 0 0") + flaser([1], "60 50 1", "2 0 0"),
        [[1, 0, 0], [2, 0, 0]],
    ),
    "a raw log": (
        odom("1 0 0") + flaser([1], "1 0 0") + odom("1 0 0") + odom("2 0 0") + flaser([1], "2 0 0"),
        [[1, 0, 0], [2, 0, 0]],
    ),
    "raw ODOM lines among corrected scans": (
        odom("1 0 0") + flaser([1], "50 50 1") + odom("2 0 0") + flaser([1], "60 50 1"),
        [[1, 0, 0], [2, 0, 0]],
    ),
    "ODOM lines that restart from each corrected pose": (
        odom("1 0 0")
        + flaser([1], f"50 50 {NORTH}")
        + odom(f"50 50 {NORTH}")
        + odom(f"50 51 {NORTH}")
        + flaser([1], "60 50 1"),
        [[1, 0, 0], [2, 0, 0]],
    ),
    "restarts with no steps": (
        flaser([1], "50 50 1") + odom("50 50 1") + flaser([1], "60 50 1"),
        [None, None],
    ),
    "fields that repeat the pose": (flaser([1], "50 50 1") + flaser([1], "60 50 1"), [None, None]),
    "fields that repeat it but for the mounting": (
        flaser([1], "50.2 50 0", "50 50 0") + flaser([1], "60.2 50 0", "60 50 0"),
        [None, None],
    ),
    "fields of zeros": (flaser([1], "50 50 1", "0 0 0") * 2, [None, None]),
}


@pytest.mark.parametrize(("content", "expected"), DRIVES.values(), ids=DRIVES)
def test_a_tracked_scan_never_carries_a_corrected_pose(messages, caplog, content, expected):
    read = messages(content)
    assert [message.get("odometry") for message in read] == expected
    assert {message["robot"] for message in read} == {"input"}
    assert ("holds no wheel odometry" in caplog.text) == (None in expected)


def test_odometry_comes_from_the_raw_log_by_time(messages, saved):
    raw = str(saved("".join(flaser([1], f"{t} 0 0", time=t) for t in (3, 1, 2)), "raw"))
    corrected = flaser([1], "50 50 1", time=1.01) + flaser([1], "60 50 1", time=3)
    read = messages(corrected, odometry_log=raw, landmark=["dock=50,50,1"], robot="r1")
    assert [(m["robot"], m["time"], m["odometry"], m["label"]) for m in read] == [
        ("r1", 1.01, [1, 0, 0], "dock"),
        ("r1", 3, [3, 0, 0], False),
    ]
    with pytest.raises(ValueError, match="is it of the same drive"):
        messages(flaser([1], time=9), odometry_log=raw)


@pytest.mark.parametrize(
    "options", [{"untracked": True}, {"north_up": True}, {"merging": True}, {"emit": "signature"}]
)
def test_untracked_scans_name_no_robot(messages, options):
    assert not {"robot", "time"} & messages(flaser([1, 2]), **options)[0].keys()


def test_the_odometry_of_a_public_corrected_log_drifts_from_its_poses(data):
    path = data / "fhw-corrected.log.gz"
    wheels = np.array([x["odometry"] for x, _ in datasets.LaserLog(path, robot="r1")])
    with gzip.open(path, "rt") as file:
        poses = np.array([line.split()[-9:-6] for line in file if line[0] == "F"], float)
    steps = [np.hypot(*np.diff(route[:, :2], axis=0).T) for route in (wheels, poses)]
    assert np.median(np.abs(steps[0] - steps[1])) < 0.1
    assert math.dist(wheels[-1, :2], poses[-1, :2]) > 10
