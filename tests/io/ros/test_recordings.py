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
from tests.support.ros import T0, cloud, echoes, odometry, record, scan, tf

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


def test_a_database_that_the_recorder_left_open_is_read_whole(tmp_path, read):
    path = record(tmp_path / "r1.db3", drive(2))
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        with database:
            database.execute(
                "INSERT INTO messages SELECT id + 9, topic_id, 9e12, data FROM messages"
            )
        stored = path.read_bytes()
        assert len(read(path)) == 4 and path.read_bytes() == stored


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
    with pytest.raises(ValueError, match="damaged or cut short after 20 messages"):
        read(path)


def test_messages_that_the_metadata_lists_and_the_storage_lacks_are_noted(tmp_path, read, caplog):
    path = record(tmp_path / "r1", drive(20))
    with closing(sqlite3.connect(path / "r1.db3")) as database, database:
        database.execute("DELETE FROM messages WHERE id > 21")
    assert len(read(path)) == 10
    assert "/scan should have 20 messages, but has 10" in caplog.text


def test_a_compressed_recording_is_to_be_unpacked(tmp_path, read):
    path = record(tmp_path / "r1.bag", drive(2))
    (tmp_path / "r1.bag.gz").write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(ValueError, match=r"a file named \.bag"):
        read(tmp_path / "r1.bag.gz")


def test_a_bag_that_is_still_active_is_read_or_to_be_indexed(tmp_path, read):
    path = shutil.move(record(tmp_path / "r1.bag", drive(2)), tmp_path / "r1.bag.active")
    assert len(read(path)) == 2
    before, _, after = path.read_bytes().partition(b"index_pos=")
    path.write_bytes(before + b"index_pos=" + bytes(8) + after[8:])
    with pytest.raises(ValueError, match="rosbag reindex"):
        read(path)


@pytest.mark.parametrize("name", ["r1.db3", "r1.mcap"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("storage_identifier: ", "storage_identifier: '' #"),
        ("version: 9", "version: 99"),
        ("- r1.", "- renamed."),
        ("  duration:", "\0"),
    ],
)
def test_a_whole_recording_is_read_whatever_its_metadata_says(name, old, new, tmp_path, read):
    metadata = record(tmp_path / name, drive(6)).with_name("metadata.yaml")
    assert old in metadata.read_text()
    metadata.write_text(metadata.read_text().replace(old, new))
    assert len(read(metadata.parent)) == 6


def split(folder, names, starts):
    """Only the first part has the mounting."""
    (folder / "parts").mkdir()
    for number, (name, start) in enumerate(zip(names, starts, strict=True)):
        entries = list(drive(3, T0 + start))[bool(number) :]
        timed = [(*entry, T0 + start + n / 20) for n, entry in enumerate(entries)]
        record(folder / name, timed).rename(folder / "parts" / name)
    return folder / "parts"


@pytest.mark.parametrize(
    "pattern",
    ["tour_{}.bag", "tour_{}.mcap", "tour_{}.db3", "tour_2024-05-01-10-00-{0:02}_{0}.bag"],
)
def test_the_parts_of_a_recording_are_one_robot(pattern, tmp_path, read):
    folder = split(tmp_path, [pattern.format(n) for n in (9, 10, 11)], [0, 0.3, 0.6])
    messages = read(folder)
    assert [(m["id"], m["robot"], m["points"][0][0] % 1) for m in messages] == [
        (f"scan-{n}", "tour", 0.5) for n in range(9)
    ]
    assert read(*sorted(folder.iterdir()), robot="tour") == messages
    assert [x["points"] for x, _ in datasets.Recording(folder)] == [m["points"] for m in messages]
    assert [m["points"] for m in read(folder / pattern.format(11))] == [
        m["points"] for m in messages[6:]
    ]


@pytest.mark.parametrize("starts", [[3, 0], [0, 600]])
def test_numbered_recordings_that_do_not_follow_on_are_other_robots(starts, tmp_path, read):
    folder = split(tmp_path, ["robot_1.bag", "robot_2.bag"], starts)
    assert {each["robot"] for each in read(folder)} == {"robot_1", "robot_2"}
    with pytest.raises(ValueError, match="several recordings"):
        list(datasets.Recording(folder))


@pytest.mark.parametrize("filler", [5.5, 5.49])
def test_a_drivers_filler_is_no_return_but_a_lone_beam_at_the_limit_is_one(replay, filler):
    for ranges, returns in ([2] * 120 + [filler] * 60, 120), ([2] * 179 + [filler], 180):
        entries = [("/scan", scan(T0, ranges, step=0.01, limits=(0.1, 5.5)))]
        assert len(replay(entries)[0]["points"]) == returns
        assert len(replay(entries, max_range=9)[0]["points"]) == returns


def test_the_first_echo_of_each_beam_is_read_unless_there_is_a_plain_scan(replay):
    entries = [("/echoes", echoes(T0, [[2, 4], [], [3]], step=math.pi / 4))]
    assert np.allclose(replay(entries)[0]["points"], [[2, 0], [0, 3]])
    assert replay([*entries, ("/scan", scan(T0, [7]))])[0]["points"] == [[7, 0]]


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
