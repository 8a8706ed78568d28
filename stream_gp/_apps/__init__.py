"""The programs: the command line, the Kafka worker, the relay and the status page."""
