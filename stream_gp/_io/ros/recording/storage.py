"""The messages in a ROS 1 bag or a rosbag2. No other module here imports rosbags."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rosbags import rosbag1, rosbag2
from rosbags.rosbag1.reader import ChunkInfo
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from stream_gp._io.files.source import Source
from stream_gp._io.ros.messages import LaserScan, Odometry, PointCloud2, TransformStamped, convert

Transforms = list[TransformStamped]

_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_KINDS: dict[str, Any] = {
    "sensor_msgs/msg/LaserScan": LaserScan,
    "sensor_msgs/msg/PointCloud2": PointCloud2,
    "nav_msgs/msg/Odometry": Odometry,
    _TRANSFORMS: Transforms,
    "tf/msg/tfMessage": Transforms,
}
_CHUNKS_AT_ONCE = 8  # whose index is in memory


class Topic(NamedTuple):
    kind: Any  # one of our messages, or None for a type that we do not read
    messages: int


class Entry(NamedTuple):
    topic: str
    recorded: float  # the recorder's clock, which need not be the one that stamps the messages
    size: int
    message: Any


class BagFile:
    """Topics that have no message are left out."""

    def __init__(self, source: Source, reader: Any) -> None:
        self._source, self._reader = source, reader
        is_ros1 = isinstance(reader, rosbag1.Reader)
        store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
        if _TRANSFORMS not in store.types:
            definition = "geometry_msgs/TransformStamped[] transforms"
            store.register(get_types_from_msg(definition, _TRANSFORMS))
        self._deserialise = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
        self.topics = {
            name: Topic(_KINDS.get(topic.msgtype), topic.msgcount)
            for name, topic in reader.topics.items()
            if topic.msgcount
        }

    def read(self, topics: Collection[str]) -> Iterator[Entry]:
        """These topics' messages, in the order in which they were recorded."""
        connections = [each for each in self._reader.connections if each.topic in topics]
        seen: Counter[str] = Counter()
        with _blamed_on(self._source, seen):
            for connection, time, data in self._reader.messages(connections) if topics else ():
                topic, kind = connection.topic, _KINDS[connection.msgtype]
                if kind is Transforms:
                    message = getattr(self._deserialise(data, _TRANSFORMS), "transforms", None)
                else:
                    message = self._deserialise(data, connection.msgtype)
                seen[topic] += 1
                try:
                    entry = Entry(topic, time / 1e9, len(data), convert(message, kind))
                except ValueError as error:  # such as the NaN of a filter that has diverged
                    self._source.warn_once(None, f"passing over messages on {topic}: {error}")
                else:
                    yield entry
        for topic in topics:
            if seen[topic] < (listed := self.topics[topic].messages):
                remark = f"{topic} should have {listed:,} messages, but has {seen[topic]:,}"
                self._source.warn_once(None, f"{remark}: is the recording cut short?")


@contextmanager
def open_bag(source: Source) -> Iterator[BagFile]:
    assert source.path
    is_ros1 = source.suffix == ".bag" and not source.is_folder
    logs = source.path.glob("*.db3-wal") if source.is_folder else [Path(f"{source.path}-wal")]
    if any(log.is_file() and log.stat().st_size for log in logs):
        remark = "the recorder did not close it, so its last messages are in a -wal file, unread"
        source.warn(None, f"{remark}; opening the .db3 with `sqlite3` merges that in")
    with _blamed_on(source, Counter()):
        reader = _Ros1Reader(source.path) if is_ros1 else rosbag2.Reader(source.path)
        reader.open()
    try:
        yield BagFile(source, reader)
    finally:
        reader.close()


@contextmanager
def _blamed_on(source: Source, seen: Counter[str]) -> Iterator[None]:
    """rosbags passes on whatever SQLite, a decompressor or its own assertions raise."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        place = f" after {seen.total():,} messages" if seen else ""
        repair = {".bag": "rosbag reindex", ".mcap": "mcap recover"}.get(source.suffix)
        raise source.error(
            None,
            f"the recording is damaged or cut short{place} ({str(error) or type(error).__name__})"
            f"; `{repair or 'ros2 bag reindex'}` may save part of it",
        ) from error


class _Ros1Reader(rosbag1.Reader):
    """rosbags would hold an index entry for every message. This holds those of a few chunks."""

    def read_index_data(self, pos: int, indexes: Any) -> None:
        """Put off until the chunk is needed."""

    def messages(
        self, connections: Any = (), start: int | None = None, stop: int | None = None
    ) -> Any:
        wanted = {connection.id for connection in connections}
        chunks = [chunk for chunk in self.chunk_infos if wanted & chunk.connection_counts.keys()]
        chunks.sort(key=lambda chunk: chunk.start_time)
        current: list[ChunkInfo] = []
        for first in range(0, len(chunks), _CHUNKS_AT_ONCE):
            following = first + _CHUNKS_AT_ONCE
            start = chunks[first].start_time
            stop = chunks[following].start_time if following < len(chunks) else None
            current = [each for each in current if each.end_time > start] + chunks[first:following]
            self._index(current)
            yield from super().messages(connections, start, stop)

    def _index(self, chunks: list[ChunkInfo]) -> None:
        assert self.bio
        self.indexes = {connection.id: [] for connection in self.connections}
        for chunk in chunks:
            stored = self.chunks[chunk.pos]
            self.bio.seek(stored.datapos + stored.datasize)
            for _ in chunk.connection_counts:
                super().read_index_data(chunk.pos, self.indexes)
        for index in self.indexes.values():
            index.sort()
