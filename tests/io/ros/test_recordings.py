"""Recordings as files: their formats, their topics, their size, and what can be wrong with them."""

import gzip
import math
import shutil
import sqlite3
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest
from river import evaluate, metrics

from stream_gp import SiteClassifier, datasets
from tests.support.ros import T0, cloud, odometry, record, scan, tf

FORMATS = ["r1.bag", "r1", "r1.db3", "r1.mcap"]


def drive(scans, start=T0):
    yield "/tf_static", tf(0, "base_link", "laser", x=0.5)
    for step in range(scans):
        yield "/tf", tf(start + step / 10, "odom", "base_link", x=step)
        yield "/scan", scan(start + step / 10, [1 + step % 7, 2] * 30)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_messages(name, tmp_path, read):
    messages = read(record(tmp_path / name, drive(200)))
    assert [each["odometry"][0] for each in messages] == list(range(200))
    assert messages[3] | {"points": messages[3]["points"][:2]} == {
        "id": "scan-3",
        "robot": "r1",
        "time": T0 + 0.3,
        "points": [[4.5, 0], [0.5, 2]],
        "odometry": [3, 0, 0],
    }


@pytest.mark.parametrize(
    ("name", "compression"),
    [("a.bag", "BZ2"), ("a.bag", "LZ4"), ("a", "FILE"), ("a", "MESSAGE"), ("a.mcap", "STORAGE")],
)
def test_the_recorders_own_compression_is_read(name, compression, tmp_path, read):
    messages = read(record(tmp_path / name, drive(50), compression))
    assert [each["odometry"][0] for each in messages] == list(range(50))


def test_a_database_that_the_recorder_left_open_is_noted(tmp_path, read, caplog):
    path = record(tmp_path / "r1.db3", drive(2))
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        with database:
            database.execute(
                "INSERT INTO messages SELECT id + 9, topic_id, 9e12, data FROM messages"
            )
        assert len(read(path)) == 2
    assert "-wal file" in caplog.text and len(read(path)) == 4


def test_several_recordings_are_one_feed_in_order_of_their_stamps(tmp_path, read):
    record(tmp_path / "a.bag", drive(3, T0 + 0.05))
    record(tmp_path / "b", drive(3))
    assert "".join(each["robot"] for each in read(tmp_path)) == "bababa"
    assert read(tmp_path / "b", robot="r7")[0]["robot"] == "r7"


def test_a_ros_1_bag_that_was_written_topic_by_topic_is_read_in_order_of_time(replay):
    poses = [("/odom", odometry(T0 + n, n, 0, 0), T0 + n) for n in range(300)]
    scans = [("/scan", scan(T0 + n, [1] * 100), T0 + n) for n in range(300)]
    assert [each["odometry"][0] for each in replay(poses + scans)] == list(range(300))


def test_beams_that_are_not_finite_or_not_within_the_limits_are_no_return(replay):
    ranges = [math.inf, -math.inf, math.nan, 0, 0.09, 0.1, 5.6, 5.61]
    entries = [("/scan", scan(T0, ranges, step=0.0, limits=(0.1, 5.6)))]
    assert replay(entries)[0]["points"] == [[0.1, 0], [5.6, 0]]
    assert replay(entries, emit="scan")[0]["scan"]["ranges"] == [None] * 5 + [0.1, 5.6, None]
    assert replay(entries, max_range=5.6)[0]["points"] == [[0.1, 0]]


def test_a_scan_without_a_stamp_goes_by_the_recorders_clock(replay):
    assert replay([("/scan", scan(0), 77.5)])[0]["time"] == 77.5


def test_a_laser_is_chosen_before_clouds_and_several_are_listed(replay):
    entries = [("/points", cloud(T0, [[1, 2, 3]])), ("/front", scan(T0))]
    assert replay(entries)[0]["points"] == [[1, 0], [0, 2]]
    assert replay(entries, scan_topic=["points"])[0]["points"] == [[1, 2, 3]]
    with pytest.raises(ValueError, match=r"--scan-topic.*/front.*/rear.*/points"):
        replay([*entries, ("/rear", scan(T0))])
    with pytest.raises(ValueError, match=r"cannot be /scan; there are /front \(1"):
        replay(entries, scan_topic=["/scan"])
    with pytest.raises(ValueError, match=r"no topic has LaserScan.*/chatter"):
        replay([("/chatter", {"data": "hello"})])


def test_each_recording_takes_those_of_the_chosen_topics_that_it_has(tmp_path, read, caplog):
    for robot in ("r1", "r2"):
        record(tmp_path / robot, [(f"/{robot}/{end}", scan(T0)) for end in ("scan", "raw")])
    messages = read(tmp_path, scan_topic=["/r1/scan", "/r2/scan"])
    assert [(each["robot"], len(each["points"])) for each in messages] == [("r1", 2), ("r2", 2)]
    assert "no /r2/scan, so only /r1/scan is read" in caplog.text


def test_untracked_scans_are_given_as_a_laser_logs_are(replay):
    entries = [("/odom", odometry(T0, 3, 4, math.pi / 2)), ("/scan", scan(T0, [1, None]))]
    (north_up,) = replay(entries, north_up=True)
    assert "robot" not in north_up and north_up["odometry"] == [3, 4, 0]
    assert np.allclose(north_up["points"], [[0, 1]])
    assert replay(entries, emit="signature")[0]["signature"] == [1, 30]


@pytest.mark.parametrize("name", ["r1.bag", "r1.db3", "r1.mcap"])
def test_memory_does_not_grow_with_the_recording(name, tmp_path):
    def held(scans):
        (tmp_path / str(scans)).mkdir()
        idle = (("/tf", tf(T0 + n / 100, "base_link", "wheel")) for n in range(10 * scans))
        entries = (e for pair in zip(drive(5 * scans), idle, strict=False) for e in pair)
        bags = iter(datasets.Recording(record(tmp_path / str(scans) / name, entries)))
        tracemalloc.start()
        try:
            assert next(bags)
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    held(1)  # imports
    assert held(800) - held(400) < 8000 * 50  # bytes a message; an index of them takes 150


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_recording_that_is_cut_short_says_so(name, share, tmp_path, read):
    path = record(tmp_path / name, drive(200))
    file = next(path.glob("*.db3")) if path.is_dir() else path
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(ValueError, match=r"r1.*: the recording is damaged or cut short"):
        read(path)


def test_damage_in_the_middle_says_how_far_the_recording_was_read(tmp_path, read):
    path = record(tmp_path / "r1.db3", drive(20))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE messages SET data = substr(data, 1, 50) WHERE id = 21")
    with pytest.raises(ValueError, match="damaged or cut short after 19 messages"):
        read(path)


def test_messages_that_the_metadata_lists_and_the_storage_lacks_are_noted(tmp_path, read, caplog):
    path = record(tmp_path / "r1", drive(20))
    with closing(sqlite3.connect(path / "r1.db3")) as database, database:
        database.execute("DELETE FROM messages WHERE id > 21")
    assert len(read(path)) == 10
    assert "/scan should have 20 messages, but has 10" in caplog.text


def test_a_compressed_or_renamed_recording_is_to_be_unpacked(tmp_path, read):
    path = record(tmp_path / "r1.bag", drive(2))
    (tmp_path / "r1.bag.gz").write_bytes(gzip.compress(path.read_bytes()))
    for other in (tmp_path / "r1.bag.gz", shutil.copy(path, tmp_path / "r1.bag.active")):
        with pytest.raises(ValueError, match=r"a file named \.bag"):
            read(other)


def test_the_missing_extra_is_named(tmp_path, read, monkeypatch):
    path = record(tmp_path / "r1.bag", drive(2))
    monkeypatch.setitem(sys.modules, "rosbags", None)
    with pytest.raises(ValueError, match=r"pip install 'stream-gp\[ros\]'"):
        read(path)


def test_the_data_set_gives_what_the_commands_do(tmp_path, read):
    path, labels = record(tmp_path / "r1.mcap", drive(3)), tmp_path / "labels.csv"
    labels.write_text(f"start,end,label\n{T0},{T0 + 0.1},dock\n")
    pairs = list(datasets.Recording(path, label_file=labels, robot="r2"))
    assert [y for _, y in pairs] == ["dock", "dock", None]
    assert [x | {"id": f"scan-{n}"} for n, (x, _) in enumerate(pairs)] == [
        each | {"odometry": tuple(each["odometry"])} for each in read(path, robot="r2")
    ]


def test_real_recordings(data, read, caplog):
    walker = read(data / "ros/walker")
    assert len(walker) == 102 and walker[0]["time"] == 1396.425
    assert walker[0]["points"][0] == pytest.approx([0.2058 - 0.064, 0], abs=1e-4)
    from_topic = read(data / "ros/walker", odom_topic="/odom")
    assert np.allclose(*([m["odometry"] for m in each] for each in (walker, from_topic)), atol=1e-3)
    assert not caplog.text

    scans, clouds = (read(data / "ros/sick.bag", scan_topic=t) for t in (None, ["/cloud"]))
    assert len(scans) == len(clouds) == 89
    far = [point for point in clouds[0]["points"] if math.hypot(*point) > 0.0501]
    assert np.allclose([p for p in scans[0]["points"] if math.hypot(*p) > 0.0501], far, atol=1e-3)
    assert all("go without odometry" in note for note in caplog.messages)

    both = read(data / "ros/two-lasers.bag", scan_topic=["/front_scan", "/rear_scan"])
    assert len(both) == 331 and "give --mounting" in caplog.text
    assert min(math.hypot(*point) for each in both for point in each["points"]) > 0.0199


def test_a_real_recording_runs_under_rivers_harness(data):
    recording = datasets.Recording(
        data / "ros/walker", landmarks={"pen": (0, -2, 1)}, map_frame="odom"
    )
    model = SiteClassifier()
    accuracy = evaluate.progressive_val_score(recording, model, metrics.Accuracy(), delay=5)
    assert accuracy.get() > 0.8 and model.predict_one(next(iter(recording))[0]) == "pen"
