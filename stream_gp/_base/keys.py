"""A record's key names a site. It is text, or an integer as Java's serialisers write one."""

import os
import re

MAX_KEY_BYTES = 256

_INTEGER_NAME = re.compile(r"int(32|64):([0-9]{1,20})")


def is_text(key: bytes) -> bool:
    return key.decode(errors="replace").encode() == key


def is_integer(key: bytes) -> bool:
    if len(key) == 8 and not is_text(key):
        return True
    return len(key) in (4, 8) and key[0] == 0


def key_name(key: bytes) -> str:
    """The key as people see it, in metrics, reports and messages."""
    if is_integer(key):
        return f"int{8 * len(key)}:{int.from_bytes(key)}"
    return key.decode(errors="replace")


def key_named(name: str) -> bytes:
    """The reverse of `key_name`, for a name that was typed."""
    if (match := _INTEGER_NAME.fullmatch(name)) and int(match[2]).bit_length() <= int(match[1]):
        return int(match[2]).to_bytes(int(match[1]) // 8)
    return os.fsencode(name)
