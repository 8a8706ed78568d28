"""Mistakes and speed beside the peers.

python -m benchmarks.compare [DATA_FOLDER] [--plot FILE]
"""

import argparse
import statistics
from pathlib import Path

import numpy as np

from benchmarks import peers, tasks
from benchmarks.places import WARM_UP, last_label, replay, score
from benchmarks.report import seconds, show
from benchmarks.tasks import SEEDS
from stream_gp import LandmarkClassifier, PatternClassifier

BASELINES = {
    "Last label": lambda task: last_label(task.labels, task.delay),
    "Never match": lambda task: [False] * len(task.labels),
}
PATTERN_PEERS = {
    "Forest": lambda task: replay(peers.random_forest(task.labels), *task),
    "Logistic": lambda task: replay(peers.logistic(), *task),
    "Hausdorff 3-NN": peers.hausdorff_vote,
}
PLOTTED = ("All components move", "Intel, renamed", "Freiburg, driven")


def pattern_table(shapes, curves):
    learners = {
        "Pattern": lambda task: replay(PatternClassifier(), *task),
        "Landmark": lambda task: replay(LandmarkClassifier(), *task),
        "Paper's rule": lambda task: replay(PatternClassifier(rule="static"), *task),
        **PATTERN_PEERS,
        "Last label": BASELINES["Last label"],
    }
    rows, ratios = {}, []
    for name, shape in shapes.items():
        mistakes = dict.fromkeys(learners, 0)
        for seed in SEEDS:
            task = tasks.patterns(seed, **shape)
            curves[name] = task.labels, {who: run(task) for who, run in learners.items()}
            for who, said in curves[name][1].items():
                mistakes[who] += score(task.labels, said)[1] / len(SEEDS)
        ratios.append(mistakes["Pattern"] / min(mistakes[peer] for peer in PATTERN_PEERS))
        rows[name] = [*(f"{count:.0f}" for count in mistakes.values()), f"{ratios[-1]:.2f}"]
    rows["Geometric mean"] = [""] * len(learners) + [f"{statistics.geometric_mean(ratios):.2f}"]
    show([*learners, "Pattern / best peer"], rows)


def real_table(real, curves):
    learners = {
        "Landmark": lambda task: replay(LandmarkClassifier(), *task),
        "Nearest by chamfer": peers.nearest_by_chamfer,
        "Forest": lambda task: replay(peers.random_forest(task.labels), *task),
        **BASELINES,
    }
    rows = {}
    for name, task in real.items():
        curves[name] = task.labels, {who: run(task) for who, run in learners.items()}
        scores = (score(task.labels, said) for said in curves[name][1].values())
        rows[name] = [f"{f1:.3f} ({mistakes})" for f1, mistakes in scores]
    show(learners, rows)


def speed_table(real):
    def race(task, ours):
        """The median of five rounds, each beside the forest."""
        columns = [{f"x{j}": axis.tolist() for j, axis in enumerate(bag.T)} for bag in task.bags]
        ours(columns, task)  # compile
        rounds = [
            (
                seconds(ours, columns, task),
                seconds(replay, peers.random_forest(task.labels), columns, task.labels),
            )
            for _ in range(5)
        ]
        each = 1e6 * statistics.median(mine for mine, _ in rounds) / len(columns)
        return f"{each:.1f}", f"{statistics.median(theirs / mine for mine, theirs in rounds):.1f}"

    def singly(kind):
        return lambda columns, task: replay(kind(), columns, task.labels)

    drifting = tasks.patterns(1, 10_000, drift="sudden", moved=1)
    rows = {
        "Pattern, one bag at a time": race(drifting, singly(PatternClassifier)),
        "Pattern, `test_then_train`": race(
            drifting, lambda _, task: PatternClassifier().test_then_train(task.bags, task.labels)
        ),
        "Landmark, on the same patterns": race(drifting, singly(LandmarkClassifier)),
    }
    if real:
        rows["Landmark, Intel shuffled"] = race(real["Intel, shuffled"], singly(LandmarkClassifier))
    show(["µs a bag", "Times the forest's speed"], rows)


def plot(curves, path):
    from matplotlib.figure import Figure

    names = [name for name in PLOTTED if name in curves]
    figure = Figure(figsize=(4.2 * len(names), 3.6), layout="constrained")
    colours = {"Landmark": "C0", "Pattern": "C9", "Last label": "0.6", "Never match": "0.3"}
    colours |= {"Forest": "C1", "Hausdorff 3-NN": "C2", "Nearest by chamfer": "C2"}
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        labels, predictions = curves[name]
        for who in filter(predictions.__contains__, colours):
            wrong = np.cumsum([p != y for p, y in zip(predictions[who], labels, strict=True)])
            style = ":" if who in BASELINES else "-"
            axes.plot(wrong - wrong[WARM_UP], style, color=colours[who], label=who)
        axes.set(title=name, xlabel="Bags", ylabel="Cumulative mistakes", xlim=WARM_UP, ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8)
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the files in docs/files.md")
    parser.add_argument("--plot", type=Path, help="draw the cumulative mistakes")
    arguments = parser.parse_args()
    real, curves = tasks.real(arguments.data) if arguments.data else {}, {}
    pattern_table(tasks.PATTERNS, curves)
    pattern_table(tasks.RECURRING, curves)
    if real:
        real_table(real, curves)
    if arguments.plot:
        plot(curves, arguments.plot)
    speed_table(real)


if __name__ == "__main__":
    main()
