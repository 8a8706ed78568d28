"""One model's recent past, and the alarms raised on it."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import msgspec

from stream_gp._bags.learner import Learner, Verdict
from stream_gp._base.events import Label, Points
from stream_gp._engine.counts import Counts, Symptom, mistakes
from stream_gp._engine.drift import blame
from stream_gp._engine.drift.alarm import BLOCK, Alarm, Tuning
from stream_gp._engine.drift.claims import Claims
from stream_gp._engine.drift.events import Events
from stream_gp._engine.drift.gaps import FAMILIAR, STRANGE, Evidence, Gap, Place
from stream_gp._engine.drift.novelty import Novelty
from stream_gp._engine.drift.patterns import Followed
from stream_gp._storage.schemas import DamagedError
from stream_gp._storage.schemas import drift as stored

Signal = Literal["error", "coherency", "recognition", "novelty"]

ROLLING = 500  # bags, or labels, behind each rolling figure
TUNINGS: dict[Signal, Tuning] = {
    "error": Tuning(warm_up=30, slack=0.5, deviations=1.0, bursts=6.0),
    "coherency": Tuning(warm_up=30, slack=1.5, deviations=1.0, bursts=2.5),
    "recognition": Tuning(warm_up=20, slack=1.0, deviations=1.0, bursts=6.0),
    "novelty": Tuning(warm_up=16, slack=1.0, deviations=12.0, bursts=0.0),
}

_LEAST_GAP = 4  # distinct unrecognised bags at one landmark that raise an alarm,
_RELEARNED = 20  # and recognised ones there after which it can raise another
_SETTLED = 1000  # labels before which a new name is just part of learning
_LANDMARKS = 1024  # whose answers are followed
_SAMPLE = 5  # novelty is measured on one bag in this many,
_LARGE = 32  # and on every bag of this many points, which costs little beside classifying it
_RECENT = 1000  # bags for which an alarm stays active
_MARKS = 20  # alarms that are kept,
_EVIDENCE = 4  # and those that keep their evidence
_CURVE = 256  # points of the curve of mistakes, at most
_STORED_BYTES, _HELD_BYTES = 24, 300  # that a bag adds to the rolling figures, until they are full
_PART = "drift"


class Mark(NamedTuple):
    """An alarm. It names a landmark if that one accounts for most of the change."""

    signal: Signal
    bag: int
    landmark: Label
    symptom: Symptom
    time: float | None = None  # of the newest bag, in seconds since 1970


class DriftMonitor(msgspec.Struct):
    """It moves by record counts alone and is stored whole, so a restart changes no alarm."""

    bags: int = 0
    labels: int = 0
    predictions: list[tuple[Label, bool]] = []  # and whether each broke coherency
    outcomes: list[tuple[Label, Label, bool]] = []  # prediction, label, last label wrong
    novelties: list[tuple[float, Label]] = []  # and the landmark that each bag looked like
    novelty: Novelty = msgspec.field(default_factory=Novelty)
    block: list[float] = []  # the novelties of the block that is not yet full
    errors: Events = msgspec.field(default_factory=Events)
    violations: Events = msgspec.field(default_factory=Events)
    strangers: Events = msgspec.field(default_factory=Events)
    alarms: dict[Signal, Alarm] = {}
    marks: list[Mark] = []
    curve: list[tuple[int, int, int]] = []  # bags, mistakes, and those of the last label
    stride: Annotated[int, msgspec.Meta(gt=0)] = BLOCK
    time: float | None = None  # of the newest bag
    gap: Gap | None = None  # until the recognition alarm has first been armed
    changed: dict[Label, int] = {}  # landmarks that have alarmed, with the bags left to relearn
    evidence: dict[int, Evidence] = {}  # of recognition alarms, by their bag
    claims: dict[Label, Claims] = {}  # by the landmark predicted
    patterns: dict[Label, Followed] = {}  # by the true label

    def saw(
        self,
        points: Points | None,
        verdict: Verdict,
        counts: Counts,
        time: float | None = None,
        learner: Learner | None = None,
    ) -> None:
        """Note a prediction. A tracked bag gives no points, as its site watches for change."""
        self.predictions.append((verdict.label, verdict.incoherent))
        self.bags, self.time = self.bags + 1, time
        if points is not None:
            self._inspect(points, verdict)
            self._recognise(points, verdict, counts, learner)
        if self.bags % BLOCK == 0:
            self._end_block(counts)

    def scored(
        self,
        points: Points | None,
        outcome: tuple[Label, Label, bool],
        counts: Counts,
        learner: Learner | None = None,
    ) -> None:
        self.outcomes.append(outcome)
        self.labels += 1
        if points is not None:
            self._check_answer(points, outcome[0], outcome[1], counts)
            if learner and outcome[1] is not False and len(points):
                self._check_pattern(points, outcome[1], counts, learner)
        if self.labels % BLOCK == 0:
            del self.outcomes[:-ROLLING]
            if self._rises("error", self.errors.take() / BLOCK) and not self._blamed("error"):
                self._raise("error", *blame.for_errors(self.outcomes), counts)

    def forget_inputs(self) -> None:
        self.novelty = Novelty()
        self.alarms.pop("novelty", None)

    def is_recent(self, mark: Mark) -> bool:
        return self.bags - mark.bag < _RECENT

    def curve_to_date(self, counts: Counts) -> list[tuple[int, int, int]]:
        return [(0, 0, 0), *self.curve, self._point(counts)]

    def rename(self, old: Label, new: Label) -> None:
        def named(label: Label) -> Label:
            return new if label == old else label

        self.predictions = [(named(said), contested) for said, contested in self.predictions]
        self.outcomes = [(named(said), named(true), stale) for said, true, stale in self.outcomes]
        self.novelties = [(novelty, named(like)) for novelty, like in self.novelties]
        self.novelty.names = list(map(named, self.novelty.names))
        self.changed = {named(name): left for name, left in self.changed.items()}
        self.claims.pop(old, None)
        self.patterns.pop(old, None)
        self.marks = [mark._replace(landmark=named(mark.landmark)) for mark in self.marks]

    @property
    def nbytes(self) -> int:
        """About the most memory that it holds."""
        return self.unsaved_bytes + 8192 + _HELD_BYTES * min(self.bags, 2 * ROLLING)

    @property
    def unsaved_bytes(self) -> int:
        """About the size of what `changed_parts` would give."""
        evidence = sum(points.nbytes for pair in self.evidence.values() for points in pair)
        entries = min(self.bags, 2 * ROLLING) + 4 * (len(self.claims) + len(self.patterns))
        return 1024 + _STORED_BYTES * entries + self.novelty.nbytes + evidence

    def changed_parts(self) -> dict[str, bytes | None]:
        return {_PART: stored.DRIFT.dump(msgspec.convert(self, stored.Drift, from_attributes=True))}

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> "DriftMonitor":
        """Raises NewerError or DamagedError."""
        if _PART not in parts:
            raise DamagedError("its record of drift is missing")
        state = stored.DRIFT.load(parts[_PART])
        with stored.DRIFT.checking():
            return msgspec.convert(state, cls, from_attributes=True)

    def _inspect(self, points: Points, verdict: Verdict) -> None:
        if verdict.incoherent:
            self.violations.add(points)
        sampled = self.bags % _SAMPLE == 0
        if (sampled or len(points) >= _LARGE) and len(points):
            self._measure_novelty(points, verdict.label, sampled)

    def _point(self, counts: Counts) -> tuple[int, int, int]:
        return self.bags, mistakes(counts), counts.get("last_label_mistakes", 0)

    def _recognise(
        self, points: Points, verdict: Verdict, counts: Counts, learner: Learner | None
    ) -> None:
        """Unrecognised bags mean something only after a spell without any: the warm-up."""
        if (strangeness := verdict.strangeness) is None:
            self.gap = None
        elif self.gap is None and self._is_armed("recognition"):
            self.gap = Gap()
        if strangeness is None or self.gap is None:
            if strangeness is None or strangeness > STRANGE:
                self.alarms.pop("recognition", None)
            return
        if strangeness <= FAMILIAR and self.changed.get(verdict.label):
            self.changed[verdict.label] -= 1
        if self.gap.add(points, strangeness, verdict):
            gap, self.gap = self.gap, Gap(self.gap.after)
            self._judge_gap(gap.distinct.count, gap.place(learner) if learner else None, counts)

    def _judge_gap(self, size: int, place: Place | None, counts: Counts) -> None:
        """A gap at a landmark raises its own alarm. Any other counts toward the general one."""
        if place is None or (size < _LEAST_GAP and place.landmark not in self.changed):
            self.strangers.count += size
            if not self._is_armed("recognition"):
                self.alarms.pop("recognition", None)
            return
        to_relearn = self.changed.get(place.landmark)
        # A place that has changed takes long to learn from every side, and leaves partial gaps.
        if to_relearn is None or (place.whole and size >= _LEAST_GAP):
            self.changed[place.landmark] = _RELEARNED
            if not to_relearn:
                self._raise("recognition", place.landmark, "unrecognised_bags", counts)
                kept = [*self.evidence.items(), (self.bags, place.evidence)]
                self.evidence = dict(kept[-_EVIDENCE:])

    def _check_answer(self, points: Points, said: Label, true: Label, counts: Counts) -> None:
        claims = self.claims.get(said)
        if said != true:
            renamed = self.errors.add(points) and claims and claims.wrong(true)
            if renamed and self.labels > _SETTLED and true not in self._blamed("error"):
                self._raise("error", true, "wrong_landmark", counts)
        elif claims:
            claims.right()
        elif isinstance(said, str) and len(self.claims) < _LANDMARKS:
            self.claims[said] = Claims()

    def _check_pattern(
        self, points: Points, label: Label, counts: Counts, learner: Learner
    ) -> None:
        if (followed := self.patterns.get(label)) is None:
            if len(self.patterns) < _LANDMARKS and (first := learner.pattern(label)):
                self.patterns[label] = Followed(first.number)
            return
        arrives = len(self.outcomes) < 2 or self.outcomes[-2][1] != label
        if not (successor := followed.add(learner, label, points, arrives, self.bags)):
            return
        symptom: Symptom = "returned_pattern" if successor.returned else "missed_match"
        for at, mark in enumerate(self.marks):  # the trend may have shown this change already
            since = mark.signal == "error" and mark.bag > followed.last_fit
            if since and mark.landmark in (False, label):
                self.marks[at] = mark._replace(symptom=symptom) if successor.returned else mark
                return
        self._raise("error", label, symptom, counts)

    def _blamed(self, signal: Signal) -> set[Label]:
        """The landmarks that a signal's active alarms name. A general alarm would add nothing."""
        active = (mark for mark in self.marks if mark.signal == signal and self.is_recent(mark))
        return {mark.landmark for mark in active} - {False}

    def _is_armed(self, signal: Signal) -> bool:
        return signal in self.alarms and bool(self.alarms[signal].history)

    def _measure_novelty(self, points: Points, prediction: Label, sampled: bool) -> None:
        if measured := self.novelty.measure(points, prediction, remember=sampled):
            novelty, nearest = measured
            self.block.append(novelty)
            if sampled:
                self.novelties.append((novelty, nearest if prediction is False else prediction))

    def _end_block(self, counts: Counts) -> None:
        del self.predictions[:-ROLLING], self.novelties[: -ROLLING // _SAMPLE]
        if self.bags % self.stride == 0:
            self.curve.append(self._point(counts))
        if len(self.curve) >= _CURVE:
            self.curve, self.stride = self.curve[1::2], self.stride * 2
        if self._rises("coherency", self.violations.take() / BLOCK):
            self._raise("coherency", False, "contested_bags", counts)
        strangers = self.strangers.take() / BLOCK
        if self._rises("recognition", strangers) and not self._blamed("recognition"):
            self._raise("recognition", False, "unrecognised_bags", counts)
        block, self.block = self.block, []
        if block and self._rises("novelty", math.fsum(block) / len(block)):
            self._raise("novelty", blame.for_novelty(self.novelties), "unfamiliar_bags", counts)
            self.forget_inputs()  # the scale may have changed too
        elif self.novelty.is_blind():
            self.forget_inputs()

    def _rises(self, signal: Signal, value: float) -> bool:
        if signal not in self.alarms:
            self.alarms[signal] = Alarm()
        return self.alarms[signal].update(value, TUNINGS[signal])

    def _raise(self, signal: Signal, landmark: Label, symptom: Symptom, counts: Counts) -> None:
        counts[f"{signal}_alarms"] += 1
        self.marks = [*self.marks, Mark(signal, self.bags, landmark, symptom, self.time)][-_MARKS:]
