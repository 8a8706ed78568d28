"""The time stamps of predictions.

A prediction carries its bag's stamp where that is harmless. But Kafka's retention counts from the
stamp, so the predictions of a backfill would be deleted at once. Those are stamped with the present
time, and the bag's stamp goes in a header.
"""

import time

from stream_gp._apps.kafka.client import Topic

ORIGINAL = "stream_gp.timestamp"

_UNLIMITED = 1 << 63
_RETENTION_SHARE = 0.01  # the most of its life that a prediction may lose to its bag's age
_BOUND_SHARE = 0.5  # of the broker's bounds on a stamp; the rest allows for clocks and delays


def harmless(topic: Topic) -> range:
    """The stamps, in milliseconds, that a record sent now can carry."""

    def limit(name: str, share: float) -> int:
        value = int(topic.config.get(name) or -1)
        return _UNLIMITED if value < 0 else int(share * value)

    either = limit("message.timestamp.difference.max.ms", _BOUND_SHARE)  # before Kafka 3.6
    before = limit("message.timestamp.before.max.ms", _BOUND_SHARE)
    after = limit("message.timestamp.after.max.ms", _BOUND_SHARE)
    age = min(limit("retention.ms", _RETENTION_SHARE), before, either)
    now = int(time.time() * 1000)
    return range(max(now - age, 0), now + min(after, either) + 1)
