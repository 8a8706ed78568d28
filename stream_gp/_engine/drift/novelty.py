"""How unlike a bag is to the bags that its key has seen before. It needs no labels."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_gp._base.compiled import Ints, kernel, popcount
from stream_gp._base.events import Label, Points
from stream_gp._storage.schemas import expect, like

_WORDS = 16  # a bag is a set of grid cells, hashed into this many 64-bit words
_AXES = 32  # in more dimensions, about this many are sampled
_GRID_BAGS, _GRID_POINTS = 20, 32  # the grid is scaled to a few points of each first bag
_CELLS = 8  # across the middle 80% of each axis
_SLOTS = 256  # remembered bags
_LAG = 100  # a bag is not compared with the newest ones, which resemble it whatever has changed
_REFRESH = 16  # once the memory is full, it takes in one bag in this many
_TRIAL, _BLIND = 160, 0.85  # the grid is useless if none of so many bags has a novelty below this

Cells = NDArray[np.uint64]


def _empty(dtype: type, *shape: int) -> Any:
    return msgspec.field(default_factory=lambda: np.zeros(shape, dtype))


class Novelty(msgspec.Struct):
    """Novelty is the Jaccard distance from a bag's cells to those of the nearest remembered bag."""

    first: list[np.ndarray] = []  # until they have set the grid
    scale: np.ndarray = _empty(np.float64, 0)
    seen: int = 0  # bags offered to the memory
    least: float = 1.0
    memory: np.ndarray = _empty(np.uint64, 0, _WORDS)
    born: np.ndarray = _empty(np.int64, 0)
    names: list[Label] = []

    def __post_init__(self) -> None:
        slots, what = len(self.names), "the bags remembered for novelty"
        like(self.scale, np.zeros(self.scale.size), what)
        like(self.memory, np.zeros((slots, _WORDS), np.uint64), what)
        like(self.born, np.zeros(slots, np.int64), what)
        expect(all(bag.ndim == 2 for bag in self.first), what)

    def measure(self, points: Points, name: Label, remember: bool) -> tuple[float, Label] | None:
        """The bag's novelty and the name of the bag nearest to it, once there is one."""
        if not len(self.scale):
            if remember:
                self._fit_grid(points)
            return None
        cells = _cells(points, self.scale)
        slot, distance = _nearest(
            cells, self.memory, self.born, max(self.seen - _LAG, self.seen // 2)
        )
        result = None
        if slot >= 0:
            result, self.least = (distance, self.names[slot]), min(self.least, distance)
        if remember:
            self._remember(cells, name)
        return result

    @property
    def nbytes(self) -> int:
        first = len(self.first) * _GRID_POINTS * self.first[0][0].nbytes if self.first else 0
        return first + self.scale.nbytes + self.memory.nbytes + self.born.nbytes

    def is_blind(self) -> bool:
        """Whether odd first bags have made the grid so fine that every bag is new."""
        return self.seen >= _TRIAL and self.least > _BLIND

    def _fit_grid(self, points: Points) -> None:
        self.first.append(points[:: 1 + len(points) // _GRID_POINTS].copy())
        if len(self.first) == _GRID_BAGS:
            low, high = np.quantile(np.concatenate(self.first), [0.1, 0.9], axis=0)
            self.scale, self.first = _CELLS / np.where(high - low > 1e-30, high - low, 1.0), []

    def _remember(self, cells: Cells, name: Label) -> None:
        self.seen += 1
        if len(self.names) < _SLOTS:
            self.memory = np.concatenate((self.memory, cells[None]))
            self.born = np.append(self.born, self.seen)
            self.names.append(name)
        elif self.seen % _REFRESH == 0:
            slot = self.seen // _REFRESH % _SLOTS
            self.memory[slot], self.born[slot], self.names[slot] = cells, self.seen, name


@kernel
def _cells(points: Points, scale: Points) -> Cells:
    """Each pair of axes has a grid of its own: in one grid over all, no two points would meet."""
    cells, axes = np.zeros(_WORDS, np.uint64), min(len(scale), points.shape[1])
    for row in range(len(points)):
        for first in range(0, axes, 2 * max(1, axes // _AXES)):
            code = np.uint64(first + 1)
            for axis in range(first, min(first + 2, axes)):
                cell = np.int64(min(max(np.floor(points[row, axis] * scale[axis]), -1e18), 1e18))
                code = (code ^ (code >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
                code = (code + np.uint64(cell)) * np.uint64(0x9E3779B97F4A7C15)
            bit = code >> np.uint64(54)
            cells[bit >> np.uint64(6)] |= np.uint64(1) << (bit & np.uint64(63))
    return cells


@kernel
def _nearest(cells: Cells, memory: Cells, born: Ints, newest: int) -> tuple[int, float]:
    nearest, best = -1, -1.0
    for slot in range(len(memory)):
        if born[slot] <= newest:
            both = either = 0
            for word in range(_WORDS):
                both += popcount(cells[word] & memory[slot, word])
                either += popcount(cells[word] | memory[slot, word])
            if both > best * either:
                nearest, best = slot, both / either
    return nearest, 1 - best
