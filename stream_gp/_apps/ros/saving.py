"""Keeps a model file up to date, without holding up the scans."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from stream_gp._storage.model_files import MODEL

_SECONDS = 60  # for which what scans have taught may go unsaved
_REST = 50  # after a save, this many times as long as it took to make its bytes


class Saver:
    """Each write replaces the file whole, so a power cut leaves the last model or the new one."""

    def __init__(self, path: Path | None, export: Callable[[], bytes | None]) -> None:
        if path:
            MODEL.check(path)
        self.has_model = bool(path and path.is_file() and path.stat().st_size)
        self.fault = ""
        self._path, self._export = path, export
        self._due, self._rested = math.inf, 0.0
        self._disk = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def note_change(self, is_urgent: bool = False) -> None:
        self._due = min(self._due, time.monotonic() + (0 if is_urgent else _SECONDS))

    def tick(self) -> None:
        if self._writing and self._writing.done():
            error, self._writing = self._writing.exception(), None
            self.fault = f"the site cannot be saved: {error}" if error else ""
            if error:
                self.note_change()
        started = time.monotonic()
        if self._path and not self._writing and started >= max(self._due, self._rested):
            self._due = math.inf
            if data := self._export():
                self._rested = started + min(_REST * (time.monotonic() - started), _SECONDS)
                self._writing = self._disk.submit(MODEL.write, self._path, data)

    def close(self) -> None:
        self._disk.shutdown()
        is_stale = self._due < math.inf or (self._writing and self._writing.exception())
        if self._path and is_stale and (data := self._export()):
            MODEL.write(self._path, data)
