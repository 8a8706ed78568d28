"""One key's classifier, with the bookkeeping that joins its bags to their labels."""

from collections import defaultdict

import numpy as np

from stream_gp import LandmarkClassifier
from stream_gp._classifiers.base import BagClassifier
from stream_gp._events import Bag, BagLabel, Event, Forget, GivenLabel, Scan
from stream_gp._pipeline import readings
from stream_gp._pipeline.build import new_classifier
from stream_gp._pipeline.counts import Counts, kind_of_mistake
from stream_gp._pipeline.drift.watch import Watch
from stream_gp._pipeline.ledger import Ledger, Waiting
from stream_gp._pipeline.merging import Merger
from stream_gp._pipeline.messages import MAX_TEXT, Label, Points, Prediction, RefusedError, answer
from stream_gp._pipeline.shape import Shape
from stream_gp._settings import ModelSettings


class Model:
    """A record is checked before it is used, so a refused one teaches nothing."""

    def __init__(self, settings: ModelSettings, classifier: BagClassifier | None = None) -> None:
        self.settings = settings
        self.classifier = classifier or new_classifier(settings)
        self.learned = True  # whether the classifier has changed since the last snapshot
        self.shape = Shape()
        self.ledger = Ledger()
        self.merger = Merger(settings.merge_scans, settings.merge_cell)
        self.counts: Counts = defaultdict(int)
        self.watch = Watch()
        self.last_label: Label = False
        self.newest: Points | None = None

    def apply(self, event: Event) -> Prediction | None:
        if isinstance(event, Forget):
            self._forget(self._named(event.landmark))
        elif not isinstance(event, Bag | BagLabel):
            raise RefusedError("invalid_message", "it is not a bag, a label or `forget`")
        elif len(str(event.id)) > MAX_TEXT:
            raise RefusedError("invalid_message", f"the id is over {MAX_TEXT} characters")
        elif isinstance(event, Bag):
            return self._predict(event.id, readings.to_points(event.reading, self.settings), event)
        else:
            self._label(str(event.id), self._named(event.label))
        return None

    def _named(self, label: GivenLabel) -> Label:
        if not isinstance(label, str | bool) or len(str(label)) > MAX_TEXT:
            raise RefusedError("invalid_label", "a label is a short name, true or false")
        return label

    def _predict(self, given_id: str | int, points: Points, message: Bag) -> Prediction:
        """Predict a bag. Then learn from its label, if that came with it or ahead of it."""
        ledger, bag_id = self.ledger, str(given_id)
        label = None if message.label is None else self._named(message.label)
        if bag_id in ledger.ids:
            raise RefusedError("duplicate_id", f"a recent bag already has the id {bag_id!r}")
        if label is not None:
            self._check(label)
        if self.settings.merge_scans > 1:
            points = self._merged(points, message)
        if len(points) and self.shape.admit(points.shape[1]):
            self._start_again()
        if label is None and bag_id in ledger.early:
            label = self._claim_early(bag_id)

        self.newest = points = self._shaped(points)
        prediction, probability, incoherent, _ = verdict = self.classifier._judge(points)
        counts = self.counts
        counts["no_match" if prediction is False else "match"] += 1
        if incoherent:
            counts["coherency_violations"] += 1
        self.watch.saw(points, verdict, counts)
        bag = Waiting(ledger.next, points, prediction, self.last_label)
        ledger.add(bag_id, bag if label is None else None)
        if label is not None:
            self._learn(bag, label)
        self._expire()
        return answer(given_id, prediction, probability, incoherent)

    def _label(self, bag_id: str, label: Label) -> None:
        """Learn from a label that came on its own, or hold it if its bag has yet to come."""
        ledger = self.ledger
        self._check(label)
        if bag_id in ledger.waiting:
            self._learn(ledger.take(bag_id), label)
        elif bag_id in ledger.ids or bag_id in ledger.early:
            raise RefusedError("duplicate_label", f"the bag {bag_id!r} already has a label")
        else:
            ledger.early[bag_id] = (label, ledger.next)
            self.counts["early_labels"] += 1
            self._expire()

    def _forget(self, landmark: Label) -> None:
        classifier = self.classifier
        if not isinstance(classifier, LandmarkClassifier) or landmark not in classifier.landmarks:
            raise RefusedError("unknown_landmark", f"the model has no landmark {landmark!r}")
        classifier.forget(landmark)
        self.learned = True

    def _check(self, label: Label) -> None:
        if label is False or label == self.last_label:
            return
        if isinstance(self.classifier, LandmarkClassifier):
            landmarks, limit = self.classifier.landmarks, self.settings.max_landmarks
            if len(landmarks) >= limit and label not in landmarks:
                raise RefusedError("too_many_landmarks", f"--max-landmarks is {limit}")
        elif label is not True:
            raise RefusedError("invalid_label", "this classifier takes only true or false")

    def _claim_early(self, bag_id: str) -> Label | None:
        label, _ = self.ledger.early.pop(bag_id)
        try:
            self._check(label)  # the model may have filled up meanwhile
        except RefusedError:
            self.counts["expired_labels"] += 1
            return None
        return label

    def _merged(self, points: Points, message: Bag) -> Points:
        if (frame := message.odometry) is None:
            raise RefusedError("invalid_message", "--merge-scans needs `odometry` with each bag")
        if isinstance(message.reading, Scan):
            frame = frame[0], frame[1], frame[2] - (message.reading.heading or 0)
        try:
            return self.merger.merge(points, frame)
        except ValueError as error:
            raise RefusedError("invalid_points", str(error)) from None

    def _shaped(self, points: Points) -> Points:
        return points if len(points) else np.empty((0, self.shape.dimension or 1))

    def _learn(self, bag: Waiting, label: Label) -> None:
        counts = self.counts
        counts["labels"] += 1
        counts["label_delay_bags"] += self.ledger.next - 1 - bag.number
        if label is not False:
            counts["landmark_labels"] += 1
        if bag.prediction != label:
            counts[kind_of_mistake(bag.prediction, label)] += 1
        if bag.last_label != label:
            counts["last_label_mistakes"] += 1
        self.watch.scored(bag.points, (bag.prediction, label, bag.last_label != label), counts)
        self.last_label = label
        if self.shape.dimension:  # empty bags alone do not show it
            self.classifier._learn(self._shaped(bag.points), label)
            self.learned = True

    def _expire(self) -> None:
        ledger, settings = self.ledger, self.settings
        if expired := ledger.expire_bags(settings.window, settings.max_waiting_mb << 20):
            self.counts["expired_bags"] += expired
        if ledger.early:
            self.counts["expired_labels"] += ledger.expire_labels()

    def _start_again(self) -> None:
        """Discard what came from bags of the old dimension."""
        self.counts["reshapes"] += 1
        self.counts["expired_bags"] += self.ledger.expire_bags(0, 0)
        self.classifier, self.learned = new_classifier(self.settings), True
        self.watch.forget_inputs()
