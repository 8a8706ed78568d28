"""The service's five topics: their names, their settings, and what we cannot work with."""

import logging
import re
from typing import NamedTuple

from stream_gp._apps.kafka.client import MAX_SENT_BYTES, Cluster, Layout, Topic
from stream_gp._apps.kafka.errors import Halt
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._base.settings import SettingsError
from stream_gp._io.json.sizes import MAX_RECORD_BYTES

log = logging.getLogger(__name__)

_LEAST_MESSAGE_BYTES = 1 << 16
_LEAST_RETENTION_SECONDS = 600
_HEADER_BYTES = 16 << 10
_INPUT = {
    # The broker's own limit of 1 MB would refuse legal bags.
    "max.message.bytes": str(MAX_RECORD_BYTES + _HEADER_BYTES),
    # By size, since Kafka counts time from a record's own stamp and would delete a backfill unread.
    "retention.ms": "-1",
    "retention.bytes": str(100 << 30),
}
_WIDE = {"max.message.bytes": str(MAX_SENT_BYTES)}
_STATE = {
    # A restore reads all that is not yet compacted, and the open segment never is.
    "segment.ms": "120000",
    "segment.bytes": str(64 << 20),
    "min.cleanable.dirty.ratio": "0.1",
    # Markers, one a transaction, stay as long as tombstones do.
    "delete.retention.ms": "120000",
}


class Topics(NamedTuple):
    input: Topic
    predictions: Topic
    rejected: Topic
    state: Topic
    group: str
    events: Topic | None = None  # None if the cluster refuses it

    def command(self, verb: str) -> str:
        """A `model` command on these topics, to quote in a message."""
        return f"`stream-gp model {verb} --topic {self.input.name} --group {self.group}`"

    def halt(self, problem: str, partition: int | None = None) -> Halt:
        where = "" if partition is None else f"partition {partition} of "
        return Halt(
            f"cannot serve {where}{self.input.name}: {problem}. To carry on with all that can be "
            f"kept, run {self.command('recover')}"
        )


def state_name(topic: str, group: str) -> str:
    return _checked(f"{topic}.{group}.state")


def open_input(cluster: Cluster, settings: KafkaSettings) -> Topic:
    return open_topic(cluster, settings.topic, settings.partitions, "delete", _INPUT)


def open_rejected(cluster: Cluster, source: Topic) -> Topic:
    """Wide enough for any record of the input, unless its owner has chosen a limit."""
    topic = open_topic(cluster, f"{source.name}.rejected", source.partitions, "delete", _WIDE)
    needed = min(int(source.config["max.message.bytes"]) + _HEADER_BYTES, MAX_SENT_BYTES)
    if "max.message.bytes" not in topic.chosen:
        for size in (MAX_SENT_BYTES, needed):
            wider = {"max.message.bytes": str(size)}
            if int(topic.config["max.message.bytes"]) >= size:
                break
            if cluster.configure(topic.name, wider):
                return topic._replace(config=topic.config | wider)
    if topic.max_bytes < source.max_bytes:
        text = "the largest rejected records will be cut: set max.message.bytes of %s to %d"
        log.warning(text, topic.name, needed)
    return topic


def open_all(cluster: Cluster, settings: KafkaSettings, group: str) -> Topics:
    """Create the topics that are absent, and check those that are not."""
    state = state_name(settings.topic, group)
    source = open_input(cluster, settings)
    topics = Topics(
        source,
        open_topic(cluster, f"{source.name}.predictions", source.partitions, "delete", {}),
        open_rejected(cluster, source),
        open_topic(cluster, state, source.partitions, "compact", _STATE),
        group,
    )
    _check(topics)
    return topics._replace(events=_open_events(cluster, source))


def _open_events(cluster: Cluster, source: Topic) -> Topic | None:
    """Predictions matter more than events, so no trouble with this topic stops a worker."""
    name = f"{source.name}.events"
    try:
        topic = open_topic(cluster, name, source.partitions, "delete", _WIDE)
        _check_output(topic)
        if not topic.writable:
            raise Halt(f"this user may not write to {name}")
    except Halt as error:
        log.error("no events are published until this is mended and the worker restarts: %s", error)
        return None
    return topic


def _checked(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,249}", name, re.ASCII):
        raise SettingsError(
            f"{name!r} cannot name a topic: use only letters, digits, '.', '_' and '-' in "
            "--topic and --group, 249 at most"
        )
    return name


def open_topic(
    cluster: Cluster, name: str, partitions: int, policy: str, wish: dict[str, str]
) -> Topic:
    if topic := cluster.describe(_checked(name)):
        return topic
    replicas, needed = min(cluster.brokers(), 3), {"cleanup.policy": policy}
    in_sync = {"min.insync.replicas": str(max(replicas - 1, 1))}
    # Managed clusters allow few settings, so each attempt asks for less.
    layouts = [
        Layout(replicas, needed | wish | in_sync),
        Layout(replicas, needed | wish),
        Layout(replicas, needed | in_sync),
        Layout(replicas, needed),
        Layout(-1, needed),
    ]
    return cluster.create(name, partitions, layouts)


def _check(topics: Topics) -> None:
    source, state = topics.input, topics.state
    _check_uncompacted(source)
    if source.retention < _LEAST_RETENTION_SECONDS:
        least = f"{_LEAST_RETENTION_SECONDS * 1000} or more"
        raise _unfit(source, "retention.ms", least, "records would be deleted during a restart")
    _check_output(topics.predictions)
    _check_output(topics.rejected)
    if state.config["cleanup.policy"] != "compact":
        raise _unfit(state, "cleanup.policy", "compact", "retention would delete the models")
    _check_width(state)


def _check_output(topic: Topic) -> None:
    _check_uncompacted(topic)
    _check_width(topic)


def _check_uncompacted(topic: Topic) -> None:
    if "compact" in topic.config["cleanup.policy"]:
        raise _unfit(topic, "cleanup.policy", "delete", "compaction keeps one record a key")


def _check_width(topic: Topic) -> None:
    if int(topic.config["max.message.bytes"]) < _LEAST_MESSAGE_BYTES:
        least = f"{_LEAST_MESSAGE_BYTES} or more"
        raise _unfit(topic, "max.message.bytes", least, "our records would not fit")


def _unfit(topic: Topic, name: str, needed: str, why: str) -> Halt:
    return Halt(
        f"topic {topic.name} has {name}={topic.config[name]}, and {why}: set it to {needed}"
    )
