"""The time from a scan's publication to its answer's, and the node's processor time and memory.

A simulated robot publishes 1,080 beams at 15 Hz and odometry at 45 Hz, under real ROS 1 and ROS 2.
It needs what the tests of tests/apps/ros need, and runs in a network namespace of its own.

    python -m benchmarks.ros [SECONDS]    for each of the six rows; 10 by default
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.report import show
from stream_gp import datasets
from tests.support import ros
from tests.support.broker import Broker
from tests.support.live import ISOLATED, Robot, World, stamp_of
from tests.support.service import Site
from tests.support.workers import until

RATE, POSES_A_SCAN, BEAMS = 15, 3, 1080
LEAD_IN = 15  # scans that are not timed
COLUMNS = ["Answered", "Median, ms", "99th percentile, ms", "Cores", "Peak MiB"]


def drive(seconds):
    fleet = datasets.Fleet(LEAD_IN + round(seconds * RATE) + 1, robots=1, beams=BEAMS, rate=RATE)
    return [message for message, _ in fleet]


def measure(robot, node, messages):
    until(lambda: robot.has_subscriber("scan") and robot.has_subscriber("odom"))
    for record in (robot.heard, robot.times):
        record.clear()
    stamps, due = [], time.monotonic()
    for number, (message, following) in enumerate(pairwise(messages)):
        if number == LEAD_IN:
            started, used = time.monotonic(), node.cpu_seconds()
        start, end = np.array(message["odometry"]), np.array(following["odometry"])
        step = [*(end - start)[:2], (end[2] - start[2] + np.pi) % (2 * np.pi) - np.pi]
        for part in range(POSES_A_SCAN):
            time.sleep(max(due - time.monotonic(), 0))
            due, stamp = due + 1 / (RATE * POSES_A_SCAN), round(time.time(), 6)
            pose = start + np.multiply(step, part / POSES_A_SCAN)
            robot.publish("odom", ros.odometry(stamp, *pose.tolist()))
            if not part:
                ranges, first, angle, _ = message["scan"].values()
                robot.publish("scan", ros.scan(stamp, ranges, first, angle, "base_link"))
                stamps.append(stamp)
    cores = (node.cpu_seconds() - used) / (time.monotonic() - started)
    time.sleep(0.5)
    poses = robot.heard["stream_gp/pose"]
    answered = dict(zip(map(stamp_of, poses), robot.times["stream_gp/pose"], strict=False))
    published = list(zip(stamps, robot.heard["published scan"], strict=True))[LEAD_IN:]
    delays = [1000 * (answered[stamp] - at) for stamp, at in published if stamp in answered]
    median, slow = np.percentile(delays or [np.nan], [50, 99])
    cells = f"{median:.1f}", f"{slow:.1f}", f"{cores:.3f}", node.peak_megabytes()
    node.process.terminate()
    node.process.wait()
    until(lambda: not robot.has_subscriber("scan"))
    return [f"{len(delays)} of {len(published)}", *cells]


def main(seconds=10):
    messages, rows, load = drive(float(seconds)), {}, os.getloadavg()[0]
    with (
        tempfile.TemporaryDirectory() as name,
        Broker() as broker,
        closing(Site(broker, Path(name))) as site,
    ):
        until(site.spawn().ready)
        for version in (1, 2):
            (folder := Path(name, str(version))).mkdir()
            with closing(World(version, folder, isolated=True)) as world:
                robot = Robot(world)
                robot.advertise("scan", ros.SCAN)
                robot.advertise("odom", ros.ODOMETRY)
                echo = [sys.executable, "-m", "tests.support.puppet", "echo"]
                fleet = *site.arguments, f"--key=site{version}", "--robot=r1"
                for title, arguments, options in [
                    ("echo", (), {"program": echo}),
                    ("alone", [f"--save={folder / 'site.model'}"], {}),
                    ("through Kafka", fleet, {}),
                ]:
                    node = world.node(*arguments, **options)
                    rows[f"ROS {version}, {title}"] = measure(robot, node, messages)
    show(COLUMNS, rows)
    print(f"{os.cpu_count()} cores. Load: {load:.1f} before, {os.getloadavg()[0]:.1f} after.")


if __name__ == "__main__":
    if not os.environ.get("IN_OWN_NETWORK"):
        command = [*ISOLATED, sys.executable, "-m", "benchmarks.ros", *sys.argv[1:]]
        os.execvpe(command[0], command, os.environ | {"IN_OWN_NETWORK": "1"})
    main(*sys.argv[1:])
