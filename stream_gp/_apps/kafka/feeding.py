"""Sending a file's records to the input topic."""

import functools
import time
from collections.abc import Iterable, Iterator
from contextlib import closing

from stream_gp._apps.kafka.client import Cluster, Output, Topic, Writer, default_partition
from stream_gp._apps.kafka.errors import Halt
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._apps.kafka.topics import open_input

_DEFAULT_KEY = b"default"  # keyless records share its model, so they must share its partition


def produce(
    settings: KafkaSettings, records: Iterable[tuple[bytes | None, bytes]], rate: float | None
) -> int:
    """Send in order, at no more than `rate` records a second, and return the count."""
    sent = 0

    def outputs(topic: Topic) -> Iterator[Output]:
        nonlocal sent
        place = functools.lru_cache(100_000)(default_partition)
        started, limit = time.monotonic(), topic.max_bytes
        for key, value in records:
            if (size := len(value) + len(key or b"")) > limit:
                raise ValueError(f"a record has {size} bytes, above the topic's max.message.bytes")
            if rate:
                time.sleep(max(started + sent / rate - time.monotonic(), 0))
            yield Output(topic.name, place(key or _DEFAULT_KEY, topic.partitions), key, value)
            sent += 1

    with closing(Cluster(settings)) as cluster:
        topic = open_input(cluster, settings)
    with closing(Writer(settings)) as writer:
        try:
            writer.send(outputs(topic))
        except Halt:
            raise
        except ValueError as error:  # from the file
            raise ValueError(f"{error} (records sent before it: {sent})") from error
    return sent
