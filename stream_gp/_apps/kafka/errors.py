"""The ways in which work on Kafka fails."""


class BrokerError(OSError):
    """A request failed, or its outcome is unknown. Trying again may help."""


class Halt(ValueError):
    """Trying again cannot help, and going on would be wrong. The message names the way out."""


class BugError(Exception):
    """Our own code failed at a record. Its cause is the original exception."""

    def __init__(self, partition: int, offset: int) -> None:
        super().__init__(f"at offset {offset} of partition {partition}")
        self.partition, self.offset = partition, offset
