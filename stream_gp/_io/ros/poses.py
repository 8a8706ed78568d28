"""Rigid motions in three dimensions, as 4 x 4 matrices, and a pose's course over time."""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from stream_gp._io.ros.messages import Quaternion, Vector

Matrix = NDArray[np.float64]
Planar = tuple[float, float, float]  # x, y and heading
_Sample = tuple[float, ...]  # x, y and z, then a unit quaternion

IDENTITY: Matrix = np.eye(4)

_CLOCK_RESET_SECONDS = 30  # a stamp this far before the newest starts a new course
_LONGEST_GAP_SECONDS = 5  # between two poses, for those between them to be trusted
_OVERHANG_SECONDS = 0.1  # how long the nearest pose stands in where there is only one neighbour
_MOST_SAMPLES = 8192


def matrix(position: Vector, orientation: Quaternion) -> Matrix:
    return _matrix(np.array(_sample(position, orientation)))


def from_angles(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Matrix:
    """The angles turn about the fixed x, y and z axes, in that order (REP 103)."""
    return _matrix(np.array([x, y, z, *Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat()]))


def planar(pose: Matrix) -> Planar:
    """The pose as seen from above."""
    heading = math.atan2(pose[1, 0], pose[0, 0])
    return round(float(pose[0, 3]), 6), round(float(pose[1, 3]), 6), round(heading, 6)


def moved(points: NDArray[np.float64], pose: Matrix) -> NDArray[np.float64]:
    """Points given in the pose's frame, in the frame of its parent."""
    return points @ pose[:3, :3].T + pose[:3, 3]


class Course:
    """One frame's recent poses in its parent, in order of their stamps."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._samples: list[_Sample] = []

    def add(self, time: float, position: Vector, orientation: Quaternion) -> None:
        sample = _sample(position, orientation)
        if self._times and time < self._times[-1] - _CLOCK_RESET_SECONDS:
            self._times, self._samples = [], []
        index = bisect_left(self._times, time)
        end = index + (self._times[index : index + 1] == [time])
        self._times[index:end], self._samples[index:end] = [time], [sample]
        if len(self._times) > _MOST_SAMPLES:
            del self._times[: _MOST_SAMPLES // 4], self._samples[: _MOST_SAMPLES // 4]

    def forget_before(self, time: float) -> None:
        """Keep just what is needed to answer for `time` and after."""
        count = max(bisect_left(self._times, time) - 1, 0)
        del self._times[:count], self._samples[:count]

    def began_by(self, time: float) -> bool:
        """A localiser dates its first pose a little ahead, so this is generous."""
        return bool(self._times) and self._times[0] - _LONGEST_GAP_SECONDS <= time

    def reaches(self, time: float) -> bool:
        return bool(self._times) and self._times[-1] >= time

    def covers(self, time: float) -> bool:
        """Whether poses were reported near enough to `time` for `at` to be more than a guess."""
        index = bisect_left(self._times, time)
        around = self._times[max(index - 1, 0) : index + 1]
        if len(around) == 2 and around[1] - around[0] <= _LONGEST_GAP_SECONDS:
            return True
        return any(abs(each - time) <= _OVERHANG_SECONDS for each in around)

    def at(self, time: float) -> Matrix:
        """The pose, interpolated as tf does it. The first and the last hold beyond the ends."""
        index = bisect_left(self._times, time)
        if not 0 < index < len(self._times):
            return _matrix(np.array(self._samples[index and -1]))
        earlier, later = self._times[index - 1 : index + 1]
        share = (time - earlier) / (later - earlier)
        a, b = np.array(self._samples[index - 1 : index + 1])
        cosine = a[3:] @ b[3:]
        angle = max(math.acos(min(abs(cosine), 1)), 1e-9)
        sign = math.copysign(1, cosine)  # q and -q are one rotation: take the short way round
        turn = math.sin((1 - share) * angle) * a[3:] + sign * math.sin(share * angle) * b[3:]
        return _matrix(np.concatenate([a[:3] + share * (b[:3] - a[:3]), turn]))


def _sample(position: Vector, q: Quaternion) -> _Sample:
    length = math.hypot(q.x, q.y, q.z, q.w)
    if length < 1e-6:
        raise ValueError("the orientation is all zeros, which is no rotation")
    return (position.x, position.y, position.z, *(each / length for each in (q.x, q.y, q.z, q.w)))


def _matrix(sample: NDArray[np.float64]) -> Matrix:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_quat(sample[3:]).as_matrix(), sample[:3]
    return pose
