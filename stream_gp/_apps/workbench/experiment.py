"""The ways of scoring a model: test-then-train, in order or not, and cross-validation."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from stream_gp._apps.workbench.outcome import Outcome
from stream_gp._apps.workbench.replay import Observer, Replay
from stream_gp._apps.workbench.sample import Sample, folds, in_order, passes
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline
from stream_gp._engine.notes import Notes
from stream_gp._io.files.records import Item, delayed


@dataclass(frozen=True)
class Experiment:
    """The fields are the options of `evaluate`. No bag is scored by a model that has learned it."""

    settings: ModelSettings
    start: bytes | None = None  # a model file
    learning: bool = True
    delay: int = 0
    shuffle: int | None = None
    passes: int = 1
    folds: int | None = None
    wants_model: bool = False  # after cross-validation, one that has learned all the bags
    is_drive: bool = False  # the bags must stay in order, however their labels fall
    notes: Notes = field(default_factory=Notes)

    def __post_init__(self) -> None:
        if not self.learning and self.start is None:
            raise ValueError("--no-learning needs a model to score: give --load")
        if not self.learning and (self.folds or self.passes > 1):
            raise ValueError("--folds and --passes are ways to learn: leave out --no-learning")
        if self.folds and self.delay:
            raise ValueError("--delay does not apply to --folds, which learns no held-out label")
        if self._is_unordered and self.settings.merges:
            raise ValueError("--merge-scans needs the scans in order, once each")

    @property
    def _is_unordered(self) -> bool:
        return self.shuffle is not None or self.passes > 1 or self.folds is not None

    def run(
        self,
        items: Iterable[Item],
        publish: Callable[[bytes], object],
        publish_event: Callable[[bytes], object] | None = None,
    ) -> tuple[Outcome, Pipeline]:
        """The scores, and the pipeline that holds the final models."""
        outcome = Outcome(self.settings, self.learning and not self.folds, self.is_drive)
        observer, replay = Observer(outcome.tally, publish, publish_event), self._replay()
        if not self._is_unordered:
            replay.run(delayed(items, self.delay), observer)
            outcome.add(replay.pipeline)
        elif self.folds:
            self._cross_validate(Sample.of(items, self.settings), replay, observer, outcome)
        else:
            self._make_passes(Sample.of(items, self.settings), replay, observer, outcome)
        return outcome, replay.pipeline

    def _replay(self) -> Replay:
        return Replay(self.settings, lambda key: self.start, self.learning, self.notes)

    def _make_passes(
        self, sample: Sample, replay: Replay, observer: Observer, outcome: Outcome
    ) -> None:
        random = None if self.shuffle is None else np.random.default_rng(self.shuffle)
        for key, bags in sample.bags.items():
            replay.run(delayed(in_order(bags, random), self.delay), observer, key)
        replay.run(sample.faulty, observer)
        outcome.add(replay.pipeline)
        for key, bags in sample.bags.items():
            replay.run(passes(bags, self.passes - 1, random), key=key)

    def _cross_validate(
        self, sample: Sample, final: Replay, observer: Observer, outcome: Outcome
    ) -> None:
        assert self.folds
        random = np.random.default_rng(self.shuffle or 0)
        mixer = random.spawn(1)[0]  # or a sorted file would favour repeating the last label
        for key, bags in sample.bags.items():
            for training, held_out in folds(bags, self.folds, random):
                teacher = self._replay()
                teacher.run(passes(training, self.passes, random), key=key)
                judge = Replay(
                    self.settings, teacher.pipeline.export, learning=False, notes=self.notes
                )
                judge.run(in_order(held_out, mixer), observer, key)
                outcome.add(judge.pipeline, with_alarms=False)
        final.run(sample.faulty, observer)
        outcome.add(final.pipeline, with_alarms=False)
        for key, bags in sample.bags.items() if self.wants_model else ():
            final.run(passes(bags, self.passes, random), key=key)
