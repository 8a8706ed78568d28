"""An edit's way from `POST /edit` to the program that carries it out."""

from collections.abc import Callable
from concurrent.futures import Future
from http import HTTPStatus
from queue import SimpleQueue
from typing import TypeAlias

import msgspec

from stream_gp._apps.monitoring.probes import HttpError
from stream_gp._engine import Refusal

# Takes a key and one message, and waits for the outcome: None if the edit was carried out. Raises
# ConnectionError if it was not sent, and TimeoutError if it was but its outcome is unknown.
Editor: TypeAlias = Callable[[bytes, bytes], Refusal | None]

_EDITS = {"place", "rename", "forget", "replace", "initial_pose", "accept", "dismiss"}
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
    try:
        fields = msgspec.json.decode(message, type=dict)
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise HttpError(HTTPStatus.BAD_REQUEST, f"an edit is one JSON object: {error}") from error
    if not fields.keys() & _EDITS:
        raise HttpError(HTTPStatus.BAD_REQUEST, f"an edit has one of: {', '.join(sorted(_EDITS))}")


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
