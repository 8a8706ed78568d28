"""Scans are paired with their poses whatever the stamps, in recordings and in the relay alike."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._apps.relay.translator import Translator
from stream_gp._io.ros.readings import Mountings
from tests.support.ros import T0, as_json, odometry, scan, tf

WRONG_CLOCKS = {
    "since boot": lambda time: 2000 + time,
    "an hour ahead": lambda time: T0 + time + 3600,
    "atomic": lambda time: T0 + time - 37,
    "a little ahead": lambda time: T0 + time + 2,
    "a little behind": lambda time: T0 + time - 3,
    "unset": lambda time: 0,
    "stuck": lambda time: 5,
    "set midway": lambda time: T0 + time if time > 3 else time + 1,
    "reset midway": lambda time: T0 + time if time < 3 else time,
    "simulated": lambda time: 10 + time / 2,
}
TIMES = np.arange(60) / 10 + 0.025
clocks = pytest.mark.parametrize("wrong", WRONG_CLOCKS.values(), ids=WRONG_CLOCKS)


def right(time):
    return T0 + time


def drive(scan_clock=right, pose_clock=right, topic="/tf"):
    """At 1 m/s. Each message is received as it is taken."""
    entries = [("/scan", scan(scan_clock(time), frame="base_link"), T0 + time) for time in TIMES]
    for time in np.arange(122) / 20:
        stamp = pose_clock(time)
        pose = (
            tf(stamp, "odom", "base_link", time) if topic == "/tf" else odometry(stamp, time, 0, 0)
        )
        entries += [(topic, pose, T0 + time)]
    return sorted(entries, key=lambda entry: entry[2])


def assert_paired(messages):
    """At the instant when a clock is set, a scan may take the nearest pose."""
    errors = np.sort(np.abs([each["odometry"][0] for each in messages] - TIMES))
    assert errors[-2] < 1e-3 and errors[-1] < 0.026
    assert np.allclose([each["time"] - T0 for each in messages], TIMES, atol=1e-3)


@clocks
@pytest.mark.parametrize("topic", ["/tf", "/odom"])
def test_either_clock_may_be_wrong(replay, wrong, topic):
    assert_paired(replay(drive(scan_clock=wrong, topic=topic)))
    assert_paired(replay(drive(pose_clock=wrong, topic=topic)))


@clocks
def test_discs_label_scans_on_any_clock(replay, wrong):
    located = [("/tf", tf(T0 + n, "map", "odom", x=100), T0 + n) for n in range(8)]
    entries = sorted(drive(scan_clock=wrong) + located, key=lambda entry: entry[2])
    labels = [each["label"] for each in replay(entries, landmark=["dock=103,0,1"])]
    assert labels == [False] * 20 + ["dock"] * 20 + [False] * 20


def test_a_clock_that_both_share_gives_the_times(replay, caplog):
    simulated = WRONG_CLOCKS["simulated"]
    messages = replay(drive(simulated, simulated))
    assert np.allclose([each["time"] for each in messages], simulated(TIMES))
    assert not caplog.text


def test_scans_that_a_jam_has_delayed_keep_their_stamps(replay):
    entries = [
        (topic, message, max(time, T0 + 5) if topic == "/scan" and time > T0 + 1 else time)
        for topic, message, time in drive()
    ]
    entries.sort(key=lambda entry: entry[2])
    assert_paired(replay([(*entry[:2], entry[2] + n / 1e6) for n, entry in enumerate(entries)]))


@clocks
def test_a_laser_on_its_own_clock_is_joined_to_another(replay, wrong):
    entries = drive()
    entries += [("/rear", scan(wrong(time), [1 + time]), T0 + time + 0.01) for time in TIMES]
    messages = replay(sorted(entries, key=lambda entry: entry[2]), scan_topic=["/scan", "/rear"])
    assert np.allclose([each["points"][2][0] for each in messages], 1 + TIMES, atol=0.02)


@clocks
def test_the_relay_pairs_what_the_worker_could_not(wrong):
    translator, parsed = Translator(RelaySettings(), Mountings([]), None), []
    for offset, (topic, message, time) in enumerate(drive(scan_clock=wrong)):
        record = SimpleNamespace(
            key=b"r1", value=as_json(message), offset=offset, timestamp=round(time * 1000)
        )
        parsed.append(translator.parse(topic[1:], 0, record))
    parsed.sort(key=lambda each: each.sent)
    messages = [json.loads(value) for each in parsed for value in translator.translate(each)]
    scans = [each for each in messages if "scan" in each]
    assert_paired([{"odometry": [each["time"] - T0]} | each for each in scans])
