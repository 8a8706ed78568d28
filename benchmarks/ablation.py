"""What each part of the learner earns, and how each shape does on each norm.

python -m benchmarks.ablation DATA_FOLDER
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import tasks
from benchmarks.places import replay, score
from benchmarks.report import seconds, show
from benchmarks.tasks import SEEDS
from stream_gp import LandmarkClassifier, PatternClassifier
from stream_gp._bags.classifiers.base import BagClassifier
from stream_gp._bags.winnow.votes import FIRST_METRIC
from stream_gp.regions import Regions


def mean_mistakes(build, some_tasks):
    counts = [score(task.labels, replay(build(task), *task))[1] for task in some_tasks]
    return f"{np.mean(counts):.0f}"


def without_floor(task):
    model = PatternClassifier()
    model._rule = model._rule._replace(floor=1e-30)
    return model


class Altered(PatternClassifier):
    """Alters the Winnow learner after every bag."""

    def __init__(self, *alterations):
        super().__init__()
        self.alterations = alterations

    def learn_one(self, x, y):
        super().learn_one(x, y)
        for alter in self.alterations:
            alter(self._bank)

    def test_then_train(self, bags, labels):
        return BagClassifier._test_then_train(self, bags, labels)


def empty_shelf(bank):
    bank.shelf_learners = bank.shelf_learners[:0]
    bank.shelf_weights = bank.shelf_weights[:0]


def never_start_anew(bank):
    bank.records["usual"], bank.records["run_chance"] = 1.0, 1.0
    empty_shelf(bank)


def mix_past_posteriors(share, bank):
    """Bousquet and Warmuth: no weight is less than a share of its own mean over the past."""
    count, total = vars(bank).get("past", (0, 0.0))
    bank.past = count, total = count + 1, total + bank.weights
    np.maximum(bank.weights, share / count * total, out=bank.weights)


def sensor_replaced(seed):
    task = tasks.patterns(seed)
    far = 100 * np.abs(task.bags[0]).max(axis=0)
    return task._replace(bags=task.bags[:2000] + [10 * bag + far for bag in task.bags[2000:]])


def pattern_table():
    names = ("Boxes", "All components move", "Ellipses, 5% noise", *tasks.RECURRING)
    shapes = tasks.PATTERNS | tasks.RECURRING
    streams = {name: [tasks.patterns(seed, **shapes[name]) for seed in SEEDS] for name in names}
    streams["Sensor replaced"] = list(map(sensor_replaced, SEEDS))
    variants = {
        "Default": lambda task: PatternClassifier(),
        "No shelf": lambda task: Altered(empty_shelf),
        "No shelf, and no fresh start": lambda task: Altered(never_start_anew),
        **{
            f"Past posteriors instead, share {share}": lambda task, share=share: Altered(
                never_start_anew, partial(mix_past_posteriors, share)
            )
            for share in (0.003, 0.03)
        },
        "No floor": without_floor,
        'No margin (`rule="shifting"`)': lambda task: PatternClassifier(rule="shifting"),
        "No pool refresh": lambda task: PatternClassifier(regions=Regions().draw(task.bags[:256])),
    }
    rows = {
        name: [mean_mistakes(build, s) for s in streams.values()]
        for name, build in variants.items()
    }
    show(streams, rows)


class Undone(LandmarkClassifier):
    """Takes one part out, by undoing after every bag what that part has learned."""

    def __init__(self, undo):
        super().__init__()
        self.undo = undo

    def learn_one(self, x, y):
        super().learn_one(x, y)
        self.undo(self)


def landmark_table(folder):
    real = tasks.real(folder)
    names = ("Intel, shuffled", "Intel, renamed", "Freiburg, driven", "Pen digits")
    shuffles = [tasks.lasers(folder, "Intel", seed) for seed in SEEDS]
    streams = {"Boxes": [tasks.patterns(seed) for seed in SEEDS]}
    streams |= {name: [shuffle[name] for shuffle in shuffles] for name in names[:2]}
    streams |= {name: [real[name]] for name in names[2:]}
    variants = {
        "Default": lambda model: None,
        "No views": lambda model: model._mixer.set_odds(1e9),
        "No patterns": lambda model: model._mixer.set_odds(0.0),
        "No Winnow weights on views": lambda model: model._views.weights.fill(1.0),
        "No renaming of views": lambda model: model._views.records["run"].fill(0),
        "No learning of the metric": lambda model: np.copyto(model._views.metric, FIRST_METRIC),
        "No radius": lambda model: model._views.metric.put(-1, 1000.0),
    }
    rows = {
        name: [mean_mistakes(lambda task, undo=undo: Undone(undo), s) for s in streams.values()]
        for name, undo in variants.items()
    }
    show(streams, rows)


def shape_table():
    norms = {"Cross-polytope targets": 1, "Ellipsoid targets": 2, "Box targets": np.inf}
    streams = [[tasks.patterns(seed, norm=norm) for seed in SEEDS] for norm in norms.values()]
    rows = {}
    for shape in ("cross-polytope", "ellipsoid", "box"):

        def build(task, shape=shape):
            return PatternClassifier(regions=Regions(shape))

        task = streams[0][0]
        rows[f"`{shape}`"] = [mean_mistakes(build, stream) for stream in streams]
        rows[f"`{shape}`"].append(
            f"{1e6 * seconds(build(task).test_then_train, *task[:2]) / 4000:.0f}"
        )
    show([*norms, "µs a bag"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the files in docs/files.md")
    folder = parser.parse_args().data
    pattern_table()
    landmark_table(folder)
    shape_table()


if __name__ == "__main__":
    main()
