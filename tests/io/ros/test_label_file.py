import json

import pytest

from tests.support.ros import T0, odometry, record, scan

CLEAN = f"start,end,label\n{T0 + 0.5},{T0 + 2},dock\n{T0 + 4},{T0 + 4},false\n"
LABELS = [None, "dock", "dock", None, False]


@pytest.fixture
def labels(tmp_path, read):
    """The labels that this table gives to two robots' scans, which are a second apart."""
    entries = [("/odom", odometry(T0 + n, 0, 0, 0, child="laser")) for n in range(5)]
    entries += [("/scan", scan(T0 + n)) for n in range(5)]
    paths = [record(tmp_path / f"{name}.bag", entries) for name in ("r1", "r2")]

    def labels(text, robot="r1", encoding="utf-8"):
        (tmp_path / "labels.csv").write_text(text, encoding)
        messages = read(*paths, label_file=str(tmp_path / "labels.csv"))
        return [each.get("label") for each in messages if each["robot"] == robot]

    return labels


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ",").replace("false", "FALSE"),
        "Visits\n\n" + CLEAN.replace(",", "\t").replace("start", " Start ") + "\t\t\n",
        CLEAN + CLEAN + f"{T0},{T0},\n",
        "label,note,end,start\n"
        'dock,"by the door,\nleft",2023-11-14T23:13:22+01:00,2023-11-14 22:13:20.5\n'
        "False,,2023-11-14T22:13:24Z,2023-11-14T22:13:24Z\n",
    ],
)
def test_bags_in_an_interval_get_its_label_however_the_table_was_saved(labels, text, caplog):
    assert labels(text) == labels(text, "r2", "utf-16") == LABELS
    assert not caplog.text


def test_a_row_may_name_its_robot(labels):
    text = f"robot,start,end,label\nr2,{T0},{T0 + 1},dock\n,{T0 + 4},{T0 + 9},hall\n"
    assert labels(text) == [None, None, None, None, "hall"]
    assert labels(text, "r2") == ["dock", "dock", None, None, "hall"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("start,end,label\n0,4,dock\n", f"it starts at 0.000, and the bags are stamped {T0}.000"),
        (f"robot,start,end,label\nR1,{T0},{T0},dock\n", "the robots are 'r1', 'r2', not 'R1'"),
        (CLEAN + f"{T0},{T0 + 3},hall\n", "line 4 overlaps line 2"),
    ],
)
def test_intervals_that_miss_or_overlap_are_noted(labels, text, note, caplog):
    labels(text)
    assert note in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("from,to,label\n1,2,dock\n", "the columns start, end and label"),
        ("start,end,label\n", "no interval"),
        ("start,end,label\n2,1,dock\n", "line 2: the interval ends before it starts"),
        ("start,end,label\n01/02/2024,1,dock\n", "line 2: '01/02/2024' is neither"),
        ("start,end,label\n1,,dock\n", "line 2: '' is neither"),
        ("start,end,label\n1,5,2,5,dock\n", "line 2: the header has 3 cells, and this row has 5"),
    ],
)
def test_a_faulty_table_names_its_line(labels, text, cause):
    with pytest.raises(ValueError, match=cause):
        labels(text)


def test_json_lines_are_labelled_by_their_times(tmp_path, read):
    lines = [{"id": n, "robot": "r1", "time": T0 + n, "points": [[1, 2]]} for n in range(5)]
    (tmp_path / "feed.jsonl").write_text("\n".join(map(json.dumps, lines)))
    (tmp_path / "labels.csv").write_text(CLEAN)
    messages = read(tmp_path / "feed.jsonl", label_file=str(tmp_path / "labels.csv"))
    assert [each.pop("label", None) for each in messages] == LABELS and messages == lines


def test_a_robots_rows_label_its_recording_when_nothing_is_tracked(labels, tmp_path, read):
    labels(f"start,end,label,robot\n{T0},{T0},dock,r2\n")
    messages = read(tmp_path, label_file=str(tmp_path / "labels.csv"), untracked=True)
    assert [each["id"] for each in messages if "label" in each] == ["r2/scan-0"]


def test_a_column_that_may_name_the_robot_is_not_ignored(labels):
    text = f"start,end,label,Robot ID\n{T0},{T0},dock,r2\n"
    assert (labels(text)[0], labels(text, "r2")[0]) == (None, "dock")
    with pytest.raises(ValueError, match="if the column 'Which robot' is the robot, head it robot"):
        labels(text.replace("Robot ID", "Which robot"))
