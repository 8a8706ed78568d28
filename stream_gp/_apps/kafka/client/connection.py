"""What all our clients share: their options, a deadline, and the meaning of their errors."""

import contextlib
import logging
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from kafka import errors

from stream_gp._apps.kafka.client.login import security_options
from stream_gp._apps.kafka.errors import BrokerError, Halt
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._base.settings import SettingsError

T = TypeVar("T")

SMALL_CLUSTER = (
    " (if this lasts, and there are fewer than three brokers, lower their offsets.topic and "
    "transaction.state.log replication factors, and transaction.state.log.min.isr)"
)
_RIGHTS = "grant this user the rights listed in docs/operations.md"
_RESTART = "a topic's settings were changed; start again to have them checked"
_WAYS_OUT = {
    errors.AuthorizationError: _RIGHTS,
    errors.InvalidSessionTimeoutError: "set --session-timeout within the broker's limits",
    errors.InvalidTransactionTimeoutError: (
        "set --transaction-timeout within the broker's transaction.max.timeout.ms"
    ),
    errors.MessageSizeTooLargeError: _RESTART,
    errors.InvalidTimestampError: _RESTART,
    errors.InvalidRecordError: _RESTART,
}


@contextlib.contextmanager
def translated(doing: str, hint: str = "") -> Iterator[None]:
    """Turn the client's errors into ours. It raises RuntimeError too, when in a wrong state."""
    try:
        yield
    except (errors.KafkaError, RuntimeError) as error:
        said = _brief(error)
        for kind, way_out in _WAYS_OUT.items():
            if isinstance(error, kind) or kind.__name__ in said:  # the client wraps some as text
                raise Halt(f"Kafka refused to {doing} ({said}): {way_out}") from error
        raise BrokerError(f"could not {doing}: {said}{hint}") from error


def _brief(error: Exception) -> str:
    """The client quotes whole requests and responses. Only the broker's own words are kept."""
    text = str(error)
    if not re.search(r"\w(Request|Response)\w*\(", text):
        return text
    words = re.search(r"""error_message=(['"])(.+?)\1""", text)
    return type(error).__name__ + (f": {words[2]}" if words else "")


def within(seconds: float, call: Callable[..., T], *arguments: Any) -> T:
    """A watchdog for the calls that have no timeout of their own, such as a commit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise errors.KafkaTimeoutError(f"no answer in {seconds:g} s")
    return outcome.result()


def connect(client: Callable[..., T], settings: KafkaSettings, **options: Any) -> T:
    """Make a client, or say in one line why the brokers cannot be reached."""
    cause = _Cause()
    log = logging.getLogger("kafka.net.manager")
    log.addHandler(cause)
    try:
        made = client(**_options(settings) | options)
    except errors.KafkaError as error:
        why = str(cause.error or error)
        if "socket disconnected" in why:  # the client may miss the broker's last words
            why += "; check --security-protocol, and any certificate, username or password"
        raise BrokerError(f"cannot reach Kafka at {settings.bootstrap_servers}: {why}") from error
    finally:
        log.removeHandler(cause)
    # The client does not pass its own option on, and would make a deleted topic again.
    metadata: Any = getattr(made, "_metadata", None) or getattr(made, "_cluster", None)
    if metadata is not None:
        metadata.config["allow_auto_create_topics"] = False
    return made


class _Cause(logging.Handler):
    """The client raises a bare timeout, and tells only its log of a bad password or certificate."""

    error: Exception | None = None

    def emit(self, record: logging.LogRecord) -> None:
        causes = (argument for argument in record.args or () if isinstance(argument, Exception))
        self.error = self.error or next(causes, None)  # the last attempt merely runs out of time


def _options(settings: KafkaSettings) -> dict[str, Any]:
    milliseconds = int(settings.timeout * 1000)
    return {
        "bootstrap_servers": _servers(settings.bootstrap_servers),
        "client_id": "stream-gp",
        "bootstrap_timeout_ms": milliseconds // 2,
        # Shorter than the whole wait, so that there is time to try another broker.
        "request_timeout_ms": max(milliseconds // 3, min(milliseconds, 3000)),
        "reconnect_backoff_max_ms": 1000,
        # A former leader that is frozen or cut off never says that the lead has moved.
        "metadata_max_age_ms": 5000,
        **security_options(settings),
    }


def _servers(text: str) -> list[str]:
    servers = [server.strip() for server in text.split(",")]
    for server in servers:
        match = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\])(?::(\d{1,5}))?", server)
        if not match or int(match[1] or 0) > 65535:
            raise SettingsError(f"--bootstrap-servers has {server!r}, which is not HOST:PORT")
    return servers
