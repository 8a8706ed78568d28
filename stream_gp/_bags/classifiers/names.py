"""Numbers a classifier's landmarks from 1, in order of first appearance. 0 is the background."""

import reprlib
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np

from stream_gp._storage.schemas import expect


class LandmarkNames:
    def __init__(self, background: Any) -> None:
        self.labels: list[Any] = [background]
        self.numbers: dict[Any, int] = {}  # ordered from the least recently labelled
        self.given_false = self._given_zero = False  # both of which Python takes for one label

    def __str__(self) -> str:
        count, listed = len(self.numbers), reprlib.repr(self.labels[1:])[1:-1]
        return f"{count:,} landmark{'s' * (count != 1)}" + f" ({listed})" * bool(count)

    def check(self, label: Any) -> Any:
        """The label as a plain value."""
        label, background = label.item() if isinstance(label, np.generic) else label, self.labels[0]
        missing = label != label if isinstance(label, float) else label is None
        if not isinstance(label, Hashable) or (missing and label is not background):
            raise ValueError(f"a label is a landmark's name or {background!r}, not {label!r}")
        if type(label) is int and background is False:
            mixed = self.given_false and (self._given_zero or label == 0)
            if mixed and (label != 0 or any(type(name) is int for name in self.numbers)):
                raise ValueError(
                    "the labels 0 and False are equal, so landmark 0 cannot be told from none: "
                    "choose another background, such as background=None"
                )
            self._given_zero |= label == 0
        return label

    def number(self, landmark: Any) -> int:
        if landmark not in self.numbers:
            raise KeyError(f"no landmark is called {landmark!r}")
        return self.numbers[landmark]

    def stalest(self) -> Any:
        return next(iter(self.numbers))

    def add(self, landmark: Any) -> None:
        if landmark is False:
            cause = f"False is learned as a landmark, since background is {self.labels[0]!r}"
            hint = f"if it means no landmark, give `y or {self.labels[0]!r}` as the label"
            warnings.warn(f"{cause}: {hint}", RuntimeWarning, stacklevel=5)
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
