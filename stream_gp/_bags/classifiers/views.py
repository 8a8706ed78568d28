"""Landmarks as unions of stored views."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stream_gp._bags.classifiers import fused, search, view_store
from stream_gp._bags.classifiers.memory import Memory
from stream_gp._bags.classifiers.shortlist import CANDIDATE, MOST, SIGNATURE, blank_signatures
from stream_gp._bags.geometry import shapes
from stream_gp._bags.geometry.frame import deviations
from stream_gp._bags.geometry.pools import BoxPool, Encoder
from stream_gp._bags.geometry.shapes import Region
from stream_gp._bags.geometry.thinning import KEPT, thin
from stream_gp._bags.winnow import votes
from stream_gp._base.compiled import Bits, Floats, Ints, Records
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import fill, like

_TOLERANCE = 0.3  # in units of length: how far apart points may be and still explain each other
_MAX_COORDINATES = 1 << 23  # of all views: 64 MB, which by default binds above 32 dimensions
_ISOTROPIC = 4.0  # axes whose spreads are within this factor are taken to share a unit


@dataclass(slots=True)
class CachedQuery:
    """What was worked out about a bag, kept so that learning it need not repeat that."""

    key: bytes
    points: Floats  # thinned
    bits: Bits
    candidates: Records | None = None


class Views:
    """The remembered bags as voters. Labels are numbers, and 0 is "no landmark"."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.weights = np.zeros(0)  # by slot
        self.signatures = blank_signatures(0)
        self.metric = np.array(votes.FIRST_METRIC)
        self.records = np.zeros(1, votes.RECORD)  # by label
        self.axes = np.zeros((2, 0))  # the origin, and the unit of length
        self.cached: CachedQuery | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cached": None}

    @property
    def is_rationed(self) -> bool:
        """Whether so many views, in so many dimensions, could pass the limit on their size."""
        return self.memory.capacity * KEPT * len(self.memory.unit) > _MAX_COORDINATES

    def query(self, pool: Encoder, points: Floats) -> CachedQuery:
        query, key = self.cached, points.tobytes()
        if query is None or query.key != key:
            if type(pool) is BoxPool:
                # Allocated here, as a kernel takes longer to hand an array back.
                kept, table = np.empty((min(len(points), KEPT), points.shape[1])), pool.table
                bits = np.empty(table.shape[2], np.uint32)
                count = fused.thin_and_encode(
                    pool.cuts, table, self.memory.unit, points, kept, bits
                )
                kept = kept if count == len(kept) else kept[:count]
            else:
                kept = thin(points, self.memory.unit)
                bits = pool.encode(kept)
            query = self.cached = CachedQuery(key, kept, bits)
        return query

    def search(self, query: CachedQuery) -> Records:
        """The views nearest the bag, each with its measures."""
        if query.candidates is None:
            memory, found = self.memory, np.empty(MOST, CANDIDATE)
            count = search.search(
                query.points, query.bits, memory.points, memory.metadata,
                self.signatures, self.axes, memory.held, memory.seen, found,
            )  # fmt: skip
            query.candidates = found[:count]
        return query.candidates

    def nearest(self, query: CachedQuery) -> tuple[float, int]:
        """The bag's strangeness, and the stamp of the view that is nearest it."""
        candidates = self.search(query)
        k, strangeness = votes.nearest(candidates, True)
        stamps = self.memory.metadata["stamp"]
        return strangeness, -1 if k < 0 else stamps.item(candidates["slot"][k])

    def first_landmark(self, stamp: int, reach: int) -> int | None:
        """The slot of a landmark's first view from a stamp on, or back if `reach` is negative."""
        held = self.memory.metadata[: self.memory.held]
        steps = (held["stamp"] - stamp) * np.sign(reach)
        slots = np.flatnonzero((held["label"] > 0) & (steps >= 0) & (steps <= abs(reach)))
        return int(slots[steps[slots].argmin()]) if len(slots) else None

    def shares(self, candidates: Records) -> Floats:
        return votes.shares(candidates, self.weights, self.metric, len(self.records))

    def answer(self, pool: Encoder, points: Floats, threshold: float) -> int:
        candidates = self.search(self.query(pool, points))
        return votes.answer(candidates, self.weights, self.metric, len(self.records), threshold)

    def best(self, candidates: Records, label: int) -> int | None:
        """The slot of the view that voted most for the label."""
        own = votes.cast(candidates, self.weights, self.metric, True)[:-1] * (
            candidates["label"] == label
        )
        return int(candidates["slot"][own.argmax()]) if own.any() else None

    def learn(self, candidates: Records, label: int, importance: float) -> tuple[float, bool]:
        learned = self.memory.metadata, self.weights, self.metric, self.records
        return votes.learn(candidates, *learned, label, importance)

    def store(self, pool: Encoder | None, query: CachedQuery, label: int, weight: float) -> None:
        memory, candidates, self.cached = self.memory, query.candidates, None
        points, bits, slot = query.points, query.bits, memory.seen
        if pool is not None and self.is_rationed:
            points = memory.fit(points, _MAX_COORDINATES)
            bits = bits if len(points) == len(query.points) else pool.encode(points)
        if slot >= memory.capacity:
            slot = -1
            if candidates is not None:
                slot = view_store.repeated(candidates, self.weights, self.metric, label)
        while not view_store.keep(
            memory.points, memory.metadata, memory.unit, self.weights, self.signatures,
            memory.capacity, memory.seen, len(self.records), slot, points, bits, label, weight,
        ):  # fmt: skip
            memory.reserve(slot + 1, len(points))
            more = max(len(memory.metadata) - len(self.weights), 0)
            self.weights = np.concatenate([self.weights, np.zeros(more)])
            signatures, self.signatures = self.signatures, blank_signatures(len(self.weights))
            self.signatures[: len(signatures)] = signatures
        memory.seen += 1

    def encode(self, pool: Encoder) -> Bits:
        """Sign every view anew, and return their bits by slot."""
        bits = pool.encode_bags(*self.memory.bags(np.arange(self.memory.held)))
        view_store.sign_all(bits, self.signatures)
        return bits

    def rescale(self, slots: Ints, origin: Floats, width: Floats) -> None:
        """Measure lengths in standard deviations of these views' points."""
        unit = width * deviations(self.memory.bags(slots)[0], origin, width)
        if unit.max() <= _ISOTROPIC * unit.min():
            unit[:] = (unit.max() + unit.min()) / 2
        unit *= np.sqrt(max(len(unit) / 2, 1))  # so that gaps do not grow with the dimension
        self.axes, self.memory.unit = np.array([origin + width / 2, unit]), unit
        self.cached = None

    def faults(self, points: Floats, slot: int) -> tuple[list[Region], Floats]:
        """The empty ones of the balls round a view's points, and the points outside them all."""
        view = self.memory.bag(slot)
        radii = np.tile(_TOLERANCE * self.memory.unit, (len(view), 1))
        inside = shapes.contains("ellipsoid", view, radii, points)
        empty = np.flatnonzero(~np.any(inside, axis=0))
        return [Region("ellipsoid", view[i], radii[i]) for i in empty], points[~inside.any(axis=1)]

    def newest(self, label: int, count: int) -> list[Floats]:
        memory = self.memory
        slots = memory.newest(memory.held)[::-1]
        return [
            memory.bag(slot) for slot in slots[memory.metadata["label"][slots] == label][:count]
        ]

    def add_label(self) -> None:
        self.records = np.append(self.records, np.zeros(1, votes.RECORD))

    def remove_label(self, label: int) -> None:
        """Its views become background views of least weight, as the place may get a new name."""
        labels = self.memory.metadata["label"]
        self.weights[labels == label] = votes.FLOOR
        labels[labels == label] = 0
        labels[labels > label] -= 1
        self.records = np.delete(self.records, label)
        self.records["run"] = 0
        self.cached = None

    def merge_label(self, old: int, new: int) -> None:
        """Hand one label's views to another. The first is then removed."""
        labels = self.memory.metadata["label"]
        labels[labels == old] = new

    @property
    def nbytes(self) -> int:
        """Beside the memory's."""
        return min(2 * self.memory.held, self.memory.capacity) * 8 * (SIGNATURE + 2)

    def dump(self) -> stored.Views:
        records = (self.records[name] for name in ("misled", "truth", "run"))
        return stored.Views(self.weights[: self.memory.held], self.metric, self.axes, *records)

    def restore(self, state: stored.Views, labels: int) -> None:
        """The memory comes first, and `encode` after."""
        held = self.memory.held
        self.weights = like(state.weights, np.ones(held), "the views' weights")
        self.metric = like(state.metric, self.metric, "the views' scales")
        self.records = np.zeros(labels, votes.RECORD)
        what = "the labels' records"
        fill(self.records, what, misled=state.misled, truth=state.truths, run=state.runs)
        self.axes = like(state.axes, np.ones((2, len(self.memory.unit))), "the views' axes")
        self.signatures = blank_signatures(held)
