"""The messages in the files of a ROS 1 bag or a rosbag2.

A rosbag2's metadata.yaml is often wrong or absent, and the files say all that it does. So it only
tells what should be there.
"""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import yaml
import zstandard
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from stream_gp._io.files.source import Source
from stream_gp._io.ros import binary
from stream_gp._io.ros.messages import KINDS, convert, type_name
from stream_gp._io.ros.recording.ros1 import Ros1Reader

_ZSTD = b"\x28\xb5\x2f\xfd"  # how a compressed file starts, or a compressed message
_READERS: dict[bytes, Any] = {b"#ROS": Ros1Reader, b"\x89MCA": McapReader, b"SQLi": Sqlite3Reader}
_REPAIRS = {".bag": "rosbag reindex", ".mcap": "mcap recover"}


class Entry(NamedTuple):
    topic: str
    recorded: float  # the recorder's clock, which need not be the one that stamps the messages
    message: Any


class BagFile:
    """The parts of one recording, in order. Topics that have no message are left out."""

    def __init__(self, source: Source, readers: dict[Path, Any], listed: Counter[str]) -> None:
        self._source, self._readers, self.parts = source, readers, list(readers)
        self.types: dict[str, str] = {}
        self.counts = Counter[str]()
        for reader in readers.values():
            is_ros1 = isinstance(reader, Ros1Reader)
            for each in reader.connections:
                count = reader.count(each) if is_ros1 else each.msgcount
                if count:
                    self.types.setdefault(each.topic, type_name(each.msgtype))
                    self.counts[each.topic] += count
        self._listed = listed | self.counts

    @property
    def span(self) -> tuple[float, float]:
        """When the recorder took the first message and the last."""
        ends = [getattr(reader, "metadata", reader) for reader in self._readers.values()]
        return min(end.start_time for end in ends) / 1e9, max(end.end_time for end in ends) / 1e9

    def read(self, topics: Collection[str]) -> Iterator[Entry]:
        """These topics' messages, in the order in which they were recorded."""
        seen = Counter[str]()
        for path, reader in self._readers.items():
            with _blamed_on(self._source, path, seen):
                for topic, time, message in self._messages(reader, topics):
                    seen[topic] += 1
                    try:
                        converted = convert(message, KINDS[self.types[topic]])
                    except ValueError as error:  # such as the NaN of a filter that has diverged
                        self._source.warn_once(None, f"passing over messages on {topic}: {error}")
                    else:
                        yield Entry(topic, time / 1e9, converted)
        for topic in topics:
            if seen[topic] < (listed := self._listed[topic]):
                remark = f"{topic} should have {listed:,} messages, but has {seen[topic]:,}"
                self._source.warn_once(None, f"{remark}: is the recording cut short?")

    def _messages(self, reader: Any, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        is_ros1 = isinstance(reader, Ros1Reader)
        store = binary.types(ros1=is_ros1)
        deserialise = store.deserialize_ros1 if is_ros1 else store.deserialize_cdr
        wanted = [
            each
            for each in reader.connections
            if each.topic in topics and type_name(each.msgtype) == self.types[each.topic]
        ]
        for connection, time, data in reader.messages(wanted) if wanted else ():
            if not is_ros1 and data[:4] == _ZSTD:
                data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
            yield connection.topic, time, deserialise(data, self.types[connection.topic])


@contextmanager
def open_bag(source: Source, parts: Sequence[Path]) -> Iterator[BagFile]:
    with ExitStack() as stack:
        readers = {}
        for part in parts:
            with _blamed_on(source, part, Counter()):
                path = _plain(part, stack)
                if (kind := _READERS.get(_magic(path))) is None:
                    raise ValueError("it does not start as a recording does")
                readers[part] = kind(path)
                readers[part].open()
            stack.callback(readers[part].close)
        yield BagFile(source, readers, _listed(source))


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _plain(path: Path, stack: ExitStack) -> Path:
    """The file itself, or a temporary copy if it is compressed or the recorder left it open."""
    log = Path(f"{path}-wal")  # where SQLite keeps the last messages
    is_packed, is_open = _magic(path) == _ZSTD, log.is_file() and log.stat().st_size
    if not (is_packed or is_open):
        return path
    copy = Path(stack.enter_context(TemporaryDirectory()), "part")
    if is_packed:
        with zstandard.open(path, "rb") as packed, copy.open("wb") as file:
            shutil.copyfileobj(packed, file)
    else:
        shutil.copyfile(path, copy)
        shutil.copyfile(log, f"{copy}-wal")
        with closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return copy


def _listed(source: Source) -> Counter[str]:
    """How many messages each topic should have."""
    if source.path and source.is_folder:
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            metadata = yaml.safe_load((source.path / "metadata.yaml").read_bytes())
            topics = metadata["rosbag2_bagfile_information"]["topics_with_message_count"]
            return Counter({t["topic_metadata"]["name"]: int(t["message_count"]) for t in topics})
    return Counter()


@contextmanager
def _blamed_on(source: Source, part: Path, seen: Counter[str]) -> Iterator[None]:
    """rosbags passes on whatever SQLite, a decompressor or its own assertions raise."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        place = f" after {seen.total():,} messages" if seen else ""
        place += "" if part == source.path else f" in {part.name}"
        repair = next((_REPAIRS[each] for each in part.suffixes if each in _REPAIRS), None)
        raise source.error(
            None,
            f"the recording is damaged or cut short{place} ({str(error) or type(error).__name__})"
            f"; `{repair or 'sqlite3 .recover'}` may save most of it",
        ) from error
