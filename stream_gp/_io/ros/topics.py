"""Chooses among a robot's topics, which are given as a mapping from each name to its type."""

from collections.abc import Mapping

from stream_gp._io.ros.messages import CLOUD, ECHOES, ODOMETRY, SCAN, TRANSFORMS

Topics = Mapping[str, str]

SENSORS = SCAN, ECHOES, CLOUD  # in order of preference


def of_type(topics: Topics, *types: str) -> list[str]:
    return [name for kind in types for name in topics if topics[name] == kind]


def sensors(topics: Topics) -> list[str]:
    """The topics of the best kind of sensor that there is."""
    return next((found for kind in SENSORS if (found := of_type(topics, kind))), [])


def odometry(topics: Topics, scan: str) -> list[str]:
    """The Odometry topics that may belong to the robot of this scan topic."""
    found = _in_namespace(of_type(topics, ODOMETRY), scan)
    return [name for name in found if name.split("/")[-1] == "odom"] or found


def transforms(topics: Topics, scan: str, name: str) -> list[str]:
    """The `tf` or `tf_static` topics that may belong to the robot of this scan topic."""
    named = [topic for topic in of_type(topics, TRANSFORMS) if topic.split("/")[-1] == name]
    return _in_namespace(named, scan)


def _in_namespace(topics: list[str], scan: str) -> list[str]:
    """Where there are several robots, `/r1/odom` goes with `/r1/scan`."""
    for topic in topics:
        space = topic.rpartition("/")[0] + "/"
        if space != "/" and scan.startswith(space):
            return [each for each in topics if each.startswith(space) or each.count("/") <= 1]
    return topics
