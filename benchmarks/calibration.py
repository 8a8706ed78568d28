"""Whether the likeliest label is right as often as its probability says.

python -m benchmarks.calibration [DATA_FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import tasks
from benchmarks.places import LOGS, WARM_UP
from benchmarks.report import show
from stream_gp import LandmarkClassifier, PatternClassifier


def forecasts(model, task):
    """For each bag, the likeliest label's probability, and whether that label was right."""
    for number, (bag, label) in enumerate(zip(task.bags, task.labels, strict=True)):
        if number >= WARM_UP:
            chances = model.predict_proba_one(bag)
            said = max(chances, key=chances.get)
            yield chances[said], said == label
        model.learn_one(bag, label)


def figures(kind, some_tasks):
    sure, right = np.array([pair for task in some_tasks for pair in forecasts(kind(), task)]).T
    excess, _ = np.histogram(sure, bins=10, range=(0, 1), weights=sure - right)
    skill = 1 - np.square(sure - right).mean() / right.var()
    return f"{abs(excess).sum() / len(sure):.3f}", f"{skill:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the files in docs/files.md")
    folder, rows = parser.parse_args().data, {}
    for name in ("Boxes", "All components move", "Ellipses, 5% noise"):
        streams = [tasks.patterns(seed, **tasks.PATTERNS[name]) for seed in tasks.SEEDS]
        rows[name] = figures(PatternClassifier, streams)
    for log in LOGS if folder else ():
        name = f"{log}, shuffled"
        rows[name] = figures(LandmarkClassifier, [tasks.lasers(folder, log)[name]])
    show(["Calibration error", "Brier skill"], rows)


if __name__ == "__main__":
    main()
