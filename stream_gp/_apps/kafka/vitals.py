"""The worker's own metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Summary


class Vitals:
    def __init__(self, registry: CollectorRegistry) -> None:
        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"stream_gp_{name}", text, registry=registry)

        self.restores = Summary(
            "stream_gp_restore_seconds", "Time to take over a partition.", registry=registry
        )
        self.failures = Counter(
            "stream_gp_transactions_failed", "Commits that failed.", registry=registry
        )
        self.state_bytes = Counter(
            "stream_gp_state_written_bytes", "Bytes written to the state topic.", registry=registry
        )
        self.partitions = gauge("partitions", "Partitions being served.")
        self.topic_partitions = gauge("topic_partitions", "Partitions of the input topic.")
        self.kafka_up = gauge("kafka_up", "Whether Kafka answers.")
        self.events_up = gauge("events_topic_up", "Whether events are being published.")
        self.healthy = gauge("healthy", "Whether /healthz passes.")
        self.held = gauge("memory_held_bytes", "What the models and the waiting bags take.")
        self.budget = gauge("memory_budget_bytes", "--max-memory-mb, in bytes.")
        self.pressure = gauge(
            "memory_pressure",
            "0 is none, 1 sheds waiting bags, 2 refuses new keys too, 3 stops the learning.",
        )
