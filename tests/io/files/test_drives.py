import io

import numpy as np
import pytest

DRIVE = {
    "centimetres": np.array([[100, 250, 8183], [110, 0, 300]], np.uint16),
    "angles": np.array([-0.5, 0, 0.5]),
    "mount": np.array([0.25, 0]),
    "time": np.array([7.0, 7.5]),
    "odometry": np.array([[0, 0, 0], [0.1, 0, 0.2]]),
    "pose": np.array([[5, 5, 0], [np.nan] * 3]),
}


def packed(**changes):
    arrays = {name: array for name, array in (DRIVE | changes).items() if array is not None}
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


def test_a_drive_is_one_robot_s_scans_and_its_poses_only_label_them(messages):
    first, second = messages(packed(), landmark=["dock=5,5,1"])
    geometry = {"start": -0.5, "step": 0.5, "max_range": 30, "mount": [0.25, 0, 0]}
    assert second == {
        "id": "scan-1",
        "robot": "input",
        "time": 7.5,
        "odometry": [0.1, 0, 0.2],
        "scan": {"ranges": [1.1, 0, 3], **geometry},
    }
    assert (first["label"], first["odometry"]) == ("dock", [0, 0, 0])
    in_metres = packed(centimetres=None, ranges=DRIVE["centimetres"] / 100)
    assert messages(in_metres) == messages(packed())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"angles": np.array([-90, 0, 90])}, "radians"),
        ({"angles": np.array([0, 0.1, 0.5])}, "evenly spaced"),
        ({"centimetres": DRIVE["centimetres"].T}, "`centimetres` must be numbers of shape"),
        ({"odometry": np.zeros((3, 3))}, "`odometry` must be numbers of shape"),
        ({"ranges": DRIVE["centimetres"] + 50}, "give --range-unit"),
    ],
)
def test_a_faulty_drive_is_refused(messages, changes, cause):
    with pytest.raises(ValueError, match=cause):
        messages(packed(**changes))
