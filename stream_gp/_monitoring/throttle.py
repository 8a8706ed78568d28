"""Keeps the status page from slowing the worker, with which it shares the interpreter."""

import threading
import time
from collections.abc import Callable, Hashable

_SHARE = 0.05  # of the time that one view of the page may take, however many people have it open
_LONGEST_REUSE = 3.0  # seconds; the page takes an answer that is much older for a dead worker's


class Throttle:
    """Works out one answer at a time, and repeats it for a while in proportion to its cost."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._answers: dict[Hashable, tuple[float, bytes]] = {}

    def answer(self, question: Hashable, work: Callable[[], bytes]) -> bytes:
        with self._lock:
            now, started = time.monotonic(), time.thread_time()
            self._answers = {key: kept for key, kept in self._answers.items() if kept[0] > now}
            if question not in self._answers:
                body = work()
                reuse = min((time.thread_time() - started) / _SHARE, _LONGEST_REUSE)
                self._answers[question] = now + reuse, body
            return self._answers[question][1]
