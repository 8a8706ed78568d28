"""All that we ask of a Kafka client. Nothing outside this package imports kafka-python.

Every call returns in bounded time, and fails only with `BrokerError` or `Halt`.
"""

from stream_gp._apps.kafka.client.batches import MAX_SENT_BYTES, Record
from stream_gp._apps.kafka.client.cluster import Cluster, Layout, Topic
from stream_gp._apps.kafka.client.membership import Membership
from stream_gp._apps.kafka.client.reader import Batch, Cursor, Reader
from stream_gp._apps.kafka.client.writer import Output, Writer, default_partition

__all__ = [
    "MAX_SENT_BYTES",
    "Batch",
    "Cluster",
    "Cursor",
    "Layout",
    "Membership",
    "Output",
    "Reader",
    "Record",
    "Topic",
    "Writer",
    "default_partition",
]
