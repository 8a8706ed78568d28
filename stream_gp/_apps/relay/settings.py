"""The relay's settings."""

from typing import Annotated, Literal

from msgspec import Meta

from stream_gp._base.settings import Settings


class RelaySettings(Settings, frozen=True):
    """Whose records these are, and what is made of them."""

    key: Annotated[
        str | None, Meta(description="The site: the key of every message that is written.")
    ] = None
    robot_from: Annotated[
        Literal["key", "topic", "ros-topic", "frame"],
        Meta(description="Which part of a record names its robot."),
    ] = "key"
    robot_pattern: Annotated[
        str | None, Meta(description="A regular expression whose group picks the name out of it.")
    ] = None
    robot: Annotated[
        str, Meta(min_length=1, description="The robot of the records that name none.")
    ] = "robot"
    height_band: Annotated[
        str | None, Meta(description="Cut clouds to the heights LOW,HIGH, for tracking.")
    ] = None
    start: Annotated[
        Literal["oldest", "newest"] | None,
        Meta(description="Where to begin, if the relays' place in the sources is not known."),
    ] = None


class ProcessSettings(Settings, frozen=True):
    """As for a worker, but on the next port, so that both can run on one host."""

    session_timeout: Annotated[
        float, Meta(ge=1, le=300, description="Seconds of silence that cost a relay its place.")
    ] = 10
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="The least level to log.")
    ] = "info"
    metrics_host: Annotated[str, Meta(description="The address to listen on.")] = "127.0.0.1"
    metrics_port: Annotated[
        int, Meta(ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    ] = 9465
