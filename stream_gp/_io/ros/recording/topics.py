"""Chooses which of a recording's topics to read."""

from typing import Any

from stream_gp._io.files.source import Source
from stream_gp._io.ros.messages import LaserScan, Odometry, PointCloud2
from stream_gp._io.ros.recording.storage import BagFile, Transforms


def scan_topics(source: Source, bag: BagFile, asked: list[str]) -> list[str]:
    """Clouds are chosen unasked only where there is no laser scan."""
    scans, clouds = _of_kind(bag, LaserScan), _of_kind(bag, PointCloud2)
    if not scans + clouds:
        raise source.error(
            None, f"no topic has LaserScan or PointCloud2 messages; {_listed(bag, [*bag.topics])}"
        )
    if asked:
        return _find(source, bag, "--scan-topic", asked, scans + clouds)
    if len(scans or clouds) > 1:
        cause = "choose a topic with --scan-topic, or repeat it to join several"
        raise source.error(None, f"{cause}; {_listed(bag, scans + clouds)}")
    return scans or clouds


def odometry_topics(source: Source, bag: BagFile, asked: str | None, scan: str) -> list[str]:
    """The Odometry topics that may belong to the robot of this scan topic."""
    topics = _of_kind(bag, Odometry)
    if asked:
        return _find(source, bag, "--odom-topic", [asked], topics)
    topics = _in_namespace(topics, scan)
    return [name for name in topics if name.split("/")[-1] == "odom"] or topics


def transform_topics(bag: BagFile, scan: str, name: str) -> list[str]:
    """The `tf` or `tf_static` topics that may belong to the robot of this scan topic."""
    named = [topic for topic in _of_kind(bag, Transforms) if topic.split("/")[-1] == name]
    return _in_namespace(named, scan)


def _in_namespace(topics: list[str], scan: str) -> list[str]:
    """Where a recording holds several robots, `/r1/odom` goes with `/r1/scan`."""
    for topic in topics:
        space = topic.rpartition("/")[0] + "/"
        if space != "/" and scan.startswith(space):
            return [each for each in topics if each.startswith(space) or each.count("/") <= 1]
    return topics


def _of_kind(bag: BagFile, kind: Any) -> list[str]:
    return [name for name, topic in bag.topics.items() if topic.kind is kind]


def _find(
    source: Source, bag: BagFile, flag: str, asked: list[str], choices: list[str]
) -> list[str]:
    """Some may be absent, since several recordings need not name their topics alike."""
    topics = {topic.lstrip("/"): topic for topic in choices}
    absent = ", ".join(name for name in asked if name.lstrip("/") not in topics)
    found = [topics[name.lstrip("/")] for name in asked if name.lstrip("/") in topics]
    if not found:
        raise source.error(None, f"{flag} cannot be {absent}; {_listed(bag, choices)}")
    if absent:
        source.warn(None, f"it has no {absent}, so only {', '.join(found)} is read")
    return list(dict.fromkeys(found))


def _listed(bag: BagFile, topics: list[str]) -> str:
    entries = [f"{name} ({bag.topics[name].messages:,} messages)" for name in topics]
    return f"there {'are' if len(entries) > 1 else 'is'} {', '.join(entries) or 'none'}"
