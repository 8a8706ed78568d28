"""Where a recording's sensors sit, and where its robot was."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from stream_gp._io.ros.messages import Quaternion, Vector
from stream_gp._io.ros.poses import between, placement
from tests.support.ros import T0, cloud, odometry, scan, tf

QUARTER = math.pi / 2


def close(found, expected):
    return np.shape(found) == np.shape(expected) and np.allclose(found, expected, atol=1e-4)


@given(st.integers(0, 1 << 30), st.floats(0, 1))
def test_a_pose_is_interpolated_as_scipy_does_it(seed, share):
    rng = np.random.default_rng(seed)
    places, turns = rng.normal(size=(2, 3)), rng.normal(size=(2, 4))
    pose = between(*(placement(Vector(*places[n]), Quaternion(*turns[n])) for n in (0, 1)), share)
    assert close(pose[:3, :3], Slerp([0, 1], Rotation.from_quat(turns))(share).as_matrix())
    assert close(pose[:3, 3], places[0] + share * (places[1] - places[0]))


@pytest.mark.parametrize("topic", ["/tf_static", "/tf"])
@pytest.mark.parametrize(
    ("turn", "points"),
    [
        ({"yaw": QUARTER}, [[0.5, 1], [-1.5, 0]]),
        ({"roll": math.pi}, [[1.5, 0], [0.5, -2]]),
        ({"yaw": math.pi, "roll": math.pi}, [[-0.5, 0], [0.5, 2]]),
        ({"roll": math.pi / 3}, [[1.5, 0], [0.5, 1]]),
    ],
)
def test_the_mounting_is_followed_through_the_tree(replay, topic, turn, points):
    entries = [
        ("/scan", scan(T0)),
        (topic, tf(T0 + 1, "/base_link", "mast", x=0.2)),  # ROS 1 has both spellings
        (topic, tf(T0 + 1, "mast", "/laser", x=0.3, **turn)),
    ]
    assert close(replay(entries)[0]["points"], points)


def test_the_mounting_can_be_given_and_wins(replay):
    entries = [("/tf_static", tf(0, "base_link", "laser", x=9)), ("/scan", scan(T0))]
    for text in ["1,0,0,flipped", "/scan=1,0,0,flipped", "laser=1,0,0.3,3.141593,0,0"]:
        assert close(replay(entries, mounting=[text])[0]["points"], [[2, 0], [1, -2]])
    found = replay(entries, mounting=["1,0,0.5,flipped"], emit="scan")[0]["scan"]
    assert (found["mount"], found["upside_down"]) == ([1, 0, 0.5], True)
    for text, cause in [("1,0", "X,Y,YAW"), ("0,0,180", "radians"), ("/rear=0,0,0", "rear")]:
        with pytest.raises(ValueError, match=cause):
            replay(entries, mounting=[text])


def on_tf(time, x, y, yaw):
    return "/tf", tf(time, "odom", "base_link", x, y, yaw)


def on_topic(time, x, y, yaw):
    return "/wheels", odometry(time, x, y, yaw)


@pytest.mark.parametrize("pose", [on_tf, on_topic])
@pytest.mark.parametrize("lag", [-4, 0, 4])
def test_odometry_is_interpolated_at_the_stamp_whenever_it_was_recorded(replay, pose, lag):
    poses = [(*pose(T0 + n, n, 0, 3 + n / 5), 100 + n + lag) for n in range(41)]
    scans = [("/scan", scan(T0 + n + 0.75), 100.5 + n) for n in range(40)]
    found = [each["odometry"] for each in replay(sorted(poses + scans, key=lambda e: e[2]))]
    times = np.arange(40) + 0.75
    assert close(found, [[t, 0, math.remainder(3 + t / 5, math.tau)] for t in times])


@pytest.mark.parametrize("pose", [on_tf, on_topic])
def test_no_odometry_is_made_up_in_a_gap_or_beyond_its_end(replay, pose, caplog):
    entries = [pose(T0 + n, n, 0, 0) for n in (0, 1, 20)]
    entries += [("/scan", scan(T0 + time)) for time in (-3, -0.05, 0.5, 10, 23)]
    assert ["odometry" in each for each in replay(entries)] == [False, True, True, False, False]
    assert "3 of 5 scans have no odometry" in caplog.text
    assert "no transform joins 'laser'" in caplog.text


def test_poses_that_are_not_finite_or_no_rotation_are_passed_over(replay):
    unset = odometry(T0 + 2, 9, 9, 0)
    unset["pose"]["pose"]["orientation"]["w"] = 0.0
    entries = [on_topic(T0, 0, 0, 0), on_topic(T0 + 1, math.nan, 0, 0), ("/wheels", unset)]
    entries += [on_topic(T0 + 4, 4, 0, 0), ("/scan", scan(T0 + 2))]
    assert replay(entries)[0]["odometry"] == [2, 0, 0]


def test_the_robots_frame_is_the_one_that_its_odometry_describes(replay):
    entries = [
        ("/tf_static", tf(0, "base_footprint", "base_link", x=1)),
        ("/tf_static", tf(0, "base_footprint", "laser", x=3)),
        ("/odom", odometry(T0, 5, 0, 0, child="base_link")),
        ("/scan", scan(T0, [1])),
    ]
    assert replay(entries)[0]["points"] == [[3, 0]]


def test_several_robots_in_one_recording_keep_their_own_odometry(replay):
    entries = [(f"/r{n}/odom", odometry(T0, n, 0, 0)) for n in (1, 2)]
    assert replay([*entries, ("/r2/scan", scan(T0))])[0]["odometry"] == [2, 0, 0]
    with pytest.raises(ValueError, match="--odom-topic; there are /r1/odom, /r2/odom"):
        replay([*entries, ("/scan", scan(T0))])
    entries = [("/tf", tf(T0, f"r{n}/odom", f"r{n}/base_link", x=n)) for n in (1, 2)]
    entries += [("/tf_static", tf(0, "r2/base_link", "r2/laser"))]
    assert replay([*entries, ("/scan", scan(T0, frame="r2/laser"))])[0]["odometry"] == [2, 0, 0]


def test_joined_lasers_allow_for_the_robots_motion_between_their_stamps(replay):
    entries = [
        ("/tf_static", tf(0, "base_link", "front", x=0.5)),
        ("/tf_static", tf(0, "base_link", "rear", x=-0.5, yaw=math.pi)),
    ]
    for time in np.arange(0, 2, 0.1).tolist():  # at 1 m/s, between walls at -5 and 10
        entries += [
            on_tf(T0 + time, time, 0, 0),
            ("/front", scan(T0 + time, [9.5 - time], frame="front")),
            ("/rear", scan(T0 + time + 0.04, [4.54 + time], frame="rear")),
        ]
    messages = replay([*entries, on_tf(T0 + 2, 2, 0, 0)], scan_topic=["/front", "/rear"])
    walls = [np.add(each["points"], each["odometry"][:2]) for each in messages]
    assert close(walls, [[[10, 0], [-5, 0]]] * 20)


def test_a_band_of_heights_is_measured_from_the_robots_frame(replay):
    points = [[2, 0, -1], [3, 0, -0.5], [4, 0, -0.5], [0, 5, 2]]
    entries = [("/tf_static", tf(0, "base_link", "laser", z=1)), ("/points", cloud(T0, points))]
    assert replay(entries, height_band="0.2,1.5")[0]["points"] == [[3, 0]]


@pytest.mark.parametrize("pose", [on_tf, on_topic])
def test_discs_label_by_the_map_which_never_reaches_the_message(replay, pose):
    entries = []
    for n in range(30):
        entries += [pose(T0 + n, n, 0, 0), ("/scan", scan(T0 + n))]
        entries += [("/tf", tf(T0 + n, "map", "odom", x=100, yaw=QUARTER))] * (n >= 10)
    messages = replay(entries, landmark=["dock=100,20,1.5"])
    labels = [each.get("label") for each in messages]
    assert labels[:5] + labels[18:23] == [None] * 5 + [False, "dock", "dock", "dock", False]
    assert messages[20]["odometry"] == [20, 0, 0]


@pytest.mark.parametrize("pose", [on_tf, on_topic])
def test_discs_need_a_map_or_another_frame_in_its_place(replay, pose):
    entries = [pose(T0, 1, 0, 0), ("/scan", scan(T0))]
    with pytest.raises(ValueError, match=r"only in base_link, odom.*--map-frame"):
        replay(entries, landmark=["dock=1,0,1"])
    assert replay(entries, landmark=["dock=1,0,1"], map_frame="odom")[0]["label"] == "dock"


@pytest.mark.parametrize("topic", ["/tf", "/odom"])
def test_the_footprint_stands_for_the_base_where_nothing_joins_them(replay, topic, caplog):
    poses = {
        "/tf": tf(T0, "odom", "base_footprint", x=5),
        "/odom": odometry(T0, 5, 0, 0, child="base_footprint"),
    }
    entries = [("/tf_static", tf(0, "base_link", "laser", x=2)), (topic, poses[topic])]
    (message,) = replay([*entries, ("/scan", scan(T0, [1]))])
    assert (message["points"], message["odometry"], caplog.text) == ([[3, 0]], [5, 0, 0], "")


def test_a_pose_that_may_be_corrected_is_no_odometry_and_a_note_says_so(replay, caplog):
    entries = [("/tf", tf(T0, "world", "base_link", x=5)), ("/scan", scan(T0, frame="base_link"))]
    assert "odometry" not in replay(entries)[0]
    assert "go without odometry" in caplog.text


def test_two_lasers_on_one_topic_each_have_their_own_mounting(replay):
    entries = [
        ("/tf_static", tf(0, "base_link", "front", x=0.3)),
        ("/tf_static", tf(0, "base_link", "rear", x=-0.3, yaw=math.pi)),
        *[("/scan", scan(T0 + n // 2, [2], frame=["front", "rear"][n % 2])) for n in range(4)],
    ]
    messages = replay(entries)
    assert close([each["points"] for each in messages], [[[2.3, 0]], [[-2.3, 0]]] * 2)
    assert [each["time"] - T0 for each in messages] == [0, 0, 1, 1]
    assert close(replay(entries, mounting=["rear=1,0,0"])[1]["points"], [[3, 0]])


def test_the_second_laser_carries_on_when_the_first_falls_silent(replay):
    entries = [
        (topic, scan(T0 + n / 10, [1]), T0 + n / 10)
        for n in range(100)
        for topic in ["/front", "/rear"][n >= 10 :]
    ]
    messages = replay(entries, scan_topic=["/front", "/rear"])
    assert [len(each["points"]) for each in messages] == [2] * 10 + [1] * 70
