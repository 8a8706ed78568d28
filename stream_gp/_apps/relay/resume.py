"""Finds the place of a group that has no offsets, so that no record is relayed twice."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from stream_gp._apps.kafka.client import Cluster, Reader, Topic, default_partition
from stream_gp._apps.kafka.client.subscription import Place
from stream_gp._apps.kafka.errors import BrokerError, Halt
from stream_gp._apps.relay.progress import Search
from stream_gp._apps.relay.route import Route

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5


class Resumption:
    def __init__(
        self, cluster: Cluster, reader: Reader, route: Route, messages: Topic, rejected: Topic
    ) -> None:
        self._cluster, self._reader, self._route = cluster, reader, route
        self._messages, self._rejected = messages, rejected
        self._number = default_partition(route.site, messages.partitions)

    def run(self, seconds: float, stop: threading.Event, standing_by: Callable[[], None]) -> None:
        """Give the group its offsets, if it has none. The search for them may take `seconds`."""
        cluster, route = self._cluster, self._route
        if cluster.group_offsets(route.group):
            return
        sources = {name: topic for name in route.sources if (topic := cluster.describe(name))}
        places = [(name, n) for name, topic in sources.items() for n in range(topic.partitions)]
        spans = {place: span for place in places if (span := self._reader.span(*place))}
        if not spans:
            return
        search = Search(route.group, route.site, sources, spans.keys(), time.monotonic() + seconds)
        try:
            search.read_messages(self._reader, self._messages.name, self._number)
            for number in {n % self._rejected.partitions for _, n in places}:
                search.read_rejections(self._reader, self._rejected.name, number)
        except Halt as error:  # this user may only write there, so anything may have been relayed
            log.warning("%s", error)
            self._reader.follow(self._messages.name, {})
            search.has_messages = search.gave_up = True

        if search.has_messages and not search.has_headers and self._former_offsets():
            offsets = self._inherit(stop, standing_by)
        else:
            unknown = {place: span for place, span in spans.items() if place not in search.offsets}
            offsets = search.offsets | self._start(unknown, search)
        if offsets and not stop.is_set() and not cluster.group_offsets(route.group):
            try:
                cluster.set_group_offsets(route.group, offsets, route.note)
            except BrokerError:
                if not cluster.group_offsets(route.group):  # or another relay was quicker
                    raise
            log.info("the group had no offsets, and was given its place")

    def _former_offsets(self) -> dict[Place, int]:
        offsets = {}
        if group := self._route.former_group:
            with suppress(Halt):  # a user who may not read that group was never in it
                offsets = self._cluster.group_offsets(group)
        return {p: each.offset for p, each in offsets.items() if p[0] in self._route.sources}

    def _inherit(self, stop: threading.Event, standing_by: Callable[[], None]) -> dict[Place, int]:
        """The offsets of the group that all keys shared, once its last relay has stopped."""
        group = self._route.former_group
        assert group
        if self._cluster.members(group):
            log.warning("waiting for the relays of %s to stop, to take their place", group)
            while self._cluster.members(group) and not stop.wait(_POLL_SECONDS):
                standing_by()
        return self._former_offsets()

    def _start(self, spans: dict[Place, range], search: Search) -> dict[Place, int]:
        """Where the partitions that have no known place begin. Absent ones begin at the oldest."""
        if self._route.start == "newest":
            return {place: span.stop for place, span in spans.items()}
        if self._route.start is None:
            for place, span in spans.items():
                if search.is_unmarked or search.gave_up or self._may_have_expired(place, span):
                    raise Halt(
                        f"the group {self._route.group} has no offsets, and records of {place[0]} "
                        f"may have been relayed to {self._messages.name} before. Give --start "
                        "newest to skip all that the sources hold, or --start oldest to send it "
                        "all, or set the group's offsets with kafka-consumer-groups.sh"
                    )
        return {}

    def _may_have_expired(self, place: Place, span: range) -> bool:
        """Whether a message made from the source's oldest record could have been deleted since."""
        ours = self._messages.name, self._number
        kept = self._reader.span(*ours)
        return kept.start > 0 and self._first_stamp(place, span) <= self._first_stamp(ours, kept)

    def _first_stamp(self, place: Place, span: range) -> float:
        records = (record for part in self._reader.scan(*place, span) for record in part)
        stamp = next((record.timestamp for record in records), float("inf"))
        self._reader.follow(place[0], {})
        return stamp
