"""Several files as one feed, and files of any compression."""

import gzip
import json
import resource
import tracemalloc

import pytest
from xopen import xopen

from stream_gp._apps.cli.inputs import Inputs
from stream_gp._io.files.options import ReadOptions

TABLE = "bag,x,y,label\n1,1,2,dock\n"


def feed(*paths, **options):
    inputs = Inputs([str(path) for path in paths], ReadOptions(**options))
    return [json.loads(value) for _, value in inputs.records()]


def log(*times):
    return "".join(f"FLASER 1 1 0 0 0 0 0 0 {time} host 0\n" for time in times)


def test_logs_are_robots_and_are_merged_by_time(saved):
    lines = "".join(f'{{"id": 1, "robot": "c", "time": {t}, "points": []}}\n' for t in (0.5, 4.5))
    read = feed(saved(log(2, 5, 4), "a.log"), saved(log(1, 3), "b.clf"), saved(lines, "c.jsonl"))
    assert "".join(message["robot"] for message in read) == "cbabcaa"
    assert [m["id"] for m in read if m["robot"] == "b"] == ["scan-0", "scan-1"]


def test_a_late_label_names_its_robot(saved):
    read = feed(saved(log(1), "a.log"), saved(log(2), "b.log"), delay=1, landmark=["x=0,0,1"])
    assert read[2:] == [{"id": "scan-0", "robot": robot, "label": "x"} for robot in "ab"]
    line = '{"id": 1, "robot": "r", "scan": {"ranges": [NaN]}, "label": "x", "key": "k"}'
    assert feed(saved(line), delay=1)[1] == {"key": "k", "id": 1, "robot": "r", "label": "x"}


def test_a_folder_is_read_in_natural_order_with_its_ids_kept_apart(saved, tmp_path, caplog):
    (tmp_path / "more").mkdir()
    for name in ("run10.csv", "run2.csv", "more/run2.csv", ".hidden.csv", "README.txt", "x.pkl"):
        saved(TABLE, name)
    saved("", "empty.csv")
    ids = [message["id"] for message in feed(tmp_path)]
    assert ids == ["more/run2.csv/1", f"{tmp_path.name}/run2.csv/1", "run10/1"]
    assert caplog.text.count("passing over this file") == 3


def test_columns_follow_the_first_table(saved, caplog):
    tables = [TABLE, "Y,bag,X,label\n2,1,1,dock\n", "bag,u,v,label\n1,1,2,dock\n"]
    read = feed(*(saved(table, f"{i}.csv") for i, table in enumerate(tables)))
    assert [message["points"] for message in read] == [[[1, 2]]] * 3
    assert "2.csv: taking the columns 'u', 'v' for 'x', 'y'" in caplog.text


def test_columns_that_match_only_in_part_are_refused(saved):
    with pytest.raises(ValueError, match="the columns 'y', 'z' do not match 'x', 'y'"):
        feed(saved(TABLE, "a.csv"), saved("bag,y,z,label\n1,1,2,dock\n", "b.csv"))


def test_more_logs_than_can_be_open_at_once(saved, tmp_path):
    for number in range(300):
        saved(log(1000 - 2 * number, 1001 - 2 * number), f"{number}.log")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert [message["time"] for message in feed(tmp_path)] == list(range(402, 1002))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_mistakes_are_named_before_anything_is_read(saved, tmp_path):
    one, other = saved(log(1), "a.log"), saved(TABLE, "b.csv")
    (tmp_path / "empty").mkdir()
    for paths, options, cause in [
        ([one, other], {"robot": "r"}, "--robot names the robot of one file"),
        ([one, one], {}, "given twice"),
        ([tmp_path / "empty"], {}, "holds no file"),
        ([one, tmp_path / "absent"], {}, "No such file"),
    ]:
        with pytest.raises((ValueError, OSError), match=cause):
            next(Inputs(list(map(str, paths)), ReadOptions(**options)).records())
    assert len(feed(one, other, label_column="label", north_up=True)) == 2


@pytest.mark.parametrize("kind", ["gz", "bz2", "xz", "zst"])
def test_compression_is_known_by_content(saved, tmp_path, kind):
    with xopen(packed := tmp_path / f"r1.log.{kind}", "w", threads=0) as file:
        file.write(log(*range(50)))
    assert {message["robot"] for message in feed(packed)} == {"r1"}
    assert len(feed(saved(packed.read_bytes()))) == len(feed(saved(log(*range(50)), "plain.gz")))
    with pytest.raises(ValueError, match="compressed data is damaged or cut short"):
        feed(saved(packed.read_bytes()[:-12]))


def test_blank_lines_take_no_memory_and_have_a_limit(saved, monkeypatch):
    monkeypatch.setattr("stream_gp._io.files.source._MOST_BLANK_LINES", 50_000)
    path = saved(gzip.compress(b" \n" * 50_000 + TABLE.encode()))
    feed(saved(TABLE, "warm"))
    tracemalloc.start()
    try:
        assert len(feed(path)) == 1
        assert tracemalloc.get_traced_memory()[1] < 2 << 20
    finally:
        tracemalloc.stop()
    with pytest.raises(ValueError, match="line 1: more than 50,000 blank lines"):
        feed(saved(gzip.compress(b"\n" * 50_001 + TABLE.encode())))


def test_a_label_that_is_true_in_one_file_and_a_name_in_another_is_refused(saved):
    files = [saved(f"bag,x,label\na,1,{n}\nb,2,1\n", f"{n}.csv") for n in (0, 2)]
    assert [each["label"] for each in feed(*files, labels="names")] == ["0", "1", "2", "1"]
    with pytest.raises(ValueError, match=r"0\.csv: its labels read as true and false"):
        feed(*files)
