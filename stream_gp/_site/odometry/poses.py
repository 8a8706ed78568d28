"""Rigid motions of the plane.

A pose holds its heading as a cosine and a sine, so that composing poses needs no libm.
"""

import math
from typing import TypeAlias

from stream_gp._base.compiled import lean_kernel

Pose: TypeAlias = tuple[float, float, float, float]  # x, y, cos, sin

IDENTITY: Pose = (0.0, 0.0, 1.0, 0.0)


@lean_kernel
def pose_of(x: float, y: float, heading: float) -> Pose:
    angle = (heading - math.tau * float(math.floor(heading / math.tau + 0.5))) / 16
    square = angle * angle
    cos = 1 - square / 2 * (1 - square / 12 * (1 - square / 30 * (1 - square / 56)))
    sin = angle * (1 - square / 6 * (1 - square / 20 * (1 - square / 42 * (1 - square / 72))))
    for _ in range(4):
        cos, sin = cos * cos - sin * sin, 2 * cos * sin
    return x, y, cos, sin


@lean_kernel
def bearing(x: float, y: float) -> float:
    """The direction of (x, y) in turns, from 0 up to 1, within a hundredth of a degree."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), 1e-300)
    square = ratio * ratio
    turns = ratio * (0.1590303 + square * (-0.0511166 + square * (0.0232788 - 0.0062055 * square)))
    turns = 0.25 - turns if abs(y) > abs(x) else turns
    turns = 0.5 - turns if x < 0 else turns
    turns = 1 - turns if y < 0 else turns
    return turns if turns < 1 else 0.0


@lean_kernel
def transform(pose: Pose, x: float, y: float) -> tuple[float, float]:
    return pose[0] + pose[2] * x - pose[3] * y, pose[1] + pose[3] * x + pose[2] * y


@lean_kernel
def rotate(pose: Pose, x: float, y: float) -> tuple[float, float]:
    return pose[2] * x - pose[3] * y, pose[3] * x + pose[2] * y


@lean_kernel
def compose(a: Pose, b: Pose) -> Pose:
    """Where `b`, given in the frame of `a`, lies in the frame that `a` is given in."""
    x, y = transform(a, b[0], b[1])
    cos, sin = rotate(a, b[2], b[3])
    unit = 1.5 - 0.5 * (cos * cos + sin * sin)  # or rounding errors would pile up
    return x, y, cos * unit, sin * unit


@lean_kernel
def inverse(pose: Pose) -> Pose:
    x, y, cos, sin = pose
    return -cos * x - sin * y, sin * x - cos * y, cos, -sin


@lean_kernel
def between(a: Pose, b: Pose) -> Pose:
    """`b` in the frame of `a`."""
    return compose(inverse(a), b)


@lean_kernel
def gap(a: Pose, b: Pose) -> tuple[float, float]:
    """How far apart two poses are, in metres and in radians."""
    x, y, cos, sin = between(a, b)
    return math.sqrt(x * x + y * y), math.tau * bearing(cos, abs(sin))


@lean_kernel
def heading_of(pose: Pose) -> float:
    """In radians, from -pi to pi."""
    rough = math.tau * bearing(pose[2], abs(pose[3]))
    _, _, cos, sin = pose_of(0.0, 0.0, rough)
    angle = rough + cos * abs(pose[3]) - sin * pose[2]
    return -angle if pose[3] < 0 else angle
