"""What a relay reads, and for which site."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.keys import key_name


@dataclass(frozen=True)
class Route:
    sources: Sequence[str]
    key: bytes | None
    group: str
    session_timeout: float
    start: Literal["oldest", "newest"] | None = None  # where to begin, if no place is known
    former_group: str | None = None  # whose offsets a release before 0.2 left

    @property
    def site(self) -> bytes:
        return self.key or DEFAULT_KEY

    @property
    def note(self) -> str:
        """Stored with the group's offsets, so that a relay to another site can tell."""
        return f"--key {key_name(self.site)}"
