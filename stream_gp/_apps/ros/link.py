"""What the node needs of its site, whether that is in this process or behind Kafka."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple, Protocol, TypeAlias

from stream_gp._base.events import Bag, BagLabel, InitialPose, Label
from stream_gp._base.floor import OccupancyMap, Outline
from stream_gp._engine import Prediction, Refusal, SiteEvent

Request: TypeAlias = Bag | BagLabel | InitialPose
Reply: TypeAlias = Prediction | SiteEvent | Refusal


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Problem(NamedTuple):
    level: Level
    text: str


class Plan(NamedTuple):
    """What there is to draw."""

    landmarks: Mapping[Label, Outline]
    changes: Mapping[int, tuple[float, float]]  # where each open one lies


class Link(Protocol):
    """One thread calls all of these, and none of them waits for the network."""

    is_remote: bool  # if so, the site may know the robot from before the node started
    has_events: bool

    @property
    def is_ready(self) -> bool:
        """Whether it takes scans yet."""

    def send(self, request: Request) -> None: ...

    def replies(self) -> list[Reply]:
        """Those for this robot that have come since the last call."""

    def tick(self, expects_map: bool | None) -> None:
        """Called often. `expects_map` is None until it is known whether one is published."""

    def offer(self, grid: OccupancyMap) -> None: ...

    def plan(self) -> Plan: ...

    def problems(self) -> list[Problem]: ...

    def close(self) -> None:
        """Raises OSError if something that was learned or labelled could not be kept."""
