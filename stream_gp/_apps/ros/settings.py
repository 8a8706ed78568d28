"""The node's settings."""

from typing import Annotated, Literal

from msgspec import Meta

from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._base.settings import Settings


class NodeSettings(Settings, frozen=True):
    """Which robot this is, and what the node may do."""

    robot: Annotated[
        Annotated[str, Meta(min_length=1)] | None,
        Meta(description="The robot's name. In a fleet, each needs its own."),
    ] = None
    key: Annotated[str | None, Meta(description="The site: the key of every message.")] = None
    odom_topic: Annotated[
        str | None, Meta(description="An Odometry topic to use in place of /tf.")
    ] = None
    height_band: Annotated[
        str | None, Meta(description="Cut clouds to the heights LOW,HIGH, for tracking.")
    ] = None
    rescue: Annotated[
        bool, Meta(description="Publish initialpose when the localiser has no pose, or is astray.")
    ] = False
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="The least level to log.")
    ] = "info"


class FleetSettings(KafkaSettings, frozen=True):
    """Which topic, on which cluster."""

    topic: Annotated[
        str | None, Meta(description="The fleet's topic. Without it, the node runs alone.")
    ] = None  # type: ignore[assignment]
