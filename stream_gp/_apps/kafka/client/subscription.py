"""A share of several topics' partitions, for a process that keeps no state but its offsets.

Like `Membership`, this consumer only holds the place in the group, and a `Reader` reads. But the
offsets are committed in the writer's transactions, which the group refuses from a past member.
"""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.coordinator.assignors.range import RangePartitionAssignor
from kafka.structs import MemberState

from stream_gp._apps.kafka.client.connection import connect, translated
from stream_gp._apps.kafka.settings import KafkaSettings

Place = tuple[str, int]  # a topic, and a partition's number


class Share(NamedTuple):
    partitions: list[Place]
    generation: Any  # for `Writer.commit`, as its `group`


class Subscription(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self, settings: KafkaSettings, topics: Sequence[str], group: str, session_timeout: float
    ) -> None:
        self._timeout = settings.timeout
        self._consumer = connect(
            KafkaConsumer,
            settings,
            group_id=group,
            request_timeout_ms=int(settings.timeout * 1000),
            # Topics with as many partitions are split alike, which keeps a key's records together.
            partition_assignment_strategy=[RangePartitionAssignor],
            isolation_level="read_committed",
            session_timeout_ms=int(session_timeout * 1000),
            heartbeat_interval_ms=int(session_timeout * 100),
            max_poll_interval_ms=int(max(session_timeout, 4 * settings.timeout) * 1000),
            enable_auto_commit=False,
            metrics_enabled=False,
        )
        self._consumer.subscribe(list(topics), listener=self)
        self._share: Share | None = None

    def close(self) -> None:
        self._consumer.close(timeout_ms=2000)

    def share(self) -> Share | None:
        """Ours in the group's present generation, or None in a rebalance. Call it often."""
        with translated("join the group"):
            self._consumer.poll(0)
            if not self._is_stable():
                # The client throws away a join that completes between two polls.
                self._consumer.poll(1000)
        if not self._is_stable():
            self._share = None
        elif self._share is None:
            partitions = sorted(
                (each.topic, each.partition) for each in self._consumer.assignment()
            )
            self._share = Share(partitions, self._consumer.group_metadata())
        return self._share

    def committed(self, partitions: Sequence[Place]) -> dict[Place, int]:
        """The group's offsets, once no unfinished transaction could still move them."""
        asked = [TopicPartition(*place) for place in partitions]
        with translated("read the group's offsets"):
            found = self._consumer._coordinator.fetch_committed_offsets(asked, self._timeout * 1000)
        return {(each.topic, each.partition): entry.offset for each, entry in found.items()}

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # or each poll would go looking for a position
        self._share = None

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        self._share = None

    def _is_stable(self) -> bool:
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)
