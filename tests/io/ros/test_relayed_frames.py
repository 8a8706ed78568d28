"""The relay follows `/tf` and joins lasers, as a recording's reader does."""

import json
import math
from types import SimpleNamespace

import numpy as np
import pytest

from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._apps.relay.translator import Translator
from stream_gp._base.events import RefusedError
from stream_gp._io.ros.readings import Mountings
from tests.support import ros
from tests.support.ros import T0, odometry, scan, tf

MOUNTINGS = [
    ("/tf_static", tf(0, "base_link", "front", x=0.5)),
    ("/tf_static", tf(0, "base_link", "rear", x=-0.5, yaw=math.pi)),
]


@pytest.fixture
def translator():
    return Translator(RelaySettings(), Mountings([]), None)


def relayed(translator, entries, form=ros.as_json, key=b"r1"):
    parsed = [
        translator.parse(
            topic[1:], 0, SimpleNamespace(key=key, value=form(m), offset=n, timestamp=n)
        )
        for n, (topic, m) in enumerate(entries)
    ]
    parsed.sort(key=lambda each: each.time)
    return [json.loads(value) for each in parsed for value in translator.translate(each)]


@pytest.mark.parametrize("form", [ros.as_json, ros.as_cdr, ros.as_ros1])
def test_a_drive_gives_the_points_that_its_recording_does(translator, replay, form):
    entries = list(MOUNTINGS)
    for time in np.arange(0, 2, 0.1).tolist():
        entries += [
            ("/tf", tf(T0 + time, "odom", "base_link", time, 0, time / 2)),
            ("/tf", tf(T0 + time + 0.05, "odom", "base_link", time + 0.05, 0, time / 2)),
            ("/front", scan(T0 + time, [9.5 - time], frame="front")),
            ("/rear", scan(T0 + time + 0.04, [4.54 + time], frame="rear")),
        ]
    messages, recorded = (
        relayed(translator, entries, form),
        replay(entries, scan_topic=["/front", "/rear"]),
    )
    assert [m["points"] for m in messages if "id" in m] == [m["points"] for m in recorded]
    assert [m["odometry"] for m in messages if "id" not in m][::2] == [
        m["odometry"] for m in recorded
    ]


def test_each_robot_has_its_own_frames_and_they_outlive_a_restart(translator):
    relayed(translator, [*MOUNTINGS, ("/tf", tf(T0, "odom", "base_link", 1))])
    translator.restart(translator.changed_frames())
    entries = [("/odom", odometry(T0 + 1, 99, 0, 0)), ("/scan", scan(T0 + 1, frame="front"))]
    (bag,) = relayed(translator, entries)  # its odometry is still that of /tf
    assert bag["scan"]["mount"] == [0.5, 0, 0] and not translator.changed_frames()
    assert "mount" not in relayed(translator, entries, key=b"r2")[1]["scan"]


def test_an_odometry_topic_takes_over_only_when_tf_falls_silent(translator):
    entries = [("/tf", tf(T0 + n, "odom", "base_link", 1)) for n in range(3)]
    entries += [("/odom", odometry(T0 + n + 0.5, 2, 0, 0)) for n in range(10)]
    assert [m["odometry"][0] for m in relayed(translator, entries)] == [1] * 3 + [2] * 3


def test_a_malformed_scan_is_refused_itself_and_not_the_one_that_it_would_join(translator):
    relayed(translator, [("/front", scan(T0))])
    with pytest.raises(RefusedError, match="flat list"):
        relayed(translator, [("/rear", scan(T0 + 0.1) | {"ranges": [[1]]})])
    assert len(relayed(translator, [("/front", scan(T0 + 0.1))])) == 1
