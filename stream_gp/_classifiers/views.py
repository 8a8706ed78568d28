"""Landmarks as unions of stored views."""

import numpy as np

from stream_gp._classifiers import search
from stream_gp._classifiers.memory import Memory
from stream_gp._compiled import Bits, Floats, Ints, Records, kernel
from stream_gp._geometry import shapes
from stream_gp._geometry.frame import deviations
from stream_gp._geometry.pools import Encoder
from stream_gp._geometry.shapes import Region
from stream_gp._state import classifiers as stored
from stream_gp._state import fill, like
from stream_gp._winnow import votes

_TOLERANCE = 0.3  # in units of length: how far apart points may be and still explain each other
_SPARE_AMONG = 127  # slots that are searched for a view to replace
_MAX_COORDINATES = 1 << 23  # of all views: 64 MB, which by default binds above 32 dimensions
_ISOTROPIC = 4.0  # axes whose spreads are within this factor are taken to share a unit


class Views:
    """The remembered bags as voters. Labels are numbers, and 0 is "no landmark"."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.weights = np.zeros(0)  # by slot
        self.signatures = np.zeros((0, search.SIGNATURE + 1), np.uint64)
        self.metric = np.array(votes.FIRST_METRIC)
        self.records = np.zeros(1, votes.RECORD)  # by label
        self.axes = np.zeros((2, 0))  # the origin, and the unit of length

    def near(self, points: Floats, bits: Bits) -> Records:
        memory = self.memory
        notes = memory.notes[: memory.held]
        return search.search(
            points, bits, memory.points, notes, self.signatures, self.axes, memory.seen
        )

    def shares(self, near: Records) -> Floats:
        return votes.shares(near, self.weights, self.metric, len(self.records))

    def best(self, near: Records, label: int) -> int | None:
        """The slot of the view that voted most for the label."""
        own = votes.cast(near, self.weights, self.metric, True)[:-1] * (near["label"] == label)
        return int(near["slot"][own.argmax()]) if own.any() else None

    def learn(self, near: Records, label: int, importance: float) -> float:
        notes = self.memory.notes
        return votes.learn(near, notes, self.weights, self.metric, self.records, label, importance)

    def store(
        self, points: Floats, bits: Bits, label: int, importance: float, near: Records | None
    ) -> None:
        memory = self.memory
        points, slot = memory.fit(points, _MAX_COORDINATES), memory.seen
        if slot >= memory.capacity:
            slot = -1 if near is None else _repeated(near, self.weights, self.metric, label)
            slot = (
                slot
                if slot >= 0
                else _spare(memory.notes[: memory.held], len(self.records), memory.seen)
            )
        memory.put(slot, points, label, importance)
        if slot >= len(self.weights):
            more = len(memory.notes) - len(self.weights)
            self.weights = np.pad(self.weights, (0, more))
            self.signatures = np.pad(self.signatures, ((0, more), (0, 0)))
        self.weights[slot] = 1.0
        search.sign(bits, self.signatures[slot])

    def encode(self, pool: Encoder) -> Bits:
        """Sign every view anew, and return their bits by slot."""
        bits = pool.encode_bags(*self.memory.bags(np.arange(self.memory.held)))
        _sign_all(bits, self.signatures)
        return bits

    def rescale(self, slots: Ints, origin: Floats, width: Floats) -> None:
        """Measure lengths in standard deviations of these views' points."""
        unit = width * deviations(self.memory.bags(slots)[0], origin, width)
        if unit.max() <= _ISOTROPIC * unit.min():
            unit[:] = (unit.max() + unit.min()) / 2
        unit *= np.sqrt(max(len(unit) / 2, 1))  # so that gaps do not grow with the dimension
        self.axes, self.memory.unit = np.array([origin + width / 2, unit]), unit

    def faults(self, points: Floats, slot: int) -> tuple[list[Region], Floats]:
        """The empty ones of the balls round a view's points, and the points outside them all."""
        view = self.memory.bag(slot)
        radii = np.tile(_TOLERANCE * self.memory.unit, (len(view), 1))
        inside = shapes.contains("ellipsoid", view, radii, points)
        empty = np.flatnonzero(~np.any(inside, axis=0))
        return [Region("ellipsoid", view[i], radii[i]) for i in empty], points[~inside.any(axis=1)]

    def add_label(self) -> None:
        self.records = np.append(self.records, np.zeros(1, votes.RECORD))

    def remove_label(self, label: int) -> None:
        """Its views now show no landmark, but faintly, as the place may get a new name."""
        labels = self.memory.notes["label"]
        self.weights[labels == label] = votes.FLOOR
        labels[labels == label] = 0
        labels[labels > label] -= 1
        self.records = np.delete(self.records, label)
        self.records["run"] = 0

    def merge_label(self, old: int, new: int) -> None:
        """Hand one label's views to another. The first is then removed."""
        labels = self.memory.notes["label"]
        labels[labels == old] = new

    @property
    def nbytes(self) -> int:
        """Beside the memory's."""
        return min(2 * self.memory.held, self.memory.capacity) * 8 * (search.SIGNATURE + 2)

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
        self.signatures = np.zeros((held, search.SIGNATURE + 1), np.uint64)


@kernel
def _sign_all(bits: Bits, signatures: np.ndarray) -> None:
    for slot in range(len(bits)):
        search.sign(bits[slot], signatures[slot])


@kernel
def _repeated(near: Records, weights: Floats, metric: Floats, label: int) -> int:
    """The slot of the view that a new one would only repeat, or -1."""
    best = votes.cast(near, weights, metric, True).argmax()
    return int(near[best]["slot"]) if best < len(near) and near[best]["label"] == label else -1


@kernel
def _spare(notes: Records, labels: int, seen: int) -> int:
    """Among some slots, taken in turn, the oldest view of the commonest label."""
    counts, oldest = np.zeros(labels, np.int64), np.zeros(labels, np.int64)
    slot = seen * _SPARE_AMONG % len(notes)
    for _ in range(min(_SPARE_AMONG, len(notes))):
        label = notes[slot]["label"]
        if counts[label] == 0 or notes[slot]["stamp"] < notes[oldest[label]]["stamp"]:
            oldest[label] = slot
        counts[label] += 1
        slot = slot + 1 if slot + 1 < len(notes) else 0
    return int(oldest[counts.argmax()])
