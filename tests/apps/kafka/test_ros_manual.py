"""docs/ros.md's walk from a recording to live events, as typed but for the addresses."""

import json
import math
import re
import subprocess
import sys
from contextlib import ExitStack
from itertools import groupby

import numpy as np

from stream_gp import datasets
from tests.support import ros
from tests.support.manual import ROOT, activated, blocks
from tests.support.workers import until

PAGE = ROOT / "docs/ros.md"
TOUR, LIVE = 1300, 500  # scans, four a second
AHEAD = 0.2  # metres from the robot's origin to its laser, which is upside down


def as_ros(x):
    """The simulated laser's scan, and the pose of the robot that it is mounted on."""
    scan, (east, north, heading) = x["scan"], x["odometry"]
    base = east - AHEAD * math.cos(heading), north - AHEAD * math.sin(heading), heading
    return ros.scan(x["time"], scan["ranges"], -scan["start"], -scan["step"]), base


def write_tour(folder, tour):
    entries = [("/tf_static", ros.tf(0, "base_link", "laser", x=AHEAD, roll=math.pi))]
    for x, _ in tour:
        scan, base = as_ros(x)
        entries += [("/tf", ros.tf(x["time"], "odom", "base_link", *base)), ("/scan", scan)]
    ros.record(folder / "tour", entries)
    rows = ["start,end,label"]
    for label, visit in groupby(tour, lambda pair: pair[1]):
        times = [x["time"] for x, _ in visit]
        rows.append(f"{times[0]},{times[-1]},{label}")
    (folder / "visits.csv").write_text("\n".join(rows))


def test_a_recording_becomes_live_events_though_the_relay_is_killed(site, tmp_path):
    fleet = list(datasets.Fleet(2 * TOUR, robots=2))
    write_tour(tmp_path, fleet[::2])
    live = fleet[1::2][:LIVE]

    def typed(language):
        texts = (text for _, text in blocks(PAGE, language) if re.search(r"depot\.model|127", text))
        return [text.replace("127.0.0.1:9092", site.broker.address) for text in texts]

    def bridge(pairs):
        for topic, part in ("ros.odom", 1), ("ros.scan", 0):
            made = ((x["time"], as_ros(x)[part]) for x, _ in pairs)
            made = (ros.odometry(time, *each) if part else each for time, each in made)
            site.send([(b"r2", ros.as_rosbridge(each)) for each in made], topic=topic)

    learn, servers, seed = typed("bash")
    serve, relay = servers.replace("\\\n", "").splitlines()
    shell = {"cwd": tmp_path, "env": activated(STREAM_GP_METRICS_PORT="0"), "text": True}
    for name in ("ros.scan", "ros.odom", "labels"):
        site.admin.create_topics({name: {"num_partitions": 2, "replication_factor": 1}})

    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, **shell, **options))
            stack.callback(process.kill)
            return process

        subprocess.run(["sh", "-ec", learn], check=True, **shell)
        worker = start("sh", "-c", f"exec {serve}", stderr=subprocess.PIPE)
        first = start("sh", "-c", f"exec {relay}")
        assert any('"serving"' in line for line in worker.stderr)
        subprocess.run(["sh", "-ec", seed], check=True, **shell)
        with (events := tmp_path / "events").open("w") as out:
            start(sys.executable, "-c", *typed("python"), stdout=out)

        bridge(live[:100])
        until(lambda: site.read("scans.predictions"))
        bridge(live[100:300])
        first.kill()
        bridge(live[300:])
        start("sh", "-c", f"exec {relay}")
        until(lambda: len(site.read("scans.predictions")) >= LIVE)

        answers = [json.loads(record.value) for record in site.read("scans.predictions")]
        assert [answer["time"] for answer in answers] == [x["time"] for x, _ in live]
        assert sum(b'"odometry"' in (record.value or b"") for record in site.read("scans")) == LIVE
        assert not site.read("scans.rejected")
        assert (
            np.mean([a["prediction"] == y for a, (_, y) in zip(answers, live, strict=True)]) > 0.7
        )

        entries = [answer for answer in answers if "entered" in answer]
        lines = [f"r2 entered {each['entered']} at {each['time']}" for each in entries]
        until(lambda: events.read_text().splitlines() == lines)
        rooms = [room for room, _ in groupby(y for _, y in live) if room]
        entered = [each["entered"] for each in entries]
        assert len(entered) >= 2 and entered in (rooms, rooms[1:], rooms[:-1], rooms[1:-1])
