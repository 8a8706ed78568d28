"""Where a sensor sits on its robot, and what it saw in the robot's frame."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from stream_gp._base.events import Points, Scan
from stream_gp._io.ros import clouds, poses
from stream_gp._io.ros.messages import LaserScan, PointCloud2, Reading, frame_name
from stream_gp._io.ros.poses import Matrix

_LEVEL = math.cos(math.radians(1))  # a scanner that tilts less than this counts as level


class Mountings:
    """The values of `--mounting`, each for a named sensor or for all the others."""

    def __init__(self, texts: Iterable[str] | None) -> None:
        self._poses: dict[str, Matrix] = {}
        for text in texts or ():
            name, _, numbers = text.rpartition("=")
            name = frame_name(name.strip())
            if name in self._poses:
                raise ValueError(f"--mounting is given twice for {name or 'every sensor'}")
            self._poses[name] = _parse(numbers)

    @property
    def names(self) -> set[str]:
        return self._poses.keys() - {""}

    def of(self, *names: str) -> Matrix | None:
        """The mounting under the first of these names that has one, or else the nameless one."""
        keys = [*filter(None, map(frame_name, names)), ""]
        return next((self._poses[key] for key in keys if key in self._poses), None)


def _parse(text: str) -> Matrix:
    fields = [field.strip() for field in text.split(",")]
    if len(fields) == 3 or fields[3:] == ["flipped"]:
        fields = [*fields[:2], "0", str(math.pi if fields[3:] else 0), "0", fields[2]]
    try:
        numbers = list(map(float, fields))
    except ValueError:
        numbers = []
    if len(numbers) != 6 or not math.isfinite(sum(numbers)):
        raise ValueError(f"--mounting {text!r} is not X,Y,YAW[,flipped] or X,Y,Z,ROLL,PITCH,YAW")
    if max(map(abs, numbers[3:])) > math.tau + 0.01:
        raise ValueError(f"--mounting {text!r} has an angle beyond a full turn: give radians")
    return poses.from_angles(*numbers)


def reading_of(views: Sequence[tuple[Reading, Matrix]], band: clouds.Band | None) -> Scan | Points:
    """What a robot's sensors saw, in its shortest form."""
    return in_robot_frame(*views[0], band) if len(views) == 1 else joined(views, band)


def joined(views: Iterable[tuple[Reading, Matrix]], band: clouds.Band | None) -> Points:
    """The points of several sensors, each given with its mounting."""
    parts = [points_in_robot_frame(message, mounting, band) for message, mounting in views]
    if len({part.shape[1] for part in parts}) > 1:
        raise ValueError("a 3-D cloud cannot be joined to a planar scan: give --height-band")
    return np.vstack(parts)


def in_robot_frame(message: Reading, mounting: Matrix, band: clouds.Band | None) -> Scan | Points:
    """A level scanner's beams stay a scan, which is shorter than its points."""
    if isinstance(message, PointCloud2) or abs(mounting[2, 2]) < _LEVEL:
        return points_in_robot_frame(message, mounting, band)
    mount = poses.planar(mounting)
    return Scan(
        np.round(message.returns(), clouds.DECIMALS),
        start=message.angle_min,
        step=message.angle_increment,
        mount=mount if any(mount) else None,
        upside_down=bool(mounting[2, 2] < 0),
    )


def points_in_robot_frame(message: Reading, mounting: Matrix, band: clouds.Band | None) -> Points:
    """A scan is seen from above. A cloud is too, if it is flat or is cut to a band."""
    if isinstance(message, PointCloud2):
        return _cloud(message.points(), mounting, band)
    return _end_points(message, mounting)


def _end_points(scan: LaserScan, mounting: Matrix) -> Points:
    ranges = scan.returns()
    beams = np.flatnonzero(~np.isnan(ranges))
    angles = scan.angle_min + scan.angle_increment * beams
    directions = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(beams))])
    return np.round(poses.moved(directions * ranges[beams, None], mounting)[:, :2], clouds.DECIMALS)


def _cloud(points: Points, mounting: Matrix, band: clouds.Band | None) -> Points:
    points = clouds.returned(points)
    is_flat = not points[:, 2].any()  # as the drivers of planar scanners publish them
    points = poses.moved(points, mounting)
    if is_flat:
        return clouds.thinned(points[:, :2])
    return clouds.sliced(points, band) if band else clouds.thinned(points)
