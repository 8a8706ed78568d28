"""One partition's models, as a deterministic function of its records."""

import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np

from stream_gp import LandmarkClassifier, _archive, _storage
from stream_gp._archive import FormatError
from stream_gp._classifiers.base import BagClassifier
from stream_gp._codecs.messages import decode
from stream_gp._events import DEFAULT_KEY, Event
from stream_gp._pipeline import messages, snapshots
from stream_gp._pipeline.build import new_classifier
from stream_gp._pipeline.messages import Prediction, Reason, Refusal, RefusedError
from stream_gp._pipeline.model import Model
from stream_gp._pipeline.shape import SETTLED, Shape
from stream_gp._pipeline.snapshots import key_of as key_of
from stream_gp._settings import FREE_SETTINGS, ModelSettings, SettingsError, flag

_MAX_DETAIL = 300


class Activity(NamedTuple):
    """What has happened since the monitor last asked."""

    touched: set[bytes]
    removed: set[bytes]
    refused: Counter[Reason]


class Pipeline:
    """Predicts bags and learns from labels, with one model for each record key.

    One thread drives it. Others may look at its models while they hold `lock`.
    """

    def __init__(self, settings: ModelSettings) -> None:
        new_classifier(settings)  # settings that make no classifier fail now, not at a record
        self.settings = settings
        self.models: dict[bytes, Model] = {}
        self.lock = threading.Lock()
        self._activity = Activity(set(), set(), Counter())
        self._unsaved: set[bytes] = set()
        self._stored: defaultdict[bytes, set[str]] = defaultdict(set)
        self._stored_settings: ModelSettings | None = None
        self._stale: set[str] = set()  # stored parts of models that were reset

    def process(
        self, key: bytes | None, value: bytes | None, time: float | None = None
    ) -> Prediction | Refusal | None:
        """A bag gives a prediction, and a bad record a refusal. A label gives nothing."""
        try:
            event = decode(value, self.settings)
        except RefusedError as error:
            return self.refuse(error.reason, error.detail)
        return self.apply(key, event, time)

    def apply(
        self, key: bytes | None, event: Event, time: float | None = None
    ) -> Prediction | Refusal | None:
        try:
            with self.lock:
                return self._apply(key or DEFAULT_KEY, event)
        except RefusedError as error:
            return self.refuse(error.reason, error.detail)

    def refuse(self, reason: Reason, detail: str) -> Refusal:
        self._activity.refused[reason] += 1
        return Refusal(reason, detail[:_MAX_DETAIL])

    def _apply(self, key: bytes, event: Event) -> Prediction | None:
        if model := self.models.get(key):
            self._unsaved.add(key)  # even a refused bag may count toward the model's dimension
        else:
            model = self._new_model(key)
        prediction = model.apply(event)
        self.models[key] = model
        self._unsaved.add(key)
        self._activity.touched.add(key)
        return prediction

    def _new_model(self, key: bytes) -> Model:
        if len(key) > messages.MAX_KEY_BYTES:
            raise RefusedError("invalid_key", f"the key is over {messages.MAX_KEY_BYTES} bytes")
        if key.decode(errors="replace").encode() != key:
            raise RefusedError("invalid_key", "the key is not UTF-8")
        if len(self.models) >= self.settings.max_models:
            raise RefusedError("too_many_models", f"--max-models is {self.settings.max_models}")
        return Model(self.settings)

    def drain(self) -> Activity:
        activity, self._activity = self._activity, Activity(set(), set(), Counter())
        return activity

    def export(self, key: bytes | None) -> bytes | None:
        """The key's classifier, as `stream_gp.save` writes it."""
        model = self.models.get(key or DEFAULT_KEY)
        return _storage.dumps(model.classifier) if model else None

    def seed(self, key: bytes | None, data: bytes) -> Refusal | None:
        """Start a key afresh from a saved classifier."""
        key = key or DEFAULT_KEY
        try:
            model = Model(self.settings) if key in self.models else self._new_model(key)
            model.classifier = _servable(data, self.settings)
        except RefusedError as error:
            return self.refuse(error.reason, error.detail)
        if dimension := model.classifier._dimension:
            model.shape = Shape(dimension, SETTLED)
        self.reset(key)
        with self.lock:
            self.models[key] = model
        self._unsaved.add(key)
        self._activity.touched.add(key)
        return None

    def reset(self, key: bytes | None) -> None:
        """Drop a key's model, its totals and its recent bags."""
        key = key or DEFAULT_KEY
        with self.lock:
            self.models.pop(key, None)
        self._unsaved.discard(key)
        self._activity.touched.discard(key)
        self._activity.removed.add(key)
        self._stale |= {snapshots.name_of(key, part) for part in self._stored.pop(key, ())}

    def snapshot(self) -> dict[str, bytes | None]:
        """The parts that have changed since the last snapshot. None marks one that has gone."""
        parts: dict[str, bytes | None] = dict.fromkeys(sorted(self._stale))
        if self.settings != self._stored_settings:
            parts[snapshots.SETTINGS] = _archive.pack(self.settings)
        for key in sorted(self._unsaved):
            for part, data in snapshots.changed_parts(self.models[key]).items():
                parts[snapshots.name_of(key, part)] = data
                (self._stored[key].add if data else self._stored[key].discard)(part)
        self._unsaved, self._stale, self._stored_settings = set(), set(), self.settings
        return parts

    @classmethod
    def restore(cls, parts: Mapping[str, bytes]) -> "Pipeline":
        """Rebuild a pipeline under its stored settings, so that a replay repeats the past."""
        if snapshots.SETTINGS not in parts:
            raise FormatError("the snapshot has no settings")
        pipeline = cls(snapshots.unpack(parts[snapshots.SETTINGS], ModelSettings))
        pipeline._stored_settings = pipeline.settings
        by_key: defaultdict[bytes, dict[str, bytes]] = defaultdict(dict)
        for name, data in parts.items():
            if key := key_of(name):
                by_key[key][name.rpartition("/")[2]] = data
        for key, own in by_key.items():
            try:
                pipeline.models[key] = snapshots.restore_model(pipeline.settings, own)
            except ValueError as error:
                name = key.decode(errors="replace")
                raise FormatError(f"the model {name!r} cannot be restored: {error}") from error
            pipeline._stored[key] = set(own)
        return pipeline

    def adopt(self, settings: ModelSettings) -> bool:
        """Switch to new settings, if they keep what was learned valid. True if any differ."""
        old, new = msgspec.structs.asdict(self.settings), msgspec.structs.asdict(settings)
        changed = [name for name in old if old[name] != new[name]]
        if self.models and (fixed := [name for name in changed if name not in FREE_SETTINGS]):
            listed = ", ".join(f"{flag(name)}: {old[name]} -> {new[name]}" for name in fixed)
            raise SettingsError(f"the stored models were learned with other settings ({listed})")
        self.settings = settings
        for model in self.models.values():
            model.settings, model.classifier.threshold = settings, settings.threshold
        return bool(changed)


def _servable(data: bytes, settings: ModelSettings) -> BagClassifier:
    try:
        classifier = _storage.loads(data)
    except FormatError as error:
        raise RefusedError("invalid_command", f"the model cannot be read: {error}") from None
    if isinstance(classifier, LandmarkClassifier):
        if classifier.background is not False:
            raise RefusedError("invalid_command", "a served model needs background=False")
        if not all(map(messages.is_landmark, classifier.landmarks)):
            raise RefusedError("invalid_command", "landmarks must be strings, as labels are")
    classifier.threshold = settings.threshold
    return classifier


def warm_up(settings: ModelSettings) -> None:
    """Compile or load the kernels, so that the first real records do not wait for them."""
    pipeline, random = Pipeline(settings), np.random.default_rng(0)
    for number in range(600):
        bag = {"id": number, "points": random.random((4, 2)).tolist(), "label": number % 2 == 0}
        pipeline.process(None, msgspec.json.encode(bag))
