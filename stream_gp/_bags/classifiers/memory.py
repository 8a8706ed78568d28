"""A bounded store of labelled bags: a new pool is drawn from them, and then trained on them."""

import numpy as np

from stream_gp._bags.geometry.bags import widen
from stream_gp._bags.geometry.frame import write_extent
from stream_gp._bags.geometry.thinning import KEPT, thin_into
from stream_gp._base.compiled import Floats, Ints, Records, kernel, lean_kernel
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import expect, fill, shaped

METADATA = np.dtype([("size", "i8"), ("label", "i8"), ("importance", "f8"), ("stamp", "i8")])


class Memory:
    """Slots that each hold a thinned bag and its metadata. The arrays grow as they fill."""

    def __init__(self, capacity: int) -> None:
        self.capacity = self._asked = capacity
        self.seen = 0
        self.points = np.zeros((0, 0, 0))  # (slot, point, axis)
        self.metadata = np.zeros(0, METADATA)
        self.unit = np.ones(0)  # one length on each axis

    @property
    def held(self) -> int:
        return min(self.seen, self.capacity)

    @property
    def width(self) -> int:
        """The most points that a slot has had to hold."""
        return int(self.points.shape[1])

    def put(self, slot: int, points: Floats, label: int, importance: float) -> None:
        seen = self.seen
        while not put(self.points, self.metadata, self.unit, slot, seen, points, label, importance):
            self.reserve(slot + 1, len(points))
        self.seen += 1

    def fit(self, points: Floats, coordinates: int) -> Floats:
        """Keep the store within so many coordinates, as a thinned bag is about to be put in it.

        The bag loses its last points if it would widen the slots too far, and the capacity ends
        where another slot would not fit.
        """
        _, width, dimension = self.points.shape
        slots = min(self.seen + 1, self.capacity)
        points = points[: max(width, coordinates // (slots * dimension), 1)]
        most = coordinates // (max(width, len(points), 1) * dimension)
        self.capacity = max(min(self.capacity, most), self.held, 1)
        return points

    def put_in_turn(self, points: Floats, starts: Ints, labels: Ints) -> None:
        """Store many bags, each over the oldest."""
        bags = self.capacity, self.seen, points, starts, labels
        while not _put_in_turn(self.points, self.metadata, self.unit, *bags):
            self.reserve(self.seen + len(labels), int(np.diff(starts).max()))
        self.seen += len(labels)

    def widen(self, dimension: int) -> None:
        self.points = widen(self.points, dimension)
        self.unit = np.ones(dimension)

    def newest(self, count: int) -> Ints:
        """The slots of the last `count` bags, oldest first."""
        return np.argsort(self.metadata["stamp"][: self.held], kind="stable")[-count:]

    def bag(self, slot: int) -> Floats:
        return self.points[slot, : self.metadata["size"][slot]].copy()

    def bags(self, slots: Ints) -> tuple[Floats, Ints]:
        """The slots' points in one array, and where each bag starts."""
        starts = np.concatenate([[0], np.cumsum(self.metadata["size"][slots])])
        if not len(slots):  # as for a tracked key, which should not wait for this to compile
            return np.zeros((0, self.points.shape[2])), starts
        return _gather(self.points, np.ascontiguousarray(slots), starts), starts

    def extents(self, slots: Ints) -> Floats:
        extents = np.empty((len(slots), 2, self.points.shape[2]))
        _extents(self.points, self.metadata, slots, extents)
        return extents

    def extents_since(self, count: int) -> Floats:
        """Those of the last `count` bags that are still held, in no order."""
        extents = np.empty((count, 2, self.points.shape[2]))
        found = _extents_since(self.points, self.metadata, self.held, self.seen - count, extents)
        return extents[:found]

    @property
    def nbytes(self) -> int:
        """At most this. It follows from what is held, so a restore does not change it."""
        _, width, dimension = self.points.shape
        return min(2 * self.held, self.capacity) * (8 * width * dimension + METADATA.itemsize)

    def dump(self) -> stored.Memory:
        metadata, points = self.metadata[: self.held], self.bags(np.arange(self.held))[0]
        return stored.Memory(
            seen=self.seen,
            capacity=self.capacity if self.capacity < self._asked else None,
            width=self.width,
            unit=self.unit,
            sizes=metadata["size"],
            labels=metadata["label"],
            importances=metadata["importance"],
            stamps=metadata["stamp"],
            points=points,
        )

    def restore(self, state: stored.Memory, dimension: int, labels: int) -> None:
        self.seen, sizes, what = state.seen, state.sizes, "the remembered bags"
        self.unit = shaped(state.unit, float, (dimension,), "the units")
        expect(0 <= self.seen < 2**62 and len(sizes) == self.held, what)
        self.metadata = np.zeros(self.held, METADATA)
        fill(self.metadata, what, size=sizes, label=state.labels)
        fill(self.metadata, what, importance=state.importances, stamp=state.stamps)
        expect(
            0 <= state.width <= KEPT and np.isin(sizes, range(state.width + 1)).all(),
            "the bags' sizes",
        )
        expect(np.isin(state.labels, range(labels)).all(), "the bags' labels")
        points = shaped(state.points, float, (sizes.sum(), dimension), "the bags' points")
        used = np.arange(state.width) < sizes[:, None]
        self.points = np.zeros((*used.shape, dimension))
        self.points[used] = points

    def reserve(self, slots: int, width: int) -> None:
        old_slots, old_width, dimension = self.points.shape
        slots = min(old_slots if slots <= old_slots else 2 * slots, self.capacity)
        old_slots = min(old_slots, slots)  # `fit` may have ended the capacity
        width = min(max(width, old_width), KEPT)
        if (slots, width) != self.points.shape[:2]:
            points = np.zeros((slots, width, dimension))
            points[:old_slots, :old_width] = self.points[:old_slots]
            self.points = points
            metadata, self.metadata = self.metadata, np.zeros(slots, METADATA)
            self.metadata[:old_slots] = metadata[:old_slots]


@lean_kernel
def put(
    store: Floats,
    metadata: Records,
    unit: Floats,
    slot: int,
    stamp: int,
    points: Floats,
    label: int,
    importance: float,
) -> bool:
    """Store a bag, or return False if the store must grow first."""
    if slot >= len(store) or min(len(points), KEPT) > store.shape[1]:
        return False
    size = len(points)
    if size > KEPT:
        size = thin_into(points, unit, store[slot])
    else:
        for i in range(size):
            for axis in range(points.shape[1]):
                store[slot, i, axis] = points[i, axis]
    entry = metadata[slot]
    entry["size"], entry["label"] = size, label
    entry["importance"], entry["stamp"] = importance, stamp
    return True


@lean_kernel
def _put_in_turn(
    store: Floats,
    metadata: Records,
    unit: Floats,
    capacity: int,
    seen: int,
    points: Floats,
    starts: Ints,
    labels: Ints,
) -> bool:
    for bag in range(len(labels)):
        stamp, own = seen + bag, points[starts[bag] : starts[bag + 1]]
        if not put(store, metadata, unit, stamp % capacity, stamp, own, labels[bag], 1.0):
            return False
    return True


@kernel
def _gather(store: Floats, slots: Ints, starts: Ints) -> Floats:
    points = np.empty((starts[-1], store.shape[2]))
    for k, slot in enumerate(slots):
        for i in range(starts[k + 1] - starts[k]):
            for axis in range(store.shape[2]):
                points[starts[k] + i, axis] = store[slot, i, axis]
    return points


@lean_kernel
def _extents(store: Floats, metadata: Records, slots: Ints, extents: Floats) -> None:
    for k, slot in enumerate(slots):
        write_extent(store[slot, : metadata[slot]["size"]], extents[k])


@lean_kernel
def _extents_since(store: Floats, metadata: Records, held: int, stamp: int, extents: Floats) -> int:
    count = 0
    for slot in range(held):
        if metadata[slot]["stamp"] >= stamp and count < len(extents):
            write_extent(store[slot, : metadata[slot]["size"]], extents[count])
            count += 1
    return count
