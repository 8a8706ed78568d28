"""The labelled streams that the learners are compared on."""

from typing import NamedTuple

import numpy as np

from benchmarks.places import DELAY, LOGS, read_log
from stream_gp import datasets
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.merging import Merger
from stream_gp._io.json.encoding import as_message


class Task(NamedTuple):
    bags: list  # (n, d) arrays
    labels: list
    delay: int = 0


SEEDS = (1, 2, 3)
PATTERNS = {
    "1-D": {"dimensions": 1},
    "Boxes": {},
    "Cross-polytopes": {"norm": 1},
    "One component moves": {"drift": "sudden", "moved": 1},
    "All components move": {"drift": "sudden"},
    "Ellipses, 5% noise": {"norm": 2, "noise": 0.05},
    "3-D": {"dimensions": 3},
    "6-D": {"dimensions": 6},
}
RECURRING = {
    f"{name} layouts": {"drift": "recurring", "period": 200, "layouts": count}
    for name, count in (("Two", 2), ("Four", 4))
}


def patterns(seed, length=4000, **shape):
    stream = list(datasets.Patterns(length, seed=seed, **shape))
    return Task([np.column_stack(list(x.values())) for x, _ in stream], [y for _, y in stream])


def laser_bags(scans, north_up=True, merged=0):
    """Points from 90 of the beams, each bag joined with those of its last `merged` scans."""
    messages = [as_message(scan.bag("", "points", north_up)) for scan in scans]
    bags = [np.reshape(message["points"], (-1, 2)) for message in messages]
    bags = [bag[:: round(len(scans[0].ranges) / 90)].copy() for bag in bags]
    if not merged:
        return bags
    merge = Merger(merged, ModelSettings().merge_cell).merge
    return [merge(bag, m["odometry"]) for bag, m in zip(bags, messages, strict=True)]


def lasers(folder, log, seed=0):
    """Four tasks on one log, whose points are north up."""
    scans, labels = read_log(folder, log)
    bags, merged = laser_bags(scans), laser_bags(scans, merged=20)
    order = np.random.default_rng(seed).permutation(len(bags))
    shuffled = Task([bags[i] for i in order], [labels[i] for i in order])
    names = sorted(set(labels) - {False})
    new_name, half = dict(zip(names, names[1:] + names[:1], strict=True)), len(bags) // 2
    renamed = shuffled.labels[:half] + [new_name.get(y, y) for y in shuffled.labels[half:]]
    return {
        f"{log}, shuffled": shuffled,
        f"{log}, renamed": shuffled._replace(labels=renamed),
        f"{log}, driven": Task(bags, labels, DELAY),
        f"{log}, driven and merged": Task(merged, labels, DELAY),
    }


def real(folder):
    tasks = {name: task for log in LOGS for name, task in lasers(folder, log).items()}
    rows = np.loadtxt(folder / "pendigits.tra", int, delimiter=",", max_rows=4000)
    strokes = rows[:, :-1].reshape(-1, 8, 2).astype(float)
    return tasks | {"Pen digits": Task(list(strokes), list(map(str, rows[:, -1])))}
