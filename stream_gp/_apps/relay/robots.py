"""Which robot a record is from."""

import logging
import re

import msgspec

from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._base.events import RefusedError
from stream_gp._base.keys import is_integer
from stream_gp._io.ros.avro import PREFIX_BYTES

log = logging.getLogger(__name__)

_LONGEST_NAME = 256


class _Envelope(msgspec.Struct):
    payload: str | int | None


_decode_key = msgspec.json.Decoder(str | _Envelope).decode


class RobotNames:
    def __init__(self, settings: RelaySettings) -> None:
        self._part, self._fallback = settings.robot_from, settings.robot
        self._warned: set[str] = set()
        self._is_chosen = settings.robot != RelaySettings().robot
        try:
            self._pattern = re.compile(settings.robot_pattern or "(?s)(.*)")
        except re.error as error:
            raise ValueError(f"--robot-pattern is not a regular expression: {error}") from None
        if self._pattern.groups != 1:
            raise ValueError("--robot-pattern needs one group round the name, as in ^/(\\w+)/")

    def named(self, key: bytes | None, topic: str, ros_topic: str, frame: str) -> str | None:
        """The robot that the record itself names, if it does."""
        parts = {"topic": topic, "ros-topic": ros_topic, "frame": frame}
        text = _key_text(key or b"") if self._part == "key" else parts[self._part]
        if not text:
            return None
        if len(text) > _LONGEST_NAME or not text.isprintable():
            raise RefusedError("invalid_key", f"its {self._part} is too long, or is not text")
        found = self._pattern.search(text)
        if not (found and found[1]):
            raise RefusedError("invalid_key", f"--robot-pattern finds no name in {text!r}")
        return found[1]

    def fallback(self, topic: str) -> str:
        if not self._is_chosen and topic not in self._warned:
            self._warned.add(topic)
            log.warning(
                "records on %s have no %s, and are all taken for one robot's; name it with "
                "--robot, or tell several apart with --robot-from",
                topic,
                self._part,
            )
        return self._fallback


def _key_text(key: bytes) -> str:
    """Connectors write a key as they write a value: as JSON, in an envelope, or as Avro."""
    name = key[PREFIX_BYTES + 1 :]
    if name and key[0] == 0 and key[PREFIX_BYTES] == 2 * len(name):  # Avro doubles a length
        key = name
    elif is_integer(key):
        return str(int.from_bytes(key))
    try:
        given = _decode_key(key)
    except ValueError:
        return key.decode(errors="surrogateescape")
    payload = given.payload if isinstance(given, _Envelope) else given
    return "" if payload is None else str(payload)
