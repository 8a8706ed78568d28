"""LandmarkClassifier on real drives whose labels are interleaved, or all positive.

python -m benchmarks.feeds DATA_FOLDER
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import tasks
from benchmarks.places import LOGS, replay, score
from benchmarks.report import show
from stream_gp import LandmarkClassifier

SOURCES = (1, 2, 3, 8)


def interleaved(task, sources):
    """The drive cut into equal parts, which take turns. Each label is as late as before."""
    order = np.arange(len(task.bags) // sources * sources).reshape(sources, -1).T.ravel()
    bags, labels = ([items[i] for i in order] for items in task[:2])
    return tasks.Task(bags, labels, task.delay * sources)


def f1_of(task):
    return score(task.labels, replay(LandmarkClassifier(), *task))[0]


class PositivesOnly(LandmarkClassifier):
    def learn_one(self, x, y):
        if y is not False:
            super().learn_one(x, y)


def with_positives_only(task):
    """F1, and the share of the scans at no landmark that are given a name."""
    said = replay(PositivesOnly(), *task)
    named = [guess is not False for guess, y in zip(said, task.labels, strict=True) if y is False]
    return score(task.labels, said)[0], np.mean(named)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the files in docs/files.md")
    folder, rows = parser.parse_args().data, {}
    for log in LOGS:
        driven = tasks.lasers(folder, log)[f"{log}, driven"]
        rows[log] = [f"{f1_of(interleaved(driven, sources)):.2f}" for sources in SOURCES]
        f1, named = with_positives_only(driven)
        rows[log] += [f"{f1:.2f}", f"{named:.0%}"]
    columns = [f"{sources} source{'s' * (sources > 1)}" for sources in SOURCES]
    show([*columns, "Positives only", "Scans of no landmark named"], rows)


if __name__ == "__main__":
    main()
