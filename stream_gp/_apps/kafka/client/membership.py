"""A place in the group, kept on a thread of its own.

The client throws away a join that completes between two polls, and runs listeners where they must
not block. So this consumer does nothing but poll, with every partition paused, and no restore or
commit can hold up a rebalance. It only says who should own what: fencing decides who does.
"""

import logging
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from kafka import ConsumerRebalanceListener, KafkaConsumer, OffsetAndMetadata, TopicPartition
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from kafka.structs import MemberState

from stream_gp._apps.kafka.client.connection import SMALL_CLUSTER, connect, translated
from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.settings import KafkaSettings

log = logging.getLogger(__name__)

_PATIENCE_SECONDS = 30


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: KafkaSettings, group: str, session_timeout: float) -> None:
        self._topic = settings.topic
        # Our partitions, each with a token that lasts while it is ours. None outside the group.
        self.leases: dict[int, object] | None = None
        self._offsets: dict[int, int] = {}
        self._reported: dict[int, int] = {}
        self._failure: Exception | None = None
        self._stable_at = self._warned_at = time.monotonic()
        self._rebalance_seconds = max(session_timeout, 30)  # the longest that one may take
        self._leaving = threading.Event()
        self._consumer = connect(
            KafkaConsumer,
            settings,
            group_id=group,
            request_timeout_ms=int(settings.timeout * 1000),
            partition_assignment_strategy=[StickyPartitionAssignor],
            session_timeout_ms=int(session_timeout * 1000),
            heartbeat_interval_ms=int(session_timeout * 100),
            max_poll_interval_ms=int(self._rebalance_seconds * 1000),
            enable_auto_commit=False,
            metrics_enabled=False,
        )
        self._consumer.subscribe([settings.topic], listener=self)
        self._thread = threading.Thread(target=self._run, name="membership", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._leaving.set()
        self._thread.join(5)

    @property
    def stable(self) -> bool:
        """Whether the leases are current, with no rebalance under way."""
        if self._failure:
            raise self._failure
        return bool(self._consumer.group_metadata().state == MemberState.STABLE)

    def overdue(self) -> float:
        """By how many seconds the wait to join has outlasted any rebalance."""
        return time.monotonic() - self._stable_at - self._rebalance_seconds

    def report(self, number: int, offset: int) -> None:
        """Have this committed as the group's offset within a second or so, for lag tools."""
        self._offsets = self._offsets | {number: offset}

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        held = self.leases or {}
        self.leases = {each.partition: held.get(each.partition, object()) for each in assigned}
        self._offsets = {n: offset for n, offset in self._offsets.items() if n in self.leases}

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """Every rebalance starts so. Most partitions come back, so work on them goes on."""

    def on_partitions_lost(self, lost: Collection[TopicPartition]) -> None:
        self.leases, self._offsets = None, {}

    def _run(self) -> None:
        try:
            while not self._leaving.is_set():
                self._step()
            with suppress(BrokerError):
                self._commit_offsets()
        except Exception as error:
            self._failure = error
        finally:
            self._consumer.close(timeout_ms=2000)

    def _step(self) -> None:
        try:
            with translated("join the group"):
                if self.leases is None:  # or the join assigns nothing, and we seem ready too soon
                    self._consumer.partitions_for_topic(self._topic)
                self._consumer.poll(200 if self.stable else 1000)
            self._commit_offsets()
        except BrokerError as error:
            log.debug("%s", error)
            self._leaving.wait(0.1)
        if self.stable:
            self._stable_at = self._warned_at = time.monotonic()
        elif time.monotonic() - self._warned_at > _PATIENCE_SECONDS:
            log.warning("still waiting to join the group%s", SMALL_CLUSTER)
            self._warned_at = time.monotonic()

    def _commit_offsets(self) -> None:
        offsets = {n: offset for n, offset in self._offsets.items() if n in (self.leases or ())}
        if offsets and offsets != self._reported and self.stable:
            entries = {
                TopicPartition(self._topic, number): OffsetAndMetadata(offset, "", -1)
                for number, offset in offsets.items()
            }
            with translated("commit the group's offsets"):
                self._consumer.commit(entries, timeout_ms=2000)
            self._reported = offsets
