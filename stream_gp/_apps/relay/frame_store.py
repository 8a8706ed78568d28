"""Keeps each robot's frames in a compacted topic. `/tf_static` is sent once, and relays restart."""

from collections.abc import Mapping
from contextlib import suppress

import msgspec

from stream_gp._apps.kafka.client import Cluster, Output, Reader, Topic, default_partition
from stream_gp._apps.kafka.errors import Halt
from stream_gp._apps.kafka.topics import open_topic
from stream_gp._apps.relay.rigs import StoredFrames
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.keys import key_name


class FrameStore:
    """The topic is made when first needed, so a relay that reads no `/tf` needs no right to it."""

    def __init__(self, cluster: Cluster, reader: Reader, topic: str, key: bytes | None) -> None:
        self._cluster, self._reader, self._name = cluster, reader, f"{topic}.frames"
        self._site = key_name(key or DEFAULT_KEY)
        self._topic: Topic | None = None

    def read(self) -> dict[str, StoredFrames]:
        """By robot. The reader must have no other cursors."""
        with suppress(Halt):
            self._topic = self._cluster.describe(self._name)
        found = {}
        for number in range(self._topic.partitions if self._topic else 0):
            offsets = self._reader.span(self._name, number)
            for records in self._reader.scan(self._name, number, offsets):
                for record in records:
                    with suppress(msgspec.DecodeError):  # not one of ours
                        site, robot = msgspec.json.decode(record.key or b"", type=tuple[str, str])
                        if site == self._site:
                            found[robot] = msgspec.json.decode(
                                record.value or b"", type=StoredFrames
                            )
        return found

    def outputs(self, changed: Mapping[str, StoredFrames]) -> list[Output]:
        outputs = []
        for robot, frames in changed.items():
            self._topic = self._topic or open_topic(self._cluster, self._name, 1, "compact", {})
            key = msgspec.json.encode([self._site, robot])
            number = default_partition(key, self._topic.partitions)
            outputs.append(Output(self._name, number, key, msgspec.json.encode(frames)))
        return outputs
