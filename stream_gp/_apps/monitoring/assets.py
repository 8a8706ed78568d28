"""The status page's own files."""

from functools import cache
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
