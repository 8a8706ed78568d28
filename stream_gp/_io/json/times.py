"""Times that are written as text."""

from datetime import UTC, datetime


def seconds(text: str) -> float | None:
    """An ISO 8601 time as seconds since 1970. With no zone it is UTC, on every machine."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
