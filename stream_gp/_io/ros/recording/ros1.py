"""A reader of ROS 1 bags whose memory does not grow with the bag."""

from typing import Any

from rosbags import rosbag1
from rosbags.rosbag1.reader import ChunkInfo

_CHUNKS_AT_ONCE = 8  # whose index is in memory


class Ros1Reader(rosbag1.Reader):
    """rosbags would hold an index entry for every message. This holds those of a few chunks."""

    def read_index_data(self, pos: int, indexes: Any) -> None:
        """Put off until the chunk is needed."""

    def count(self, connection: Any) -> int:
        return sum(chunk.connection_counts.get(connection.id, 0) for chunk in self.chunk_infos)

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
