"""Asks Kafka, every few seconds, whether it is there and the topics are still ours."""

import logging
import time
from concurrent.futures import Executor, Future

from stream_gp._apps.kafka.errors import BrokerError
from stream_gp._apps.kafka.session import Session

log = logging.getLogger(__name__)

_EVERY_SECONDS = 3


class Lookout:
    def __init__(self, session: Session, threads: Executor) -> None:
        self.trouble: str | None = None  # why Kafka cannot be reached
        self.reachable_since = time.monotonic()
        self.all_assigned = False  # whether the group has given out every partition
        self._session, self._threads = session, threads
        self._asking: Future[bool] | None = None
        self._due = 0.0

    def attend(self, idle: bool) -> None:
        """Never waits. Raises Halt if a topic has changed. An idle worker checks its group too."""
        now = time.monotonic()
        if self._asking is None and now >= self._due:
            self._asking = self._threads.submit(self._ask, idle)
        elif self._asking and self._asking.done():
            asked, self._asking, self._due = self._asking, None, now + _EVERY_SECONDS
            try:
                self.all_assigned = asked.result()
            except BrokerError as error:
                log.warning("%s", error)
                self.trouble = str(error)
            else:
                self.reachable_since = now if self.trouble else self.reachable_since
                self.trouble = None

    def _ask(self, idle: bool) -> bool:
        session, topics = self._session, self._session.topics
        session.check_topics()
        return idle and session.cluster.assigned(topics.group) >= topics.input.partitions
