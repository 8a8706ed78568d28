"""`stream-gp ros` in a fleet: a real drive, a real master, a real broker and a worker."""

import json
from contextlib import closing

import pytest

from tests.apps.ros.drives import Drive, positions
from tests.support import require, ros
from tests.support.broker import HOW_TO_GET, Broker, available
from tests.support.live import TEXT, Robot
from tests.support.service import Site
from tests.support.workers import until


@pytest.fixture
def site(tmp_path):
    """It has a broker of its own, to kill."""
    require(available(), HOW_TO_GET)
    with Broker() as broker, closing(Site(broker, tmp_path)) as opened:
        until(opened.spawn("--timeout=5").ready)
        yield opened


def test_a_drive_through_kafka_outlives_the_broker_and_the_node(world, wean, site):
    options = *site.arguments, "--key=wean", "--robot=r1", "--timeout=5"
    robot, node = Robot(world), world.node(*options)
    robot.advertise("/tf_static", ros.TF, "latched")
    robot.publish("/tf_static", ros.tf(0, "base_link", "laser", x=0.25))
    robot.advertise("stream_gp/label", TEXT)
    drive = Drive(robot, wean)
    drive.connect()
    drive.run(range(200))

    def stand(number, condition):
        """Scans go on coming while the robot stands."""
        until(lambda: drive.stand(number) or condition())

    stand(199, lambda: drive.stood > 5 and robot.status["state"] == "placed")
    others = [{"id": 1, "robot": "r2", "points": [[1, 1]]}, {"place": "hall", "robot": "r1"}]
    site.send([(b"wean", json.dumps(each).encode()) for each in others])
    stand(199, lambda: robot.landmarks[-1] == "hall")
    answers = [json.loads(each.value) for each in site.read(f"{site.topic}.predictions")]
    placed = {each["time"]: tuple(each["pose"][:2]) for each in answers if "pose" in each}
    assert set(positions(robot)) & set(wean.times)
    assert all(placed.get(stamp, at) == at for stamp, at in positions(robot).items())
    assert {each["robot"] for each in robot.events} == {"r1"}

    node.close()  # the site does not tell of the entry again
    robot.heard["stream_gp/landmark"].clear()
    node = world.node(*options)
    stand(199, lambda: robot.landmarks[-2:] == ["", "hall"])

    site.broker.kill()
    stand(199, lambda: robot.landmarks[-1] == "" and "Kafka" in robot.status["message"])
    known = set(positions(robot))
    until(lambda: robot.has_subscriber("stream_gp/label"))
    for number in range(200, 290):
        drive.step(number)
    stand(289, lambda: drive.stood > 5)
    robot.publish("stream_gp/label", {"data": "lift"})
    stand(289, lambda: drive.stood > 10 and robot.status["labels"] == "1")
    assert robot.status["level"] == 2
    site.broker.start()
    site.reconnect()
    stand(289, lambda: set(positions(robot)) - known and robot.status["level"] == 0)
    assert not set(positions(robot)) & set(wean.times[200:290])  # those answers came too late
    assert [e.get("stale") for e in robot.events if e["event"] == "left"][-1] is True
    node.stop()

    sent = [json.loads(record.value) for record in site.read(site.topic) if not record.headers]
    scans = {(each["id"], each["time"]) for each in sent if "scan" in each}
    (label,) = {(each["id"], each["label"]) for each in sent if "label" in each}
    assert len(dict(scans)) == len(scans) and label[0] in dict(scans) and label[1] == "lift"
    rejected = site.read(f"{site.topic}.rejected")
    assert {dict(each.headers)["stream_gp.reason"][:9] for each in rejected} <= {b"duplicate"}
