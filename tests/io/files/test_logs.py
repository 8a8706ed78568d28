import gzip
import math
import re

import numpy as np
import pytest

from stream_gp import datasets, encoders

NORTH = math.pi / 2
POSE = f"5 5 {NORTH}"
FRONT = f"FLASER 3 1 2 81.9 {POSE} 0 0 0 1.5 host 1.5\n"
ROBOT = f"ROBOTLASER1 0 {-NORTH} 3.14 {NORTH} 50 0.1 0 3 1 2 81.9 2 7 7 {POSE} 0 0 0 1.5 host 1.5\n"


@pytest.mark.parametrize(
    "content",
    [
        FRONT,
        ROBOT,
        ROBOT + FRONT,
        "# FLASER n readings\nPARAM a b\n\nODOM 1 2 3\n" + FRONT + "NEFF 60\n",
        gzip.compress(FRONT.encode(), mtime=0),
        FRONT.replace("81.9", "nan").replace(".", ",").lower(),
    ],
)
def test_forms_of_one_scan(messages, content):
    expected = {"id": "scan-0", "points": [[0, -1], [2, 0]], "odometry": [5, 5, NORTH]}
    assert messages(content, untracked=True) == [expected]


def test_a_line_with_no_beginning_is_named(messages, caplog):
    assert len(messages(FRONT[9:] + FRONT)) == 1
    assert "line 1: passing over" in caplog.text


def test_north_up_turns_the_points_and_their_frame(messages):
    (message,) = messages(FRONT, north_up=True)
    assert (message["points"], message["odometry"]) == ([[1, 0], [0, 2]], [5, 5, 0])


@pytest.mark.parametrize(("beams", "degrees"), [(180, 89), (181, 90), (360, 89.5), (361, 90)])
def test_the_last_beam_of_each_scanner(messages, beams, degrees):
    (message,) = messages(f"FLASER {beams} {'1 ' * beams} 0 0 0")
    x, y = message["points"][-1]
    assert math.degrees(math.atan2(y, x)) == pytest.approx(degrees, abs=1e-3)


def test_the_nearest_landmark_in_reach_is_the_label(messages, caplog):
    log = "".join(f"FLASER 1 1 {x} 0 0\n" for x in (0, 1.9, 9))
    read = messages(log, landmark=["a=0,0,2", "b = 3, 0, 2", "far=50,0,1"])
    assert [message["label"] for message in read] == ["a", "b", False]
    assert "no scan was taken within the landmark 'far'" in caplog.text


def test_raw_forms(messages, saved):
    assert messages(FRONT, emit="signature") == [{"id": "scan-0", "signature": [1, 2, 30]}]
    (message,) = messages(FRONT, emit="scan", north_up=True, max_range=9, id_prefix="monday-")
    scan = {
        "ranges": [1, 2, 81.9],
        "start": -NORTH,
        "step": NORTH,
        "max_range": 9,
        "heading": NORTH,
    }
    assert message == {"id": "monday-scan-0", "scan": scan, "odometry": [5, 5, NORTH]}
    assert list(datasets.LaserLog(saved(FRONT), north_up=True, max_range=9, raw=True)) == [
        (scan, None)
    ]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (FRONT + FRONT[:12], {}, "line 2: in this FLASER line, 3 ranges are announced"),
        (FRONT.replace("3 1 2", "3 1"), {}, "8 fields follow the 3 ranges"),
        (FRONT.replace("3 1 2", "3 1 x"), {}, "'x' is not a number"),
        (FRONT.replace("3 1 2", "-3 1 2"), {}, "the number of ranges is '-3'"),
        (FRONT.replace("5 5", "nan 5"), {}, "the pose is not finite"),
        (ROBOT[: ROBOT.index(POSE) + 2], {}, "1 fields follow the ranges"),
        (ROBOT.strip() + " " + ROBOT, {}, "33 fields follow the ranges"),
        ("ODOM 1 2 3\n", {}, "no FLASER, ROBOTLASER1 or RAWLASER1 line"),
        (FRONT, {"landmark": ["a=1,2"]}, "is not NAME=X,Y,RADIUS"),
        (FRONT, {"landmark": ["a=1,2,-3"]}, "with a positive radius"),
        (FRONT, {"landmark": ["a=1,2,3", "a=4,5,6"]}, "given twice"),
        (FRONT, {"max_range": 0}, "must be positive"),
        (FRONT, {"emit": "signature", "north_up": True}, "cannot be turned"),
        (FRONT, {"bag_column": "1"}, "--bag-column does not apply, since this is a laser log"),
    ],
)
def test_faults_are_named(messages, content, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        messages(content, **options)


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("intel-lab.log", 2672),
        ("freiburg-079-corrected.log.gz", 4791),
        ("orebro-corrected.log.gz", 237),
    ],
)
def test_public_logs(data, name, count):
    scans = [x for x, _ in datasets.LaserLog(data / name, raw=True)]
    assert len(scans) == count
    bag = encoders.LaserScan().transform_one(scans[100])
    assert len(bag["x0"]) > 90
    assert min(bag["x0"]) >= -1e-5  # all ahead of the robot
    assert np.hypot(bag["x0"], bag["x1"]).max() < 30
