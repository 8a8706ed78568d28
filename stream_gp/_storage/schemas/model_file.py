"""How a model file is laid out. Its parts are those that the service stores for a key."""

from typing import Any

from msgspec import Struct

from stream_gp._storage.schemas.archive import pack
from stream_gp._storage.schemas.part import Part, Tree

CLASSIFIER = "classifier"  # the part that holds a classifier's checkpoint


class Encoder(Struct):
    kind: str
    parameters: dict[str, Any]


class Contents(Struct):
    parts: dict[str, bytes]
    settings: dict[str, Any]
    encoders: list[Encoder]
    site_parameters: dict[str, Any]


def _wrap_in_parts(old: Tree) -> Tree:
    """A file of version 1 was a classifier's checkpoint of version 1, and nothing else."""
    if "classifier" not in old:
        raise KeyError("classifier")
    parts = {CLASSIFIER: pack(old, version=1)}
    return {"parts": parts, "settings": {}, "encoders": [], "site_parameters": {}}


MODEL_FILE = Part("model", Contents, _wrap_in_parts)
