"""How many of the demo's rebuilt rooms raise an alarm, and what the other alarms are.

    python -m benchmarks.rebuilds [--seeds 0 1 2] [--rebuilds 25]

Seed 0 is the demo's own. A rebuild is flagged if a change alarm names its room within PATIENCE
scans. An alarm is false if it lies in no room that has been rebuilt, and a repeat if it lies within
a metre of an earlier one since that rebuild.
"""

import argparse
from statistics import median

import numpy as np

from benchmarks.report import show
from stream_gp._apps.cli.tour import FIRST_REBUILD, KEY, REBUILD_EVERY, tour
from stream_gp._apps.monitoring.alarms import CHANGE, alarms
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline
from stream_gp.datasets import Fleet
from stream_gp.datasets._depot import room_at

PATIENCE = 3 * REBUILD_EVERY  # in which each robot goes round the rooms once, and a third


def run(seed, count):
    """Every rebuild as (scan, room), and every change alarm, until `count` could be seen."""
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
    return rebuilds, [alarm for alarm in raised.values() if alarm.signal == CHANGE]


def measure(seed, count):
    rebuilds, raised = run(seed, count)
    waits = (
        [a.bag - scan for a in raised if a.landmark == room and 0 < a.bag - scan <= PATIENCE]
        for scan, room in rebuilds[:count]
    )
    delays = [min(each) for each in waits if each]
    x, y, heading = next(Fleet(seed=seed).with_truth())[2].pose  # the site's frame
    false, repeats, spots = 0, 0, {}
    for alarm in raised:
        at = complex(x, y) + complex(*alarm.at) * np.exp(1j * heading)
        room = room_at(at.real, at.imag)
        causes = [scan for scan, rebuilt in rebuilds if rebuilt == room and scan < alarm.bag]
        earlier = spots.setdefault(max(causes, default=None), [])
        false += not causes
        repeats += any(abs(at - other) < 1 for other in earlier)
        earlier.append(at)
    unnamed = sum(not alarm.landmark for alarm in raised)
    return [len(delays), f"{median(delays):,.0f}", len(raised), false, repeats, unnamed]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--rebuilds", type=int, default=25)
    options = parser.parse_args()
    rows = {f"Seed {seed}": measure(seed, options.rebuilds) for seed in options.seeds}
    show(["Flagged", "Median scans", "Alarms", "False", "Repeats", "Unnamed"], rows)


if __name__ == "__main__":
    main()
