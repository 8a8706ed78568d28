"""Landmark tasks on real laser logs, and how they are replayed and scored."""

import numpy as np

from stream_gp._io.files.carmen import MAX_RANGE, read_scans
from stream_gp._io.files.discs import Discs
from stream_gp._io.files.source import Source

# Freiburg's scans are twice as dense as Intel's, so every second one is used.
LOGS = {"Intel": ("intel-lab.log", 1), "Freiburg": ("freiburg-079-corrected.log.gz", 2)}
DELAY = 25  # in driving order, an instant label rewards a model for repeating the last one
WARM_UP = 100


def read_log(folder, name, count=6, radius=2.0):
    """A log's scans, and their labels: one of its most revisited places, or False."""
    file, stride = LOGS[name]
    scans = list(read_scans(Source(folder / file), MAX_RANGE))[::stride]
    landmarks = most_revisited(np.array([scan.pose[:2] for scan in scans]), count, radius)
    return scans, [Discs(landmarks).label(*scan.pose[:2]) for scan in scans]


def most_revisited(route, count, radius):
    """Discs that do not overlap. A visit ends once the robot is two radii away."""
    visits, stays = np.zeros((2, len(route)), int)
    visiting = np.zeros(len(route), bool)
    for position in route:
        distances = np.hypot(*(route - position).T)
        inside = distances < radius
        visits += inside & ~visiting
        stays += inside
        visiting = inside | (visiting & (distances <= 2 * radius))
    centres = []
    for centre in route[np.lexsort((-stays, -visits))]:
        if all(np.hypot(*(centre - other)) > 2 * radius for other in centres):
            centres.append(centre)
    return {f"L{i}": (*centre, radius) for i, centre in enumerate(centres[:count])}


def replay(model, bags, labels, delay=0):
    """Each bag's prediction, with its label learned `delay` bags afterwards."""
    predictions = []
    for t, bag in enumerate(bags):
        predictions.append(model.predict_one(bag))
        if t >= delay:
            model.learn_one(bags[t - delay], labels[t - delay])
    return predictions


def last_label(labels, delay):
    """The predictions of a baseline that repeats the newest label it has had."""
    return [False] * (delay + 1) + labels[: -delay - 1]


def score(labels, predictions):
    """F1 over all the landmarks, and the number of mistakes, after the warm-up."""
    pairs = list(zip(labels, predictions, strict=True))[WARM_UP:]
    right = sum(label == prediction for label, prediction in pairs if label)
    named = sum(bool(label) + bool(prediction) for label, prediction in pairs)
    return 2 * right / named, sum(label != prediction for label, prediction in pairs)
