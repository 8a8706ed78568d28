"""Keeps a pool of regions where the inputs are, and draws it again when they move."""

import numbers
from abc import ABC, abstractmethod

import numpy as np

from stream_gp._bags.classifiers.memory import Memory
from stream_gp._bags.geometry.bags import Names
from stream_gp._bags.geometry.frame import (
    enclose,
    has_moved,
    has_stayed,
    origin_and_width,
    within_reach,
)
from stream_gp._bags.geometry.pools import Adapter, Encoder, Pool
from stream_gp._bags.geometry.sampling import Regions, draw_pool
from stream_gp._bags.geometry.sparse import compact
from stream_gp._bags.winnow.bank import Bank
from stream_gp._base.compiled import Floats, Ints
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import expect, frozen, like, plain

RECENT = 256  # the bags that a pool is drawn from
_REDRAWS = (1, 8, 64, RECENT)  # it is drawn after so many bags, and later if the inputs move
_SAMPLED = 4096  # the most points that it is drawn from
_REVIEW_EVERY = 128  # bags between checks on whether the inputs have moved
_UNITS_ACROSS = 4  # the frame's width, in units of length
_OVERHEAD = 8192  # bytes of a classifier's objects and small arrays


class PooledModel(ABC):
    """A pool, the Winnow learners over it, and the remembered bags that can rebuild both."""

    _bank: Bank

    def __init__(self, regions: Regions | Pool | None, seed: int, memory: Memory) -> None:
        if not (regions is None or isinstance(regions, Regions | Pool)):
            raise ValueError(f"regions must be a Regions or a pool, not {regions!r}")
        if not isinstance(seed, numbers.Integral) or seed < 0:
            raise ValueError(f"seed must be a whole number, at least 0, not {seed!r}")
        self.regions: Regions | Pool | None = regions
        self.seed: int = int(seed)
        self._draws: bool = not isinstance(regions, Pool)
        self._memory: Memory = memory
        self._names: Names = ()
        self._frame: Floats = np.zeros((2, 0))
        self._pool: Encoder | None = None

    @abstractmethod
    def _relearn(self, pool: Encoder, slots: Ints) -> None:
        """Start afresh on a new pool, from these remembered bags."""

    def _reframe(self, slots: Ints) -> None:
        """Take the units of length from a new frame."""
        self._memory.unit = origin_and_width(self._frame)[1] / _UNITS_ACROSS

    def _check_fit(self, dimension: int) -> None:
        expected = getattr(self.regions, "dimension", dimension)
        if dimension and dimension != expected:
            raise ValueError(f"the pool has {expected} dimensions, but the bags have {dimension}")

    def _widen(self, names: Names) -> None:
        self._names = names
        self._memory.widen(len(names))
        self._refresh()

    def _until_review(self) -> int:
        """How many more bags the present pool is sure to last."""
        seen = self._memory.seen
        if seen < _REVIEW_EVERY:
            return (1 << seen.bit_length()) - seen
        return _REVIEW_EVERY - seen % _REVIEW_EVERY

    def _review(self) -> None:
        seen = self._memory.seen
        if (seen % _REVIEW_EVERY if seen > _REVIEW_EVERY else seen & (seen - 1)) == 0:
            self._reconsider()

    def _reconsider(self) -> None:
        if self._names and (self._memory.seen in _REDRAWS or self._has_moved()):
            self._refresh()

    def _has_moved(self) -> bool:
        """The matches must have moved too. A covered sensor gives none, and must erase nothing."""
        if has_stayed(self._frame, self._memory.extents_since(_REVIEW_EVERY)):
            return False
        slots = self._memory.newest(RECENT)
        extents = self._memory.extents(slots)
        if not has_moved(self._frame, enclose(extents)):
            return False
        matches = self._memory.metadata["label"][slots] != 0
        return has_moved(self._frame, enclose(extents[matches]))

    def _refresh(self) -> None:
        """Frame the recent bags, draw a pool from them, and learn again what still applies."""
        self._frame = self._new_frame()
        slots = self._still_valid()
        self._reframe(slots)
        if self._draws:
            recent = slots[-RECENT:]
            stride = 1 + self._memory.metadata["size"][recent].sum() // _SAMPLED
            sample = self._memory.bags(recent[::stride])
            self._pool = self._draw(*sample, [self.seed, self._memory.seen])
        elif self._pool is None:
            self._pool = self._fixed_pool()
        else:
            return
        self._relearn(self._pool, slots)

    def _new_frame(self) -> Floats:
        return enclose(self._memory.extents(self._memory.newest(RECENT)))

    def _still_valid(self) -> Ints:
        """The remembered bags that belong with the present frame, oldest first."""
        slots = self._memory.newest(self._memory.capacity)
        return slots[within_reach(self._frame, self._memory.extents(slots))]

    def _draw(self, points: Floats, starts: Ints, seed: list[int]) -> Encoder:
        recipe = self.regions if isinstance(self.regions, Regions) else Regions()
        return compact(draw_pool(recipe, points, self._frame, seed))

    def _fixed_pool(self) -> Encoder:
        assert isinstance(self.regions, Pool)
        return self.regions if isinstance(self.regions, Encoder) else Adapter(self.regions)

    # Stored state, which each classifier extends.

    def _nbytes(self) -> int:
        pool = 0 if self._pool is None else self._pool.nbytes
        return _OVERHEAD + pool + self._memory.nbytes + self._bank.nbytes

    def _learned(self) -> stored.Learned:
        names, memory = list(plain(self._names)), self._memory.dump()
        return stored.Learned(names, self._frame, memory, self._bank.dump(), None)

    @abstractmethod
    def _restore(self, state: stored.Learned, drawn: Encoder | None) -> None: ...

    def _restore_inputs(self, state: stored.Learned, drawn: Encoder | None, labels: int) -> None:
        self._names = frozen(state.features)
        self._frame = like(state.frame, np.zeros((2, len(self._names))), "the frame's axes")
        self._memory.restore(state.memory, len(self._names), labels)
        if self._names:
            self._pool = drawn and compact(drawn) if self._draws else self._fixed_pool()
            pool = getattr(self._pool, "pool", self._pool)
            expect(getattr(pool, "dimension", None) == len(self._names), "the pool's axes")
