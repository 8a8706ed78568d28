"""`stream-gp relay` on a real broker."""

import signal

import pytest

from stream_gp._apps.kafka.client import Writer
from stream_gp._apps.kafka.errors import BrokerError
from tests.support import ros
from tests.support.prometheus import fetch
from tests.support.relays import Command, Thread, messages, scans, times
from tests.support.ros import T0
from tests.support.workers import until


def test_backlogs_on_several_topics_and_partitions_come_out_in_order_of_time(site):
    site.create(3, "-scan")
    site.create(2, "-odom")
    robots = [b"r1", b"r2"]
    poses = [
        (r, ros.as_cdr(ros.odometry(T0 + n / 20, n, 0, 0))) for n in range(1200) for r in robots
    ]
    site.send(scans(robots, range(600)), topic=f"{site.topic}-scan")
    site.send(poses, topic=f"{site.topic}-odom")
    relay = Thread(site, "-scan", "-odom")
    until(lambda: relay.total("stream_gp_relay_records_total") == 3600)

    assert {record.key for record in site.read(site.topic)} == {b"depot"}
    newest = {}
    for message in messages(site):
        if "odometry" in message:
            newest[message["robot"]] = message["time"]
        else:
            assert 0 <= newest[message["robot"]] - message["time"] < 0.3
    assert relay.total("stream_gp_relay_lag") == 0


def test_one_robots_records_without_a_key_regain_their_order(site):
    site.create(3, "-scan")
    site.send(scans([None], range(900)), topic=f"{site.topic}-scan")
    assert all(site.offsets(f"{site.topic}-scan").values())
    relay = Thread(site, "-scan")
    until(lambda: relay.total("stream_gp_relay_records_total") == 900)
    assert times(site, "robot") == list(range(900))


def test_what_cannot_be_read_is_rejected_and_a_late_topic_is_waited_for(site, caplog):
    site.create(1, max_message_bytes=70_000)
    relay = Thread(site, "-scan")
    until(relay.probes.ready)
    assert "does not exist" in caplog.text
    site.create(1, "-scan")
    large = ros.as_json(ros.scan(T0, [1.2345] * 19_000))
    site.send([(b"r1", b"{"), (b"r1", large), *scans([b"r1"], [0])], topic=f"{site.topic}-scan")
    until(lambda: relay.total("stream_gp_relay_records_total"))

    first, second = site.read(f"{site.topic}.rejected")
    assert (first.key, first.value) == (b"r1", b"{")
    assert (
        dict(first.headers).items()
        >= {
            "stream_gp.reason": b"invalid_json",
            "stream_gp.topic": f"{site.topic}-scan".encode(),
            "stream_gp.offset": b"0",
        }.items()
    )
    assert b"max.message.bytes" in dict(second.headers)["stream_gp.detail"]
    assert relay.total("stream_gp_relay_rejected_total") == 2


@pytest.mark.parametrize("landed", [False, True])
def test_a_commit_whose_outcome_is_unknown_is_neither_lost_nor_repeated(site, monkeypatch, landed):
    site.create(1, "-scan")
    site.send([*scans([b"r1"], range(50)), (b"r1", b"{")], topic=f"{site.topic}-scan")
    commit = Writer.commit

    def fail_once(writer, outputs, *offsets):
        monkeypatch.undo()
        if landed:
            commit(writer, outputs, *offsets)
        else:
            writer._producer.begin_transaction()
            writer.send(outputs)
        raise BrokerError("no answer")

    monkeypatch.setattr(Writer, "commit", fail_once)
    relay = Thread(site, "-scan")
    until(lambda: relay.total("stream_gp_relay_failures_total"))
    site.send(scans([b"r1"], [50]), topic=f"{site.topic}-scan")
    until(lambda: 50 in times(site, "r1"))
    assert times(site, "r1") == list(range(51))
    assert len(site.read(f"{site.topic}.rejected")) == 1


def test_relays_share_the_partitions_and_a_frozen_one_repeats_nothing(site):
    source, robots = f"{site.topic}-scan", [b"r%d" % n for n in range(8)]
    site.create(2, "-scan")
    options = f"--from={source}", "--session-timeout=6", "--transaction-timeout=10"
    frozen, other = Command(site, *options), Command(site, *options)

    def shares():
        return [each.total("stream_gp_relay_partitions") for each in (frozen, other)]

    until(lambda: shares() == [1, 1])
    assert frozen.ready() and fetch(f"{frozen.url}/healthz")
    site.send(scans(robots, range(200)), topic=source)
    frozen.process.send_signal(signal.SIGSTOP)
    site.send(scans(robots, range(200, 300)), topic=source)
    until(lambda: other.total("stream_gp_relay_partitions") == 2)
    frozen.process.send_signal(signal.SIGCONT)
    site.send(scans(robots, range(300, 400)), topic=source)
    until(lambda: len(messages(site)) >= 8 * 400 and shares() == [1, 1])
    frozen.stop()
    other.stop()
    assert all(times(site, robot.decode()) == list(range(400)) for robot in robots)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--from={topic}"], "writes to it"), (["--from=a", "--robot-pattern=r"], "one group")],
)
def test_options_that_cannot_work_are_refused_in_a_line(site, options, cause):
    with pytest.raises(SystemExit, match=cause):
        site.run("relay", *(option.format(topic=site.topic) for option in options))


def test_mountings_from_tf_outlive_the_relay_that_read_them(site):
    for suffix in ("-tf_static", "-front", "-rear"):
        site.create(1, suffix)
    links = [ros.tf(0, "base_link", "front", x=0.5), ros.tf(0, "base_link", "rear", x=-2)]
    site.send([(b"r1", ros.as_cdr(link)) for link in links], topic=f"{site.topic}-tf_static")
    for step, records in enumerate([4, 2]):
        for frame in ("front", "rear"):
            value = ros.as_ros1(ros.scan(T0 + step, [1], frame=frame))
            site.send([(b"r1", value)], topic=f"{site.topic}-{frame}")
        relay = Thread(site, "-tf_static", "-front", "-rear")
        until(lambda r=relay, n=records: r.total("stream_gp_relay_records_total") == n)
        relay.close()
    assert [each["points"] for each in messages(site)] == [[[1.5, 0], [-1, 0]]] * 2
