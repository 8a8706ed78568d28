"""Rigid motions in three dimensions, as 4 x 4 matrices."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from stream_gp._io.ros.messages import Quaternion, Vector

Matrix = NDArray[np.float64]
Planar = tuple[float, float, float]  # x, y and heading
Placement = tuple[float, ...]  # x, y and z, then a unit quaternion

IDENTITY: Matrix = np.eye(4)


def placement(position: Vector, q: Quaternion) -> Placement:
    length = math.hypot(q.x, q.y, q.z, q.w)
    if length < 1e-6:
        raise ValueError("the orientation is all zeros, which is no rotation")
    return (position.x, position.y, position.z, *(each / length for each in (q.x, q.y, q.z, q.w)))


def matrix(pose: Placement) -> Matrix:
    east, north, up, x, y, z, w = pose
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), east],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), north],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), up],
            [0, 0, 0, 1],
        ]
    )


def between(first: Placement, second: Placement, share: float) -> Matrix:
    """Interpolated as tf does it: along a straight line, and turning at a steady rate."""
    a, b = np.array(first), np.array(second)
    cosine = a[3:] @ b[3:]
    angle = max(math.acos(min(abs(cosine), 1)), 1e-9)
    sign = math.copysign(1, cosine)  # q and -q are one rotation: take the short way round
    turn = math.sin((1 - share) * angle) * a[3:] + sign * math.sin(share * angle) * b[3:]
    position = a[:3] + share * (b[:3] - a[:3])
    return matrix((*position.tolist(), *(turn / math.hypot(*turn)).tolist()))


def relative(pose: Matrix, reference: Matrix) -> Matrix:
    """Where one pose is in the frame of another that has the same parent."""
    return np.linalg.solve(reference, pose).astype(np.float64, copy=False)


def from_angles(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> Matrix:
    """The angles turn about the fixed x, y and z axes, in that order (REP 103)."""
    return matrix((x, y, z, *Rotation.from_euler("xyz", [roll, pitch, yaw]).as_quat()))


def planar(pose: Matrix) -> Planar:
    """The pose as seen from above."""
    heading = math.atan2(pose[1, 0], pose[0, 0])
    return round(float(pose[0, 3]), 6), round(float(pose[1, 3]), 6), round(heading, 6)


def moved(points: NDArray[np.float64], pose: Matrix) -> NDArray[np.float64]:
    """Points given in the pose's frame, in the frame of its parent."""
    return points @ pose[:3, :3].T + pose[:3, 3]
