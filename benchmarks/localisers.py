"""The check on a robot's own localiser, on real drives.

python -m benchmarks.localisers DATA_FOLDER

A map is drawn from a log's even scans. A robot drives the odd ones, and reports its corrected pose
with 0.1 m of noise. In each trial the report jumps by a metre, or drifts off by one over five.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks import fleets
from benchmarks.maps import drawn_map
from benchmarks.report import show
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import standing
from stream_gp._engine.context import Context
from stream_gp._engine.event_log import EventLog
from stream_gp._engine.robots import Robot
from stream_gp._site.site import TrackedSite

LOGS = ("Intel", "Freiburg", "ACES", "FHW")
NOISE = (0.1, 0.1, 0.03)
DRIFT, WITHIN = 5.0, 3.0  # metres of travel: until a drift is a metre, and then until it is caught
TRIALS, HEALTHY_RUNS = 200, 10


def alarms(sightings, reports):
    """The scans that give a `mislocalised` event. Reports never affect the sightings."""
    settings, counts, raised = ModelSettings(), defaultdict(int), []
    log, robot = EventLog(b"", Context(settings), counts), Robot("r1", 0.0, settings)
    for number, (seen, report) in enumerate(zip(sightings, reports.tolist(), strict=True)):
        standing.follow(log, robot, seen, False, None)
        standing.check_report(log, robot, seen, report, None, imported=True)
        robot.pose = seen.pose or robot.pose
        raised += [number] * (counts.pop("mislocalised_events", 0))
    return raised


def share_caught(sightings, truth, ramp, random):
    travelled = np.r_[0, np.linalg.norm(np.diff(truth[:, :2], axis=0), axis=1).cumsum()]
    caught = 0
    for onset in random.integers(20, np.searchsorted(travelled, travelled[-1] - 10), TRIALS):
        end = np.searchsorted(travelled, travelled[onset] + ramp + WITHIN, "right")
        trial = slice(onset - 1, end)
        since, angle = travelled[trial] - travelled[onset], random.uniform(0, 2 * np.pi)
        size = np.clip(since / ramp, 0, 1) if ramp else np.arange(len(since)) > 0
        error = np.outer(size, [np.cos(angle), np.sin(angle), 0])
        reports = truth[trial] + error + random.normal(0, NOISE, error.shape)
        caught += bool(alarms(sightings[trial], reports))
    return caught / TRIALS


def measure(shots):
    site, drive = TrackedSite.from_map(drawn_map(shots[::2])), fleets.switched_on(shots[1::2], "r1")
    sightings = [site.observe("r1", shot.points, shot.wheels) for shot in drive]
    truth = np.array([(shot.at.real, shot.at.imag, shot.heading) for shot in drive])
    random = np.random.default_rng(0)
    noisy = (truth + random.normal(0, NOISE, truth.shape) for _ in range(HEALTHY_RUNS))
    false = sum(len(alarms(sightings, reports)) for reports in noisy) / HEALTHY_RUNS
    placed = np.mean([seen.state == "placed" for seen in sightings])
    shares = [share_caught(sightings, truth, ramp, random) for ramp in (0, DRIFT)]
    return [f"{len(drive):,}", *(f"{share:.2f}" for share in (placed, *shares)), f"{false:.1f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data")
    folder = parser.parse_args().data
    columns = [
        "Scans",
        "Placed",
        "Jumps caught in 3 m",
        "Drifts caught in 3 m",
        "False alarms a drive",
    ]
    show(columns, {log: measure(fleets.drive(folder, log)) for log in LOGS})


if __name__ == "__main__":
    main()
