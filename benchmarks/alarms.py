"""How soon the drift alarms fire, and how often they fire for nothing.

python -m benchmarks.alarms [--seeds N] [--steady BAGS] [--data FOLDER]
"""

import argparse
from collections import Counter
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.places import DELAY, LOGS, read_log
from benchmarks.report import show
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Patterns, Robot
from stream_gp.datasets._building import ROOMS, Building
from stream_gp.encoders._transformers import as_bag

REPEATS = 10


def repeated(stream, seed):
    """Each bag ten times over, with jitter of 1% of its extent: a camera that outruns its scene."""
    random = np.random.default_rng(seed)
    for bag, label in stream:
        points = np.array(list(bag.values()))
        jitter = random.uniform(-0.01, 0.01, (REPEATS, *points.shape)) * np.ptp(points, 1)[:, None]
        yield from ((dict(zip(bag, copy, strict=True)), label) for copy in points + jitter)


def after(at, change, stream):
    return (change(*pair) if number >= at else pair for number, pair in enumerate(stream))


def every_other_period(change, stream):
    return (change(*pair) if t // PERIOD % 2 else pair for t, pair in enumerate(stream))


def unlabelled(bag, _):
    return bag, None


def renamed(bag, label):
    return bag, "annex" if label == "lab" else label


def swapped(bag, label):
    names = {"dock": "lab", "lab": "dock", "store": "office", "office": "store"}
    return bag, names.get(label, label)


def turned(bag, label):
    points = (np.array(bag["x0"]) + 1j * np.array(bag["x1"])) * np.exp(1j * np.radians(25))
    return {"x0": points.real, "x1": points.imag}, label


def shifted(stream, at):
    """From bag `at`, the sensor is off by a tenth of its field on each axis."""
    field = {name: np.ptp([bag[name][0] for bag, _ in stream]) for name in stream[0][0]}
    return after(at, lambda bag, y: ({n: np.add(bag[n], field[n] / 10) for n in bag}, y), stream)


def patterns(seed, at=REPEATS, **changes):
    return repeated(Patterns(period=at // REPEATS, seed=seed, **changes), seed)


# What changes at bag `at`, and within how many bags it should be flagged.
LABELLED, UNLABELLED = 200 + DELAY, 500
CHANGES = {
    "robot: three rooms rebuilt": (LABELLED, lambda seed, at: Robot(change_at=[at], seed=seed)),
    "robot: one room renamed": (LABELLED, lambda seed, at: after(at, renamed, Robot(seed=seed))),
    "robot: four rooms renamed": (LABELLED, lambda seed, at: after(at, swapped, Robot(seed=seed))),
    "patterns x10: replaced": (LABELLED, lambda seed, at: patterns(seed, at, drift="sudden")),
    "patterns x10: labels inverted": (
        LABELLED,
        lambda seed, at: after(at, lambda bag, label: (bag, not label), patterns(seed)),
    ),
    "patterns x10: one part of four moved": (
        LABELLED,
        lambda seed, at: patterns(seed, at, drift="sudden", moved=1),
    ),
    "patterns: one part of four moved": (
        LABELLED,
        lambda seed, at: Patterns(drift="sudden", period=at, moved=1, seed=seed),
    ),
    "robot, no labels: sensor moved": (
        UNLABELLED,
        lambda seed, at: after(0, unlabelled, Robot(move_sensor_at=at, seed=seed)),
    ),
    "patterns x10, no labels: sensor moved": (
        UNLABELLED,
        lambda seed, at: after(0, unlabelled, shifted(list(islice(patterns(seed), 2 * at)), at)),
    ),
    "robot, labels stopped: three rooms rebuilt": (
        UNLABELLED,
        lambda seed, at: after(at - 100, unlabelled, Robot(change_at=[at], seed=seed)),
    ),
}
# Changes that come again and again.
PERIOD = 1600
REPEATED = {
    "robot: three rooms rebuilt": lambda seed: Robot(
        change_at=range(PERIOD, 10**9, PERIOD), seed=seed
    ),
    "robot: four rooms renamed": lambda seed: every_other_period(swapped, Robot(seed=seed)),
    "patterns: one part of four moved": lambda seed: Patterns(
        drift="sudden", period=PERIOD, moved=1, seed=seed
    ),
    "patterns x10: replaced": lambda seed: patterns(seed, PERIOD, drift="sudden"),
}
STEADY = {
    "robot": lambda seed: Robot(seed=seed),
    "robot x10": lambda seed: repeated(Robot(seed=seed), seed),
    "patterns x10": patterns,
    "patterns x10, 5% label noise": lambda seed: patterns(seed, noise=0.05),
}


def alarms(stream, bags=None):
    """Every alarm that the service would raise on the stream."""
    pipeline, marks = Pipeline(ModelSettings()), {}
    for record in to_records(islice(stream, bags), DELAY):
        pipeline.process(*record)
        marks |= dict.fromkeys(pipeline.models[b"default"].drift.marks)
    return list(marks)


def first_alarm(name, seed, at):
    """The first alarm in the time allowed after a change, and how many came before the change."""
    allowed, feed = CHANGES[name]
    marks = alarms(feed(seed, at), at + allowed)
    early = sum(mark.bag <= at for mark in marks)
    return next(iter(marks[early:]), None), early


def repeated_alarms(name, seed, changes):
    """The alarms that follow each change in time."""
    marks = alarms(REPEATED[name](seed), changes * PERIOD + UNLABELLED)
    starts = range(PERIOD, (changes + 1) * PERIOD, PERIOD)
    return [[mark for mark in marks if 0 < mark.bag - at <= UNLABELLED] for at in starts]


def rebuilt_rooms(seed, changes):
    """The rooms that each of a robot's changes rebuilds."""
    building, rooms = Building(np.random.default_rng(seed).spawn(1)[0]), []
    for _ in range(changes):
        before = dict(zip(ROOMS, building._rooms, strict=True))
        building.rebuild(len(ROOMS) // 2)
        rooms.append(
            {name for i, name in enumerate(ROOMS) if building._rooms[i] is not before[name]}
        )
    return rooms


def report_changes(seeds):
    starts = {seed: 1500 + 370 * (seed % 5) for seed in seeds}
    rows, false_alarms = {}, 0
    for name in CHANGES:
        runs = [(*first_alarm(name, seed, at), at) for seed, at in starts.items()]
        waits = [mark.bag - at for mark, _, at in runs if mark]
        wait = f"{median(waits):.0f}" if waits else ""
        rows[name] = f"{len(waits)} of {len(runs)}", wait, _listed(m for m, *_ in runs if m)
        false_alarms += sum(early for _, early, _ in runs)
    show(["Flagged in time", "Median bags", "First signal"], rows)
    bags = len(CHANGES) * sum(starts.values())
    print(f"{false_alarms} alarms in the {bags:,} bags before these changes\n")


def report_repeats(seeds, changes):
    rows = {}
    for name in REPEATED:
        runs = [repeated_alarms(name, seed, changes) for seed in seeds]
        rows[name] = [f"{sum(map(bool, run))} of {changes}" for run in runs]
        if "rebuilt" in name:
            named = [
                mark.landmark in rooms
                for seed, run in zip(seeds, runs, strict=True)
                for marks, rooms in zip(run, rebuilt_rooms(seed, changes), strict=True)
                for mark in marks
                if mark.landmark
            ]
    show([f"Flagged, seed {seed}" for seed in seeds], rows)
    print(f"{sum(named)} of the {len(named)} alarms that name a room name a rebuilt one\n")


def report_steady(seeds, bags):
    rows = {
        name: [_listed(alarms(feed(seed), bags)) for seed in seeds] for name, feed in STEADY.items()
    }
    show([f"False alarms in {bags:,} bags, seed {seed}" for seed in seeds], rows)


def report_logs(folder):
    rows = {}
    for name in LOGS:
        scans, labels = read_log(folder, name)
        points = (scan.bag("", "points", north_up=True).reading for scan in scans)
        logged = [(as_bag(bag), label) for bag, label in zip(points, labels, strict=True)]
        shuffled = [logged[i] for i in np.random.default_rng(0).permutation(len(logged))]
        for order, stream in (("driving", logged), ("shuffled", shuffled)):
            half = len(stream) // 2
            moved = after(0, unlabelled, after(half, turned, stream))
            plain = [f"{mark.signal} at {mark.bag}" for mark in alarms(stream)]
            late = [f"{mark.signal} {mark.bag - half} later" for mark in alarms(moved)]
            rows[f"{name}, {order}"] = ", ".join(plain) or "none", ", ".join(late) or "none"
    show(["As logged", "Sensor turned 25 degrees half way, no labels"], rows)


def _listed(marks):
    signals = Counter(mark.signal for mark in marks)
    return ", ".join(f"{count} {signal}" for signal, count in signals.most_common()) or "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="runs of each change")
    parser.add_argument("--steady", type=int, default=100_000, help="bags in each steady run")
    parser.add_argument("--data", type=Path, help="the folder of the public laser logs")
    options = parser.parse_args()
    seeds = range(300, 300 + options.seeds)  # the alarms were tuned on lower seeds
    report_changes(seeds)
    report_repeats(seeds[:2], changes=25)
    report_steady(seeds[:3], options.steady)
    if options.data:
        report_logs(options.data)


if __name__ == "__main__":
    main()
