"""The node's core, with no ROS, on a clock of the test's own. The site's replies are scripted."""

import json
import math
from collections import defaultdict

import numpy as np
import pytest

from stream_gp._apps.ros.localiser import RESCUE_SECONDS
from stream_gp._apps.ros.node import OWN_FRAME, Node
from stream_gp._apps.ros.senses import Senses
from stream_gp._base.events import Bag, BagLabel, InitialPose
from stream_gp._base.floor import OCCUPIED, OccupancyMap
from stream_gp._engine import Prediction, SiteEvent
from stream_gp._io.ros import messages
from stream_gp._io.ros.readings import Mountings
from tests.support import ros
from tests.support.ros import T0

PLACED = {"state": "placed", "pose": [1, 2, 0], "sigma": [0.1, 0.1, 0.01]}


class Bench:
    """It stands for the node's link and for its outlet."""

    is_remote = is_ready = has_events = True

    def __init__(self, rescue=False):
        self.now, self.sent, self.said, self._replies = T0, [], defaultdict(list), []
        self.senses = Senses(Mountings([]), prefers_topic=False)
        self.senses.set_lasers(["/scan"])
        self.node = Node("r1", self.senses, self, self, None, rescue)

    def __getattr__(self, name):
        return lambda value=None: self.said[name].append(value) or []

    def send(self, request):
        self.sent.append(request)

    def replies(self):
        replies, self._replies = self._replies, []
        return replies

    def of(self, kind):
        return [each for each in self.sent if isinstance(each, kind)]

    def wait(self, seconds):
        self.now += seconds
        while self.node.step(self.now):
            pass

    def move(self, x):
        message = messages.convert(ros.odometry(self.now, x, 0, 0), messages.Odometry)
        self.senses.add_odometry(message, self.now)

    def hear(self, x=0, frame="base_link"):
        self.now += 0.1
        self.move(x)
        scan = messages.convert(ros.scan(self.now, [1], frame=frame), messages.LaserScan)
        self.senses.add_scan("/scan", scan, self.now)

    def scan(self, x=0, count=1, **answer):
        for _ in range(count):
            self.hear(x)
            self.wait(0)
            if answer:
                self.answer(self.of(Bag)[-1], **answer)

    def answer(self, bag, **fields):
        fields = {"id": bag.id, "prediction": False} | fields
        self._replies.append(Prediction(json.dumps(fields).encode()))
        self.wait(0)

    def tell(self, event, **fields):
        fields = {"event": event, "time": self.now} | fields
        self._replies.append(SiteEvent(b"", json.dumps(fields).encode()))
        self.wait(0)

    @property
    def diagnosis(self):
        return "; ".join(each.text for each in self.node.problems(self.now))


@pytest.fixture
def bench():
    return Bench()


def test_ids_are_unique_across_restarts():
    runs = Bench(), Bench()
    for run in runs:
        run.scan(count=2)
    assert len({bag.id for run in runs for bag in run.sent}) == 4


def test_a_late_answer_is_not_published_and_the_landmark_lapses(bench):
    bench.tell("entered", landmark="dock")
    bench.scan(**PLACED)
    bench.scan(count=30)
    assert bench.said["landmark"] == ["", "dock", ""]
    bench.answer(bench.sent[1], **PLACED)
    bench.tell("lost", time=bench.sent[1].time)
    assert len(bench.said["pose"]) == 1 and "waiting for the site's answers" in bench.diagnosis
    assert [json.loads(each).get("stale") for each in bench.said["event"]] == [None, True]
    bench.scan(**PLACED)
    assert bench.said["landmark"][-1] == "dock" and bench.diagnosis == ""
    bench.wait(11)
    assert bench.said["landmark"][-1] == "" and "waiting for scans on /scan" in bench.diagnosis


def test_only_a_placed_robot_has_a_pose_and_a_fault_is_named(bench):
    bench.scan(**PLACED | {"state": "tentative", "fault": "scanner_frozen"})
    assert not bench.said["pose"] and "fault: scanner_frozen; tentative" in bench.diagnosis


def test_the_landmark_is_guessed_only_until_the_site_has_told_of_one(bench):
    bench.scan(count=5, prediction="dock", **PLACED)
    bench.tell("left", landmark="dock")
    bench.scan(count=9, prediction="dock", **PLACED)
    assert bench.said["landmark"] == ["", "dock", ""]


def test_with_no_events_topic_the_answers_tell_the_landmark(bench):
    bench.has_events = False
    bench.scan(entered="dock", **PLACED)
    bench.scan(left="dock", entered="lift", **PLACED)
    assert bench.said["landmark"] == ["", "dock", "lift"]


def test_a_node_that_falls_behind_skips_scans_but_not_a_labelled_one(bench):
    for x in range(50):
        bench.hear(x)
        if x == 9:
            bench.node.add_label("dock", bench.now + 0.01)
    bench.wait(0.05)
    assert [bag.odometry[0] for bag in bench.of(Bag)] == [10, 45, 46, 47, 48, 49]
    assert bench.of(BagLabel) == [BagLabel(bench.sent[0].id, "dock", "r1")]
    assert bench.senses.skipped == 44 and "falling behind" in bench.diagnosis


def test_a_label_goes_only_to_a_scan_from_the_spot_where_it_was_given(bench):
    bench.scan()
    bench.wait(20)
    bench.node.add_label("", bench.now)
    bench.wait(2)
    assert bench.of(BagLabel) == [BagLabel(bench.sent[0].id, False, "r1")]
    bench.scan()
    bench.wait(3)
    bench.move(5)  # with the laser silent
    bench.node.add_label("dock", bench.now)
    bench.wait(2)
    bench.scan(9)
    assert len(bench.of(BagLabel)) == 1 and "where the label 'dock' was given" in bench.diagnosis


def test_the_first_scans_wait_for_their_mounting(bench):
    bench.senses.expects_tf = True
    bench.hear(frame="laser")
    bench.wait(1)
    assert not bench.sent and "waiting for the laser's mounting" in bench.diagnosis
    link = messages.convert(ros.tf(0, "base_link", "laser", x=0.5), messages.TFMessage)
    bench.senses.add_transforms(link, bench.now, is_static=True)
    bench.wait(0)
    assert bench.sent[0].reading.mount == (0.5, 0, 0)


def test_the_localisers_report_is_carried_on_by_odometry_but_not_far(bench):
    bench.scan(0.5)
    stamp = bench.now
    bench.scan(0.6)
    bench.node.add_report("map", stamp, (10, 20, math.pi / 2))
    bench.scan(0.8)
    bench.scan(3)
    assert np.allclose(bench.sent[2].reported_pose, (10, 20.3, math.pi / 2))
    assert [bag.reported_pose for bag in bench.sent[::3]] == [None, None]


def test_a_hint_is_passed_on_unless_it_is_in_another_frame(bench):
    bench.node.add_hint("map", (1, 2, 3), bench.now)
    bench.node.add_hint("odom", (4, 5, 6), bench.now)
    bench.wait(0)
    assert bench.sent == [InitialPose("r1", (1, 2, 3))] and "in the frame 'odom'" in bench.diagnosis


def test_a_rescue_is_asked_for_needed_placed_and_rare(bench):
    bench.scan(count=100, **PLACED)
    assert not bench.said["rescue"]
    bench = Bench(rescue=True)
    bench.scan(count=100, **PLACED | {"state": "tentative"})
    assert not bench.said["rescue"]
    bench.scan(count=600, **PLACED)
    gaps = np.diff([each.stamp for each in bench.said["rescue"]])
    assert np.allclose(gaps, [RESCUE_SECONDS, 2 * RESCUE_SECONDS], atol=1.2)
    bench.node.add_hint("map", (1, 2, 0), bench.now)  # its own message comes back
    bench.node.add_report("map", bench.now, (1, 2, 0))
    bench.scan(count=600, **PLACED)
    assert len(bench.said["rescue"]) == 3 and not bench.of(InitialPose)
    bench.node.add_report("map", bench.now, (9, 2, 0))
    bench.tell("mislocalised")
    bench.scan(count=20, **PLACED)
    assert len(bench.said["rescue"]) == 4 and "mislocalised" in bench.diagnosis


@pytest.mark.parametrize(("wall", "fits"), [((10, 20), True), ((30, 20), False)])
def test_a_site_that_does_not_fit_the_map_rescues_no_one_and_has_its_own_frame(wall, fits):
    bench, cells = Bench(rescue=True), np.zeros((40, 40), np.int8)
    cells[wall] = OCCUPIED  # the scan ends at (2, 2)
    bench.node.add_map("map", OccupancyMap(cells, 0.1, (3, 0, math.pi / 2)))
    bench.scan(count=80, **PLACED)
    assert len(bench.said["rescue"]) == fits
    bench.scan(count=80, **PLACED | {"pose": [9, 9, 0]})  # as in a crowd
    assert {each.frame for each in bench.said["pose"]} == {"map" if fits else OWN_FRAME}
