"""Keeps the status page from slowing the worker, with which it shares the interpreter."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")

_SHARE = 0.05  # of the time that one question may take, however many people ask it


class Throttle(Generic[Answer]):
    """Works out one answer at a time, and repeats it for a while in proportion to its cost."""

    def __init__(self, longest_reuse: float) -> None:
        self._longest_reuse = longest_reuse
        self._lock = threading.Lock()
        self._answers: dict[Hashable, tuple[float, Answer]] = {}

    def answer(self, question: Hashable, work: Callable[[], Answer]) -> Answer:
        with self._lock:
            now, started = time.monotonic(), time.thread_time()
            self._answers = {key: kept for key, kept in self._answers.items() if kept[0] > now}
            if question not in self._answers:
                answer = work()
                reuse = min((time.thread_time() - started) / _SHARE, self._longest_reuse)
                self._answers[question] = now + reuse, answer
            return self._answers[question][1]

    def clear(self) -> None:
        with self._lock:
            self._answers = {}
