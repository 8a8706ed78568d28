"""The status page's own files."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files

from stream_gp._apps.monitoring.probes import Document

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


@cache
def assets() -> dict[str, Document]:
    """Each file by its path. Nothing else on the disk can be asked for."""
    found = {}
    for file in (files(__package__) / "page").iterdir():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            found[f"/{file.name}"] = Document(file.read_bytes(), f"{kind}; charset=utf-8")
    found["/"] = found.pop("/index.html")
    return found


def sign_in_page() -> Document:
    """It is whole in itself, since its reader may not yet fetch any other file."""
    return assets()["/sign-in.html"]


@cache
def content_policy() -> str:
    """Only the server's own files may run, and the script and style within the sign-in page."""
    inline = re.findall(
        rb"<(?:script|style)[^>]*>(.*?)</(?:script|style)>", sign_in_page().body, re.S
    )
    hashes = " ".join(f"'sha256-{b64encode(sha256(text).digest()).decode()}'" for text in inline)
    return (
        f"default-src 'self' {hashes}; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )
