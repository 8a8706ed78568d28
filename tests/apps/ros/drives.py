"""A drive, published by a robot under real ROS."""

import math
import time

import numpy as np

from tests.support import ros
from tests.support.live import stamp_of
from tests.support.workers import until


class Drive:
    """Publishes a drive in step with the node, so that a busy machine skips no scan."""

    def __init__(self, robot, drive, poses="odom", scans="scan"):
        self._robot, self._drive, self._poses, self._scans = robot, drive, poses, scans
        robot.advertise(scans, ros.SCAN, "lossy")
        robot.advertise(poses, ros.TF if poses == "/tf" else ros.ODOMETRY)
        self.entries, self.stood = [], 0
        self._random = np.random.default_rng(0)

    def connect(self):
        until(lambda: all(map(self._robot.has_subscriber, [self._scans, self._poses])))

    def step(self, number):
        self.stood = 0
        self._publish(number, self._drive.times[number], self._drive.scans[number])

    def stand(self, number):
        """Another scan from the same spot, stamped before the drive's next."""
        self.stood += 1
        stamp, scan = (
            round(self._drive.times[number] + self.stood / 1e5, 6),
            self._drive.scans[number],
        )
        ranges = scan["ranges"] + self._random.normal(0, 0.01, len(scan["ranges"]))
        self._publish(
            number, stamp, scan | {"header": ros.header(stamp, "laser"), "ranges": ranges.tolist()}
        )
        time.sleep(0.05)

    def _publish(self, number, stamp, scan):
        odometry = self._drive.odometry[number]
        on_tf = self._poses == "/tf"
        pose = (
            ros.tf(stamp, "odom", "base_link", *odometry)
            if on_tf
            else ros.odometry(stamp, *odometry)
        )
        for topic, message in (self._poses, pose), (self._scans, scan):
            self._robot.publish(topic, message)
            self.entries.append(("/" + topic.lstrip("/"), message, stamp))

    def run(self, steps):
        for start in range(0, len(steps), 20):
            self._run(steps[start : start + 20])

    def _run(self, steps):
        """The diagnostics count the scans once a second, but not one that DDS has lost."""
        robot, reports = self._robot, self._robot.heard["/diagnostics"]
        due, patience = self._count() + len(steps), len(reports) + 5
        for number in steps:
            self.step(number)
        last = self._drive.times[steps[-1]]
        until(lambda: last in positions(robot) or self._count() >= due or len(reports) > patience)

    def _count(self):
        return int(self._robot.status["scans"]) + int(self._robot.status["skipped"])


def positions(robot, topic="stream_gp/pose"):
    found = {stamp_of(each): each["pose"]["pose"]["position"] for each in robot.heard[topic]}
    return {stamp: (each["x"], each["y"]) for stamp, each in found.items()}


def errors(robot, drive, topic="stream_gp/pose"):
    truth = dict(zip(drive.times, drive.poses, strict=True))
    return [math.dist(at, truth[t][:2]) for t, at in positions(robot, topic).items() if t in truth]
