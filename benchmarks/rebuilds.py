"""How many of the demo's rebuilds raise an alarm that names the room.

    python -m benchmarks.rebuilds [--seeds 0 1 2] [--rebuilds 25]

Seed 0 is the demo's own. A rebuild is flagged if a change alarm names its room within PATIENCE
scans. An alarm is wrong if it names no room that was rebuilt in the PATIENCE scans before it.
"""

import argparse
from statistics import median

from stream_gp._apps.cli.tour import FIRST_REBUILD, KEY, REBUILD_EVERY, tour
from stream_gp._apps.monitoring.alarms import CHANGE, alarms
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline

PATIENCE = 3 * REBUILD_EVERY  # in which each robot goes round the rooms once, and a third


def run(seed, count):
    """Every rebuild as (scan, room), and every alarm, until `count` rebuilds could be seen."""
    pipeline = Pipeline(ModelSettings())
    rebuilds, raised = [], {}
    scans = FIRST_REBUILD + (count - 1) * REBUILD_EVERY + PATIENCE
    for scan, (records, rebuilt) in enumerate(tour(scans, seed)):
        if rebuilt:
            rebuilds.append((scan, rebuilt))
        for record in records:
            pipeline.process(KEY, record)
        if scan % 100 == 99:
            raised |= {alarm.id: alarm for alarm in alarms(pipeline.models[KEY])}
    return rebuilds, list(raised.values())


def answers(alarm, scan, room):
    return alarm.signal == CHANGE and alarm.landmark == room and 0 < alarm.bag - scan <= PATIENCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rebuilds", type=int, default=25)
    options = parser.parse_args()
    for seed in options.seeds:
        rebuilds, raised = run(seed, options.rebuilds)
        delays, notes = [], []
        for scan, room in rebuilds[: options.rebuilds]:
            if found := [alarm.bag - scan for alarm in raised if answers(alarm, scan, room)]:
                delays.append(min(found))
            else:
                notes.append(f"missed: the {room}, rebuilt at scan {scan:,}")
        wrong = [alarm for alarm in raised if not any(answers(alarm, *each) for each in rebuilds)]
        notes += [f"wrong: at scan {alarm.bag:,}, {alarm.text}" for alarm in wrong]
        print(
            f"seed {seed}: {len(delays)} of {options.rebuilds} flagged, "
            f"after a median {median(delays or [float('nan')]):,.0f} scans; "
            f"{len(wrong)} of {len(raised)} alarms wrong",
            *notes,
            sep="\n  ",
            flush=True,
        )


if __name__ == "__main__":
    main()
