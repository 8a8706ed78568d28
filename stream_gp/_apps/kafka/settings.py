"""The settings of the commands that talk to Kafka."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta

from stream_gp._base.settings import Settings

_SECRET = {"secret": True}


class KafkaSettings(Settings, frozen=True):
    """Which topic, on which cluster."""

    topic: Annotated[str, Meta(description="The topic of bags and labels.")]
    bootstrap_servers: Annotated[str, Meta(description="Brokers, as HOST:PORT,HOST:PORT.")] = (
        "127.0.0.1:9092"
    )
    partitions: Annotated[
        int, Meta(ge=1, description="Partitions of the topic, if it has to be created.")
    ] = 1
    timeout: Annotated[
        float, Meta(ge=1, le=120, description="Seconds to wait for an answer from Kafka.")
    ] = 15
    transaction_timeout: Annotated[
        float,
        Meta(ge=1, le=3600, description="Seconds after which Kafka undoes an open transaction."),
    ] = 30

    security_protocol: Annotated[
        Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"],
        Meta(description="How to connect."),
    ] = "PLAINTEXT"
    ssl_cafile: Annotated[
        Path | None, Meta(description="The authorities to trust (PEM), if not the system's.")
    ] = None
    ssl_certfile: Annotated[Path | None, Meta(description="A client certificate (PEM).")] = None
    ssl_keyfile: Annotated[Path | None, Meta(description="The certificate's key (PEM).")] = None
    ssl_password: Annotated[str | None, Meta(description="The key's password.", extra=_SECRET)] = (
        None
    )
    sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM", "GSSAPI"],
        Meta(description="How to log in."),
    ] = "PLAIN"
    sasl_username: Annotated[
        str | None, Meta(description="The user. The password is in STREAM_GP_SASL_PASSWORD.")
    ] = None
    sasl_password: Annotated[str | None, Meta(description="The password.", extra=_SECRET)] = None
    oauth_token_file: Annotated[
        Path | None, Meta(description="A bearer token, read again at each login.")
    ] = None
    oauth_token_url: Annotated[
        str | None, Meta(description="Where the user and password are exchanged for tokens.")
    ] = None
    oauth_scope: Annotated[str | None, Meta(description="The scope to ask for.")] = None
    oauth_extensions: Annotated[
        str | None, Meta(description="Sent with each token, as NAME=VALUE,NAME=VALUE.")
    ] = None
    kerberos_service: Annotated[str, Meta(description="The brokers' service name.")] = "kafka"

    @property
    def patience(self) -> float:
        """Seconds without progress after which a worker is stuck."""
        return 4 * self.timeout

    def __repr__(self) -> str:
        return f"<KafkaSettings for {self.topic} on {self.bootstrap_servers}>"  # and no password


class GroupSettings(Settings, frozen=True):
    """Whose models: each group learns its own."""

    group: Annotated[str, Meta(description="The workers' consumer group.")] = "stream-gp"


class WorkerSettings(Settings, frozen=True):
    """How soon another worker can take over, and what this one holds and says."""

    session_timeout: Annotated[
        float, Meta(ge=1, le=300, description="Seconds of silence that cost a worker its place.")
    ] = 10
    snapshot_interval: Annotated[
        float, Meta(ge=0, description="Seconds between snapshots of the models that changed.")
    ] = 30
    max_memory_mb: Annotated[
        int,
        Meta(ge=16, description="Megabytes for models, waiting bags, batches and snapshots."),
    ] = 1024
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="The least level to log.")
    ] = "info"
