"""Where a model is saved before a command replaces or drops it."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from stream_gp._base.keys import key_name
from stream_gp._storage.model_files import MODEL

_LONGEST_STEM = 200  # most file systems take names of 255 bytes


class Backups:
    def __init__(self, folder: Path, topic: str, say: Callable[[str], None]) -> None:
        self._folder, self._topic, self._say = folder, topic, say

    def save(self, key: bytes, model: bytes) -> Path:
        """Write a new file, never over an earlier one. Call it before anything is changed."""
        stem = quote(f"{self._topic}.{key_name(key)}", safe="")[:_LONGEST_STEM]
        stem += time.strftime(".%Y%m%dT%H%M%SZ", time.gmtime())
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
            path = next(filter(_create, (self._folder / f"{name}.model" for name in names)))
            MODEL.write(path, model)
        except OSError as error:
            raise OSError(
                f"cannot save the model {key_name(key)!r} in {self._folder} ({error.strerror}), so "
                "nothing was changed: give another --backup-dir"
            ) from error
        self._say(f"The former model {key_name(key)!r} is saved in {path}.")
        return path


def _create(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
