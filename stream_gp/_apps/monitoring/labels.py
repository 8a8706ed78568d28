"""Labels as text, for the page and for Prometheus."""

import json

from stream_gp._base.events import Label


def display(label: Label) -> str:
    """A name is quoted if it could be taken for another label, or for none."""
    if isinstance(label, str) and label not in ("", "true", "false") and label[0] != '"':
        return label
    return json.dumps(label, ensure_ascii=False)


def landmark_name(label: Label) -> str | None:
    return None if label is False else display(label)
