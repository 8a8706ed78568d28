"""The relay's series for Prometheus."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge

from stream_gp._apps.relay.translator import KINDS


class Metrics:
    """Records are counted when their transaction commits."""

    def __init__(self, registry: CollectorRegistry, sources: Iterable[str]) -> None:
        self.relayed = Counter(
            "stream_gp_relay_records",
            "Records that became messages.",
            ["source", "kind"],
            registry=registry,
        )
        self.rejected = Counter(
            "stream_gp_relay_rejected",
            "Records that went to the rejected topic.",
            ["source", "reason"],
            registry=registry,
        )
        self.lag = Gauge(
            "stream_gp_relay_lag", "Records yet to be relayed.", ["source"], registry=registry
        )
        self.partitions = Gauge(
            "stream_gp_relay_partitions", "Partitions being relayed.", registry=registry
        )
        self.failures = Counter(
            "stream_gp_relay_failures", "Times that Kafka failed a request.", registry=registry
        )
        self.ready = Gauge("stream_gp_relay_ready", "What /readyz answers.", registry=registry)
        for source in sources:
            for kind in KINDS:
                self.relayed.labels(source, kind)
