"""NaN and Infinity, which Python's `json` writes though JSON has no such numbers."""

import re

_STRING = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)', re.DOTALL)
_MOST_STRINGS = 10_000  # bounds the work; whatever follows them is left as it is


def as_null(text: bytes) -> bytes:
    """The JSON with null for each NaN, Infinity and -Infinity that is not inside a string."""
    if b"NaN" not in text and b"Infinity" not in text:
        return text
    pieces = _STRING.split(text, _MOST_STRINGS)
    for index in range(0, min(len(pieces), 2 * _MOST_STRINGS), 2):
        piece = pieces[index].replace(b"-Infinity", b"null")
        pieces[index] = piece.replace(b"Infinity", b"null").replace(b"NaN", b"null")
    return b"".join(pieces)
