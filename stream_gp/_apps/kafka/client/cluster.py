"""Topics, and the offsets of partitions and groups."""

import functools
import logging
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource

from stream_gp._apps.kafka.client.batches import MAX_SENT_BYTES
from stream_gp._apps.kafka.client.connection import connect, translated, within
from stream_gp._apps.kafka.errors import Halt
from stream_gp._apps.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

T = TypeVar("T")

_NO_IDS = ("", "None", "00000000-0000-0000-0000-000000000000")
_REFUSALS = (
    errors.InvalidConfigurationError,
    errors.InvalidPartitionsError,
    errors.InvalidReplicationFactorError,
    errors.InvalidRequestError,
    errors.InvalidTopicError,
    errors.PolicyViolationError,
)


class Layout(NamedTuple):
    """How to create a topic."""

    replicas: int  # -1 leaves it to the broker
    config: dict[str, str]


class Committed(NamedTuple):
    offset: int
    note: str


class Topic(NamedTuple):
    name: str
    id: str  # a topic that is deleted and made again has another
    partitions: int
    config: dict[str, str]
    chosen: frozenset[str] = frozenset()  # the settings that are not the broker's defaults
    writable: bool = True  # by this user, as far as the broker says

    @property
    def retention(self) -> float:
        """In seconds, which Kafka counts from a record's own time stamp."""
        milliseconds = int(self.config.get("retention.ms") or -1)
        return milliseconds / 1000 if milliseconds >= 0 else float("inf")

    @property
    def max_bytes(self) -> int:
        """The size of the largest record that we may send, less room for its framing."""
        return min(int(self.config["max.message.bytes"]), MAX_SENT_BYTES) - 1024

    def has_replaced(self, former_id: str) -> bool:
        """Some brokers give no ids, and start to when they are upgraded."""
        return self.id != former_id and self.id not in _NO_IDS and former_id not in _NO_IDS


class Cluster:
    def __init__(self, settings: KafkaSettings) -> None:
        self._admin = connect(KafkaAdminClient, settings)
        self._timeout = settings.timeout

    def close(self) -> None:
        self._admin.close()

    def brokers(self) -> int:
        return len(self._ask("list the brokers", self._admin.describe_cluster)["brokers"])

    def describe(self, name: str, expected: bool = False) -> Topic | None:
        """A topic that is `expected` is absent only if the brokers keep saying so."""
        ask = functools.partial(self._ask, f"describe topic {name}", self._describe, name)
        return _soon(ask) if expected else ask()

    def names(self) -> list[str]:
        """The topics that this user may see."""
        return self._ask("list the topics", self._admin.list_topics)  # type: ignore[no-any-return]

    def create(self, name: str, partitions: int, layouts: Sequence[Layout]) -> Topic:
        """Create a topic with the first of the layouts that the cluster allows."""
        doing, refusals = f"create topic {name}", list[str]()
        for layout in layouts:
            if refusal := self._ask(doing, self._create, name, partitions, layout):
                refusals.append(refusal)
                continue
            if refusals:
                log.warning("topic %s has fewer settings than we prefer (%s)", name, refusals[0])
            return self._ask(doing, self._await, name)
        needs = ", ".join(f"{key}={value}" for key, value in layouts[-1].config.items())
        raise Halt(
            f"Kafka refused to {doing} ({refusals[-1]}): create it yourself, with {partitions} "
            f"partition(s) and {needs}"
        )

    def configure(self, name: str, config: dict[str, str]) -> bool:
        """Change some of a topic's settings, and say whether the cluster allowed it."""
        changes = [ConfigResource("topic", name, config)]
        alter = functools.partial(self._admin.alter_configs, changes, raise_on_unknown=False)
        return bool(self._ask(f"configure topic {name}", alter)["topic"][name] == "OK")

    def members(self, group: str) -> list[Any]:
        found = self._ask(f"describe group {group}", self._admin.describe_groups, [group])[group]
        return list(found["members"])

    def assigned(self, group: str) -> int:
        """How many partitions the members of a group hold between them."""
        shares = (member["member_assignment"] or {} for member in self.members(group))
        topics = (topic for share in shares for topic in share.get("assigned_partitions", ()))
        return sum(len(topic["partitions"]) for topic in topics)

    def grow(self, name: str, partitions: int) -> None:
        self._ask(f"add partitions to {name}", self._admin.create_partitions, {name: partitions})

    def group_offset(self, group: str, topic: str, partition: int) -> int | None:
        found = self.group_offsets(group).get((topic, partition))
        return found.offset if found else None

    def group_offsets(self, group: str) -> dict[tuple[str, int], Committed]:
        offsets = self._ask(f"read group {group}", self._admin.list_group_offsets, group)[group]
        return {
            (place.topic, place.partition): Committed(found.offset, found.metadata or "")
            for place, found in offsets.items()
            if found.offset >= 0
        }

    def set_group_offsets(self, group: str, offsets: dict[tuple[str, int], int], note: str) -> None:
        """Kafka allows it only while the group has no members."""
        entries = {
            TopicPartition(*place): OffsetAndMetadata(offset, note, -1)
            for place, offset in offsets.items()
        }

        def alter() -> None:
            for error in self._admin.alter_group_offsets(group, entries).values():
                if error is not errors.NoError:
                    raise error()

        self._ask(f"set the offsets of group {group}", alter)

    def _ask(self, doing: str, call: Callable[..., T], *arguments: Any) -> T:
        deadline = time.monotonic() + self._timeout
        with translated(doing):
            while True:
                # The client would go on asking a former coordinator or controller for ever.
                self._admin._manager.cluster._coordinators.clear()
                self._admin._controller_id = None
                try:
                    return within(max(round(deadline - time.monotonic()), 1), call, *arguments)
                except errors.RetriableError:  # another broker may answer
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.2)

    def _create(self, name: str, partitions: int, layout: Layout) -> str | None:
        """The broker's reason, if it refuses."""
        wish = {"num_partitions": partitions, "replication_factor": layout.replicas}
        topics = {name: wish | {"configs": layout.config}}
        (answer,) = self._admin.create_topics(topics, raise_errors=False)["topics"]
        error = errors.for_code(answer["error_code"])
        if error in (errors.NoError, errors.TopicAlreadyExistsError):  # another worker was quicker
            return None
        if error not in _REFUSALS:
            raise error(answer.get("error_message") or name)
        return " ".join((answer.get("error_message") or error.message).split())

    def _await(self, name: str) -> Topic:
        if topic := _soon(self._describe, name):
            return topic
        raise errors.UnknownTopicOrPartitionError

    def _describe(self, name: str) -> Topic | None:
        (topic,) = self._admin.describe_topics([name])
        if topic["error_code"] == errors.UnknownTopicOrPartitionError.errno:
            return None
        if topic["error_code"]:
            raise errors.for_code(topic["error_code"])()
        resource = [ConfigResource("topic", name)]
        entries = _soon(lambda: self._admin.describe_configs(resource, False, "all")["topic"][name])
        if not entries:  # the client drops the error
            raise errors.TopicAuthorizationFailedError("DescribeConfigs")
        config = {key: entry["value"] for key, entry in entries.items()}
        chosen = {k for k, e in entries.items() if e["config_source"] == "DYNAMIC_TOPIC_CONFIG"}
        rights = topic.get("authorized_operations")
        return Topic(
            name,
            str(topic.get("topic_id") or ""),
            len(topic["partitions"]),
            config,
            frozenset(chosen),
            writable=not rights or "WRITE" in rights,
        )


def _soon(ask: Callable[..., T], *arguments: Any) -> T:
    """Ask until there is an answer: news of a topic takes a while to reach each broker."""
    deadline = time.monotonic() + 5
    while not (answer := ask(*arguments)) and time.monotonic() < deadline:
        time.sleep(0.02)
    return answer
