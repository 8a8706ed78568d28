"""The HTTP server's settings, apart from `monitoring` so that `--help` need not import it."""

from typing import Annotated

from msgspec import Meta

from stream_gp._base.settings import Settings


class MetricsSettings(Settings, frozen=True):
    """Where the metrics, the probes and the status page are served."""

    metrics_host: Annotated[str, Meta(description="The address to listen on.")] = "127.0.0.1"
    metrics_port: Annotated[
        int, Meta(ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    ] = 9464
    operator_token: Annotated[
        Annotated[str, Meta(pattern=r"^\s*[ -~]*\s*$")] | None,  # a header carries only ASCII
        Meta(
            description="Lets its holder edit, and see the page remotely.", extra={"secret": True}
        ),
    ] = None
