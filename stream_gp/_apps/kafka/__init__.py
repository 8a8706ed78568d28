"""The pipeline on Kafka: groups share the partitions, and transactions keep their state exact."""
