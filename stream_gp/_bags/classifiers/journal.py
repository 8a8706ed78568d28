"""The bags that a classifier has learned since its checkpoint.

One label moves weights all over a model, so storing what changed would store nearly all of it.
Learning is deterministic, so it is enough to store the bag. A new checkpoint is due when the bags
outweigh the old one, which keeps the bytes written within twice those of the thinned bags.
"""

from stream_gp._storage.schemas.classifiers import Lesson

_MAX_LESSONS = 4096  # bounds the time that a restore spends on learning them again
_MAX_PAGES = 128  # bounds the number of stored parts
_OVERHEAD = 32  # bytes that a stored lesson takes beside its arrays


class Journal:
    """It is closed when the next snapshot must be a checkpoint, and then keeps nothing."""

    def __init__(self, checkpoint_bytes: int = 0) -> None:
        self.is_open = checkpoint_bytes > 0
        self.pages = 0  # that are stored
        self.unsaved: list[Lesson] = []
        self.unsaved_bytes = 0
        self._bytes_left = checkpoint_bytes
        self._lessons_left = _MAX_LESSONS

    def add(self, lesson: Lesson) -> None:
        self.unsaved.append(lesson)
        self.unsaved_bytes += self._spend(lesson)
        if self._bytes_left < 0 or self._lessons_left < 0 or self.pages >= _MAX_PAGES:
            self.close()

    def close(self) -> None:
        self.is_open, self.unsaved = False, []

    def take_page(self) -> list[Lesson]:
        lessons, self.unsaved, self.unsaved_bytes = self.unsaved, [], 0
        self.pages += 1
        return lessons

    def count_page(self, lessons: list[Lesson]) -> None:
        """Allow for a page that is stored already."""
        self.pages += 1
        for lesson in lessons:
            self._spend(lesson)

    def _spend(self, lesson: Lesson) -> int:
        size = lesson.points.nbytes + (0 if lesson.bits is None else lesson.bits.nbytes)
        self._bytes_left -= size + _OVERHEAD
        self._lessons_left -= 1
        return size + _OVERHEAD
