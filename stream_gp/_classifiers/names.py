"""Numbers a classifier's landmarks from 1, in order of first appearance. 0 is the background."""

from typing import Any

from stream_gp._state import expect


class LandmarkNames:
    def __init__(self, background: Any) -> None:
        self.labels: list[Any] = [background]
        self.numbers: dict[Any, int] = {}  # ordered from the least recently labelled

    def __len__(self) -> int:
        return len(self.numbers)

    def number(self, landmark: Any) -> int:
        if landmark not in self.numbers:
            raise KeyError(f"no landmark is called {landmark!r}")
        return self.numbers[landmark]

    def stalest(self) -> Any:
        return next(iter(self.numbers))

    def add(self, landmark: Any) -> None:
        self.numbers[landmark] = len(self.labels)
        self.labels.append(landmark)

    def touch(self, landmark: Any) -> int:
        """Mark it as the most recently labelled, and return its number."""
        number = self.numbers[landmark] = self.numbers.pop(landmark)
        return number

    def remove(self, number: int) -> None:
        del self.numbers[self.labels.pop(number)]
        self.numbers = {name: n - (n > number) for name, n in self.numbers.items()}

    def rename(self, number: int, name: Any) -> None:
        self.labels[number] = name
        self.numbers = {self.labels[n]: n for n in self.numbers.values()}

    def restore(self, names: tuple[Any, ...], stalest_first: list[int]) -> None:
        self.labels[1:] = names
        self.numbers = {self.labels[number]: number for number in stalest_first}
        expect(sorted(self.numbers.values()) == list(range(1, len(self.labels))), "the landmarks")
