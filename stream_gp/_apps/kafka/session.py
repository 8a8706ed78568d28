"""A connection to one group's topics, for a worker or for an operator's command."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from stream_gp._apps.kafka.client import Cluster, Reader, Writer
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._apps.kafka.topics import Topics, open_all, state_name

_LINGER_MS = 10  # a scan stops at a known offset, so it need not wait for records


@dataclass
class Session:
    settings: KafkaSettings
    cluster: Cluster
    reader: Reader
    topics: Topics

    @contextmanager
    def with_own_reader(self) -> Iterator["Session"]:
        """A session for another thread, since a reader serves only one."""
        with closing(Reader(self.settings, _LINGER_MS)) as reader:
            yield replace(self, reader=reader)

    def fence(self, number: int) -> Writer:
        """Become the only writer of a partition's state. An unfinished transaction is undone."""
        return Writer(self.settings, f"{self.topics.state.name}-{number}", packed=True)

    def kept(self, number: int) -> range:
        """The input offsets that Kafka still has."""
        return self.reader.span(self.topics.input.name, number)

    def group_offset(self, number: int) -> int | None:
        return self.cluster.group_offset(self.topics.group, self.topics.input.name, number)

    def check_topics(self) -> None:
        """Stop if the input or the state topic is no longer the one that we opened."""
        source, state = self.topics.input, self.topics.state
        for known in (source, state):
            topic = self.cluster.describe(known.name, expected=True)
            if topic is None or topic.has_replaced(known.id):
                raise self.topics.halt(f"topic {known.name} was deleted")
            if known is source and topic.partitions != known.partitions:
                raise self.topics.halt(f"its partition count has changed to {topic.partitions}")
        if state.partitions < source.partitions:
            raise self.topics.halt(f"its partition count is above that of {state.name}")


@contextmanager
def connect(settings: KafkaSettings, group: str, create: bool = True) -> Iterator[Session]:
    """Without `create`, a mistyped topic or group is an error and not a new set of topics."""
    topic = settings.topic
    with closing(Cluster(settings)) as cluster:
        known = create or cluster.describe(state_name(topic, group))
        if not known and cluster.group_offset(group, topic, 0) is None:
            raise ValueError(f"the group {group} has never served the topic {topic}")
        topics = open_all(cluster, settings, group)
        with closing(Reader(settings, _LINGER_MS)) as reader:
            yield Session(settings, cluster, reader, topics)
