"""What one partition of the state topic holds.

It is a map from names to blobs. A blob is compressed and cut into records keyed `NAME#INDEX`, each
of which starts with the format's number and a checksum.
"""

import hashlib
import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, TypeVar

import msgspec
import zstandard

from stream_gp._apps.kafka.client import Output, Reader, Record, Topic
from stream_gp._engine import MemoryLimits
from stream_gp._storage.schemas import DamagedError, NewerError

# Of the records. Raise it when an earlier release would misread them or the parts that they hold.
FORMAT = 2

PROGRESS = "progress"
MANIFEST = "manifest"
PART = "part/"  # followed by the pipeline's name for it
REQUEST = "request/"  # followed by an id

_CHUNK_BYTES = 512 << 10
_CHECKSUM = struct.Struct("<I")  # of the key and the rest of the value
_FORMAT = struct.Struct("<I")

T = TypeVar("T")
Offset = Annotated[int, msgspec.Meta(ge=0)]


class Progress(msgspec.Struct):
    """Written in every transaction."""

    offset: Offset  # of the next input record
    checksum: int  # of the predictions published since the snapshot


class Manifest(msgspec.Struct):
    """Written with every snapshot."""

    offset: Offset  # of the first input record that the snapshot lacks
    topic_id: str
    partitions: int
    learner: int
    digests: dict[str, bytes]  # of every part, changed or not
    nbytes: int = 0  # that the pipeline takes in memory
    ration: MemoryLimits = MemoryLimits()  # under which the records that follow are processed
    events: bool = False  # whether the events of those records are published


class Request(msgspec.Struct):
    """An operator's request to seed a key or, with no model, to reset it."""

    key: bytes
    model: bytes | None


def digest(data: bytes) -> bytes:
    """Short, since every snapshot lists them all. It only has to tell a part from older ones."""
    return hashlib.sha256(data).digest()[:8]


class Store:
    """Reads blobs from the partition's records, and makes the records that change them."""

    def __init__(self, topic: Topic, partition: int) -> None:
        self._topic = topic
        self.partition = partition
        self.nbytes = 0  # of the records that have been absorbed, and not replaced
        self._read: dict[str, dict[int, bytes]] = defaultdict(dict)
        self._indices: dict[str, set[int]] = defaultdict(set)  # of the records that are live

    def absorb(self, records: Iterable[Record], only: str | None = None) -> None:
        for record in records:
            name, _, index = (record.key or b"").decode("latin-1").rpartition("#")
            if not (index.isascii() and index.isdigit() and len(index) < 9):
                continue  # not ours, or so damaged that the manifest's check will find it missing
            if only not in (None, name):
                continue
            self.nbytes -= len(self._read[name].pop(int(index), b""))
            if record.value is None:
                self._indices[name].discard(int(index))
            else:
                self._read[name][int(index)] = record.value
                self._indices[name].add(int(index))
                self.nbytes += len(record.value)

    def read(
        self,
        reader: Reader,
        start: int = 0,
        only: str | None = None,
        check: Callable[[], None] = lambda: None,
    ) -> None:
        """Absorb the partition, or `only` one blob, from an offset on. `check` may raise."""
        # Twice, since compaction may meanwhile have removed chunks in favour of later ones.
        for _ in range(2):
            span = reader.span(self._topic.name, self.partition)
            offsets, start = range(max(start, span.start), span.stop), max(start, span.stop)
            for records in reader.scan(self._topic.name, self.partition, offsets):
                check()
                self.absorb(records, only)

    def names(self, prefix: str = "") -> list[str]:
        return [name for name, live in self._indices.items() if live and name.startswith(prefix)]

    def is_blank(self) -> bool:
        """Whether no worker has stored anything."""
        return self.names() == self.names(REQUEST)

    def take(self, name: str) -> bytes:
        """A blob that was absorbed, once: its records are then let go."""
        chunks = self._read.pop(name, {})
        stream, pieces = zstandard.ZstdDecompressor().decompressobj(), list[bytes]()
        while not stream.eof:  # any further chunk is stale: compaction took its tombstone
            index = len(pieces)
            if index not in chunks:
                raise DamagedError(f"chunk {index} of {name} is missing")
            try:
                pieces.append(stream.decompress(self._unwrap(name, index, chunks[index])))
            except zstandard.ZstdError as error:
                raise DamagedError(f"{name} cannot be decompressed") from error
        return b"".join(pieces)

    def part(self, name: str, expected: bytes) -> bytes:
        """A part of the snapshot, which must have the expected digest unless that is empty."""
        data = self.take(PART + name)
        if expected and not expected.startswith(digest(data)):  # format 1 kept longer ones
            raise DamagedError(f"{PART}{name} is not the one that the manifest lists")
        return data

    def decode(self, name: str, kind: type[T]) -> T:
        try:
            return msgspec.msgpack.decode(self.take(name), type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DamagedError(f"{name} cannot be decoded: {error}") from error

    def write(self, blobs: Mapping[str, bytes | msgspec.Struct | None]) -> list[Output]:
        """The records that store these blobs, or delete those that are None."""
        outputs = []
        for name, blob in blobs.items():
            chunks = dict(enumerate(self._cut(name, blob)))
            for index in sorted(chunks.keys() | self._indices.pop(name, ())):
                key = _key(name, index)
                value = _wrap(key, chunks[index]) if index in chunks else None
                outputs.append(Output(self._topic.name, self.partition, key, value))
            if chunks:
                self._indices[name] = set(chunks)
        return outputs

    def _cut(self, name: str, blob: bytes | msgspec.Struct | None) -> Iterator[bytes]:
        if blob is not None:
            data = blob if isinstance(blob, bytes) else msgspec.msgpack.encode(blob)
            packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(data)
            size = min(_CHUNK_BYTES, self._topic.max_bytes) - len(name) - 32
            yield from (packed[start : start + size] for start in range(0, len(packed), size))

    def _unwrap(self, name: str, index: int, value: bytes) -> bytes:
        checksum, body = value[: _CHECKSUM.size], value[_CHECKSUM.size :]
        if len(body) < _FORMAT.size or checksum != _checksum(_key(name, index), body):
            raise DamagedError(f"chunk {index} of {name} fails its checksum")
        (version,) = _FORMAT.unpack_from(body)
        if version > FORMAT:
            raise NewerError(
                f"{self._topic.name} holds format {version}, and this release reads format "
                f"{FORMAT}: upgrade stream_gp, or start afresh with another --group"
            )
        return body[_FORMAT.size :]


class Parts(Mapping[str, bytes]):
    """A snapshot's parts. Each can be read once, so that it is not held beside its model."""

    def __init__(self, store: Store, digests: dict[str, bytes], check: Callable[[], None]) -> None:
        self._store, self._digests, self._check = store, digests, check

    def __getitem__(self, name: str) -> bytes:
        self._check()
        return self._store.part(name, self._digests[name])

    def __contains__(self, name: object) -> bool:
        return name in self._digests

    def __iter__(self) -> Iterator[str]:
        return iter(self._digests)

    def __len__(self) -> int:
        return len(self._digests)


def _key(name: str, index: int) -> bytes:
    return f"{name}#{index}".encode("latin-1")


def _wrap(key: bytes, chunk: bytes) -> bytes:
    body = _FORMAT.pack(FORMAT) + chunk
    return _checksum(key, body) + body


def _checksum(key: bytes, body: bytes) -> bytes:
    return _CHECKSUM.pack(zlib.crc32(body, zlib.crc32(key)))
