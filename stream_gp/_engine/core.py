"""One partition's sites, as a deterministic function of its records."""

import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from stream_gp._base.events import (
    DEFAULT_KEY,
    Accept,
    Bag,
    BagLabel,
    Dismiss,
    DismissRobot,
    Event,
    Forget,
    InitialPose,
    Interval,
    Odometry,
    Place,
    Reason,
    RefusedError,
    Rename,
)
from stream_gp._base.settings import FREE_SETTINGS, ModelSettings, SettingsError, flag
from stream_gp._engine import (
    checks,
    editing,
    intervals,
    labelling,
    model_files,
    predicting,
    tracking,
)
from stream_gp._engine.answers import Notice, Prediction, Refusal
from stream_gp._engine.build import new_learner
from stream_gp._engine.context import Activity, Context, MemoryLimits
from stream_gp._engine.meter import Meter
from stream_gp._engine.model import Model
from stream_gp._engine.site import Site
from stream_gp._engine.snapshots import Snapshots, stored_settings
from stream_gp._io.json.messages import decode
from stream_gp._storage.model_files import ModelFile

# Each takes the site, the event and the record's time.
_HANDLERS: dict[type, Callable[[Site, Any, float | None], Prediction | None]] = {
    Bag: predicting.predict,
    Odometry: predicting.add_odometry,
    BagLabel: labelling.label_bag,
    Interval: intervals.label_interval,
    Rename: editing.rename,
    Forget: editing.forget,
    Place: editing.place,
    InitialPose: editing.initial_pose,
    Accept: editing.close_change,
    Dismiss: editing.close_change,
    DismissRobot: editing.dismiss_robot,
}
_SMALL = {Bag, BagLabel, Odometry}  # the others may grow a site by any amount


class Pipeline:
    """Predicts bags and learns from labels, with one site for each record key.

    One thread drives it. Others may look at its sites while they hold `lock`.
    """

    def __init__(self, settings: ModelSettings) -> None:
        new_learner(settings)  # settings that make no classifier fail now, not at a record
        self.models: dict[bytes, Site] = {}
        self.lock = threading.Lock()
        self.context = Context(settings)
        self._meter = Meter(self.models, self.context)
        self._snapshots = Snapshots(self.models, self.context)

    # Records

    @property
    def listener(self) -> Callable[[Notice], None] | None:
        """Is given each event, and each label that is dropped, at the moment that it happens."""
        return self.context.listener

    @listener.setter
    def listener(self, listener: Callable[[Notice], None] | None) -> None:
        self.context.listener = listener

    def process(
        self, key: bytes | None, value: bytes | None, time: float | None = None
    ) -> Prediction | Refusal | None:
        """Decode a record's value, and apply it."""
        try:
            event = decode(value, self.context.settings)
        except RefusedError as error:
            return self.refuse(error.reason, error.detail, key)
        return self.apply(key, event, time)

    def apply(
        self, key: bytes | None, event: Event, time: float | None = None
    ) -> Prediction | Refusal | None:
        """A bag gives a prediction, a bad event a refusal, and any other nothing.

        Whatever else it causes goes to the `listener`.
        `time` is the record's, in seconds since 1970. It stands for a bag's own if that has none.
        Raises PausedError only if `context.should_pause` asks for that.
        """
        key = key or DEFAULT_KEY
        try:
            with self.lock:
                if (site := self.models.get(key)) is None:
                    return self._open_site(key, event, time)
                # Even a refused bag may count toward the site's dimension.
                self._snapshots.unsaved.add(key)
                self.context.activity.touched.add(key)
                kind = type(event)
                dimension = site.vote.dimension or (2 if site.model.tracker else 0)
                self._meter.count(key, dimension if kind in _SMALL else 0)
                prediction = _HANDLERS[kind](site, event, time)
                if (tracker := site.model.tracker) and tracker.change_count != site.changes_known:
                    tracking.report_changes(site, tracker)
                return prediction
        except RefusedError as error:
            return self.refuse(error.reason, error.detail, key)

    def _open_site(self, key: bytes, event: Event, time: float | None) -> Prediction | None:
        """A key whose first event is refused gets no site."""
        self._check_new_key(key)
        site = Site(key, Model.untrained(self.settings), self.context)
        prediction = _HANDLERS[type(event)](site, event, time)
        self.models[key] = site
        self._touch(key)
        return prediction

    def refuse(self, reason: Reason, detail: str, key: bytes | None = None) -> Refusal:
        return self.context.refuse(key or DEFAULT_KEY, reason, detail)

    def drain(self) -> Activity:
        activity, self.context.activity = self.context.activity, Activity.none()
        return activity

    def _check_new_key(self, key: bytes) -> None:
        checks.check_key(key)
        if len(self.models) >= self.settings.max_models:
            raise RefusedError("too_many_models", f"--max-models is {self.settings.max_models}")
        if not self.limits.new_keys:
            detail = "the worker has no memory for another key: see --max-memory-mb"
            raise RefusedError("over_budget", detail)

    def _touch(self, key: bytes) -> None:
        self._snapshots.unsaved.add(key)
        self._meter.mark(key)
        self.context.activity.touched.add(key)

    # Settings

    @property
    def settings(self) -> ModelSettings:
        return self.context.settings

    def adopt(self, settings: ModelSettings) -> bool:
        """Switch to new settings, if they keep what was learned valid. True if any differ."""
        old, new = msgspec.structs.asdict(self.settings), msgspec.structs.asdict(settings)
        changed = [name for name in old if old[name] != new[name]]
        if self.models and (fixed := [name for name in changed if name not in FREE_SETTINGS]):
            listed = ", ".join(f"{flag(name)}: {old[name]} -> {new[name]}" for name in fixed)
            raise SettingsError(f"the stored models were learned with other settings ({listed})")
        self.context.settings = settings
        for site in self.models.values():
            site.model.set_threshold(settings.threshold)
        return bool(changed)

    # Memory

    @property
    def nbytes(self) -> int:
        """About the most memory that the sites hold. It may lag by a few small records."""
        return self._meter.read()

    @property
    def limits(self) -> MemoryLimits:
        return self.context.limits

    @limits.setter
    def limits(self, limits: MemoryLimits) -> None:
        self.context.limits, most = limits, limits.waiting_bytes
        with self.lock:
            for key, site in self.models.items():
                if most is not None and site.join.nbytes > most:
                    site.join.shed(most, site.window_size)
                    self._touch(key)

    # Whole models

    def labels(self, key: bytes | None) -> int:
        """How many labels the key's model has had, counting a seeded model's own."""
        site = self.models.get(key or DEFAULT_KEY)
        return max(site.counts.get("labels", 0), site.learner.bags_learned) if site else 0

    def export(self, key: bytes | None) -> bytes | None:
        """The key's model, as a file that `stream_gp.load` opens."""
        site = self.models.get(key or DEFAULT_KEY)
        return model_files.export(site).dumps() if site else None

    def seed(self, key: bytes | None, data: bytes | ModelFile) -> Refusal | None:
        """Start a key afresh from a saved model, with no robots."""
        key = key or DEFAULT_KEY
        try:
            if key not in self.models:
                self._check_new_key(key)
            elif not self.limits.new_keys:
                raise RefusedError("over_budget", "the worker has no memory for a seeded model")
            site = model_files.seeded_site(key, data, self.context)
        except RefusedError as error:
            return self.refuse(error.reason, error.detail, key)
        self.reset(key)
        with self.lock:
            self.models[key] = site
        self._touch(key)
        return None

    def reset(self, key: bytes | None) -> None:
        """Drop a key's model, its totals and its recent bags."""
        key = key or DEFAULT_KEY
        with self.lock:
            if site := self.models.pop(key, None):
                site.close()
        self._touch(key)
        self.context.activity.touched.discard(key)
        self.context.activity.removed.add(key)

    def restate(self) -> None:
        """Have each robot's next scan give its events anew, as none so far was published."""
        for key, site in self.models.items():
            for robot in site.robots.named.values():
                robot.at, robot.state, robot.fault, robot.mislocalised = False, None, None, False
            self._touch(key)

    # Stored state

    @property
    def unsaved_bytes(self) -> int:
        """About the size of the next snapshot, before compression."""
        return self._snapshots.unsaved_bytes

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        """The parts that have changed since the last call, made one by one. None deletes a part.

        Take them all before the next record.
        """
        return self._snapshots.changed_parts()

    def snapshot(self) -> dict[str, bytes | None]:
        return dict(self.changed_parts())

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> "Pipeline":
        """Rebuild a pipeline under its stored settings, so that a replay repeats the past.

        It reads each part once, key by key. Raises NewerError or DamagedError.
        """
        pipeline = cls(stored_settings(parts))
        pipeline._snapshots.restore(parts)
        for key in pipeline.models:
            pipeline._meter.mark(key)
        return pipeline
