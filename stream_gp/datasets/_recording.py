"""A ROS recording as a river data set."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from river.datasets import base

from stream_gp._base.events import Label
from stream_gp._io.files.discs import Discs, Places
from stream_gp._io.files.formats import ros
from stream_gp._io.files.label_file import LabelFile
from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source
from stream_gp._io.json.encoding import as_message


class Recording(base.Dataset):
    """The scans of a ROS recording, as `SiteClassifier` takes them. It needs the `ros` extra.

    `x` has the `robot`, the `time` of the scan's header, the `points` in the robot's frame, and
    the `odometry` at that time, if there is some. A scan that nothing labels has the label `None`.

    Parameters
    ----------
    path
        A ROS 1 `.bag`, or a rosbag2 as a folder, a `.db3` or an `.mcap`.
    scan_topic
        The topic of the scans or clouds, if there are several. A list joins those in it.
    odom_topic
        An Odometry topic, if there are several or it is to be used in place of `/tf`.
    robot
        The robot's name. By default it is the recording's.
    label_file
        A table with the columns `start`, `end`, `label` and perhaps `robot`.
    landmarks
        Maps a name to `(x, y, radius)` in the frame `map_frame`. A scan is labelled with the
        nearest landmark that the robot is within, or else `False`.
    map_frame
        The frame of the landmarks.
    mounting
        Where sensors sit, if the recording does not say: as `--mounting` takes it, or a list.
    height_band
        The lowest and highest points of a cloud to keep, as a planar scan. Tracking needs it.

    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        scan_topic: str | Sequence[str] = (),
        odom_topic: str | None = None,
        robot: str | None = None,
        label_file: str | os.PathLike[str] | None = None,
        landmarks: Places | None = None,
        map_frame: str = "map",
        mounting: str | Sequence[str] = (),
        height_band: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(task=base.MULTI_CLF, n_features=4)
        self.path = path
        self.scan_topic = scan_topic
        self.odom_topic = odom_topic
        self.robot = robot
        self.label_file = label_file
        self.landmarks = landmarks
        self.map_frame = map_frame
        self.mounting = mounting
        self.height_band = height_band

    def __iter__(self) -> Iterator[tuple[dict[str, Any], Label | None]]:
        options = ReadOptions(
            scan_topic=_listed(self.scan_topic),
            odom_topic=self.odom_topic,
            map_frame=self.map_frame,
            mounting=_listed(self.mounting),
            height_band=",".join(map(str, self.height_band or ())),
        )
        intervals = LabelFile(self.label_file, options) if self.label_file else None
        with Source(self.path) as source:
            source.robot = self.robot or source.robot
            for bag in ros.read(source, options, Discs(self.landmarks)):
                if intervals:
                    intervals.label(bag)
                x = as_message(bag)
                del x["id"]
                label = x.pop("label", None)
                yield x, label
        if intervals:
            intervals.note_unused()


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)
