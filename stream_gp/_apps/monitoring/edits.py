"""An edit's way from `POST /edit` to the program that carries it out."""

from collections.abc import Callable
from concurrent.futures import Future
from http import HTTPStatus
from queue import SimpleQueue
from typing import TypeAlias

from stream_gp._apps.monitoring.probes import HttpError
from stream_gp._base.events import RefusedError, is_edit
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Refusal
from stream_gp._io.json.messages import decode

# Takes a key and one message, and waits for the outcome: None if the edit was carried out. Raises
# ConnectionError if it was not sent, and TimeoutError if it was but its outcome is unknown.
Editor: TypeAlias = Callable[[bytes, bytes], Refusal | None]

_PATIENCE = 10  # seconds


def submit(editor: Editor, key: bytes, message: bytes) -> None:
    """Raises an HttpError unless the edit is carried out."""
    _check(message)
    try:
        refusal = editor(key, message)
    except TimeoutError as error:
        text = "the edit was sent, but its outcome is not yet known"
        raise HttpError(HTTPStatus.GATEWAY_TIMEOUT, text) from error
    except ConnectionError as error:
        raise HttpError(
            HTTPStatus.SERVICE_UNAVAILABLE, f"the edit was not sent: {error}"
        ) from error
    if refusal:
        raise HttpError(HTTPStatus.UNPROCESSABLE_ENTITY, refusal.detail, refusal.reason)


def _check(message: bytes) -> None:
    """The token lets its holder edit a site, and not feed it."""
    try:
        event = decode(message, ModelSettings())
    except RefusedError as error:
        raise HttpError(HTTPStatus.BAD_REQUEST, error.detail, error.reason) from error
    if not is_edit(event):
        raise HttpError(HTTPStatus.BAD_REQUEST, "this message is no edit: send it with the feed")


class EditInbox:
    """Hands edits to the one thread that drives a pipeline. `submit` is an Editor."""

    def __init__(self) -> None:
        self._waiting: SimpleQueue[tuple[bytes, bytes, Future[Refusal | None]]] = SimpleQueue()

    def submit(self, key: bytes, message: bytes) -> Refusal | None:
        outcome: Future[Refusal | None] = Future()
        self._waiting.put((key, message, outcome))
        try:
            return outcome.result(_PATIENCE)
        except TimeoutError:
            if outcome.cancel():
                raise ConnectionError("the program is too busy to take it") from None
            raise

    def apply(self, process: Callable[[bytes, bytes], object]) -> None:
        """Pass each waiting key and message to `process`, which may return a Refusal."""
        while not self._waiting.empty():
            key, message, outcome = self._waiting.get()
            if outcome.set_running_or_notify_cancel():
                result = process(key, message)
                outcome.set_result(result if isinstance(result, Refusal) else None)
