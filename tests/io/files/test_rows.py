"""Tables with whole rows, missing points, joined files and columns that give the answer away."""

import re

import numpy as np
import pytest

from stream_gp import datasets

SCANS = "id,r0,r1,r2,r3,label\n1,1.0,2.0,inf,4.0,dock\n2,3.0,,NaN,-Infinity,false\n"


def test_a_scan_on_each_row(messages, saved):
    assert messages(SCANS, row="scan") == [
        {"id": "1", "points": [[1, 0], [0, 2], [0, -4]], "label": "dock"},
        {"id": "2", "points": [[3, 0]], "label": False},
    ]
    first = messages(SCANS, row="scan", field_of_view=270, max_range=3, robot="r1")[0]
    assert np.array(first["points"]) == pytest.approx(np.array([[-1, -1], [2, -2]]) / 2**0.5, 1e-5)
    assert first["robot"] == "r1"
    assert messages(SCANS, row="signature")[0]["signature"] == [1, 2, 4, 4]
    x, label = next(iter(datasets.Table(saved(SCANS), row="scan")))
    assert (x["ranges"][:2], label) == ([1, 2], "dock")


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x1,y1,x2,y2,label\n1,2,3,4,a\n5,6,,,b\n", {}),
        ("x1,x2,y1,y2,label\n1,3,2,4,a\n5,nan,6,nan,b\n", {}),
        ("f1,f2,f3,f4,class\n1,2,3,4,a\n5,6,7,?,b\n", {"drop_missing": True}),
        ("a,1,2,3,4\nb,5,6\n", {"label_column": "1"}),
    ],
)
def test_a_bag_on_each_row(messages, content, options):
    read = messages(content, row="bag", **options)
    assert [(m["points"], m["label"]) for m in read] == [([[1, 2], [3, 4]], "a"), ([[5, 6]], "b")]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("x1,y1,x2,y2\n1,2,3,\n", {"row": "bag"}, "line 2: point 2 lacks a coordinate"),
        ("a,b,c\n1,2,3\n", {"row": "bag"}, "do not make points of 2"),
        (SCANS + "1,1,1,1,1,dock\n", {"row": "scan"}, "bag '1' is on line 2 too"),
        (SCANS, {}, "if each row is a whole scan or bag, give --row"),
        ("r0,r1\n1,2\n", {}, "give --row scan or --row bag"),
        (SCANS, {"point_size": 2}, "needs --row bag"),
        (SCANS, {"max_range": 2}, "need --row scan"),
        ("bag,x\na,nan\n", {}, "--drop-missing"),
    ],
)
def test_faults_name_the_way_out(messages, content, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        messages(content, **options)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ("r1,r10,r2,label\n1,2,3,a\n", "'r10' stands before 'r2'"),
        ("r1,r2,label\n-,-,\n1,2,a\n", "line 2: a row that holds no number"),
        ("r1,r2,move\n1,2,left\n", "taking column 'move' as the label"),
    ],
)
def test_a_doubtful_row_is_noted(messages, caplog, content, note):
    messages(content, row="scan")
    assert note in caplog.text


def test_public_tables_need_only_the_row_option(data, messages):
    rings = messages((data / "sensor_readings_24.data").read_bytes(), row="scan")
    assert (len(rings), len(rings[0]["points"])) == (5456, 24)
    assert len({ring["label"] for ring in rings}) == 4
    digits = messages((data / "pendigits.tra").read_bytes(), row="bag")
    assert (len(digits), digits[0]["points"][:2]) == (7494, [[47, 100], [27, 81]])
    assert {digit["label"] for digit in digits} == set("0123456789")


@pytest.mark.parametrize("gap", ["nan,nan", "NaN,1", ",", "inf,-inf", "?,2", "1,NA"])
def test_an_option_drops_points_that_are_missing(messages, gap):
    content = f"bag,x,y,label\na,1,2,dock\na,{gap},dock\na,3,4,dock\nb,{gap},false\n"
    read = messages(content, drop_missing=True)
    assert [message["points"] for message in read] == [[[1, 2], [3, 4]], []]


PART = "1,1,dock\n1,2,dock\n2,5,hall\n2,6,hall\n"


@pytest.mark.parametrize(
    ("rows", "noted"),
    [
        (PART + PART, True),
        ("1,1,dock\nbag,x,label\n1,2,dock\n", True),
        (PART + "bag,x,label\n3,1,dock\n", False),
        ("1,1,dock\n2,5,hall\n" * 4, False),
    ],
)
def test_ids_that_start_again_are_noted(messages, caplog, rows, noted):
    messages("bag,x,label\n" + rows)
    assert caplog.text.count("if the ids start again") == noted


@pytest.mark.parametrize("name", ["pointClass", "Target", "is positive"])
def test_a_column_headed_like_a_label_is_noted(messages, caplog, name):
    messages(f"bag,x,{name},label\na,1,0,1\na,5,1,1\nb,1,0,0\n")
    assert caplog.text.count(f"column {name!r}") == 1


@pytest.mark.parametrize(("marks", "noted"), [((0, 1), True), ((1, 1), False)])
def test_a_column_that_tells_the_label_is_noted_whatever_its_heading(
    messages, caplog, marks, noted
):
    rows = (f"{i},{i},{j * marks[i % 2]},{i % 2}\n" for i in range(12) for j in (0, 1))
    content = "bag,x,w,label\n" + "".join(rows)
    messages(content, ignore_column=["w"])
    assert not caplog.text
    messages(content)
    assert ("column 'w' alone tells" in caplog.text) == noted


def test_a_pose_beside_the_ranges_is_not_taken_for_ranges_in_silence(messages, caplog):
    table = "x,y,r0,r1,r2,label\n5,5,1,2,3,dock\n"
    assert len(messages(table, row="scan", ignore_column=["x", "y"])[0]["points"]) == 3
    assert not caplog.text
    with pytest.raises(ValueError, match="'x', 'y' would be read among the numbered readings"):
        messages(table, row="scan")


def test_joined_files_whose_ids_start_again_are_refused(messages):
    with pytest.raises(ValueError, match="line 8: bag '1' is on line 2 too, under another header"):
        messages(2 * ("bag,x,label\n" + PART))


def test_readings_whose_headings_were_sorted_as_text_are_put_in_order(messages):
    assert messages("r1,r10,r2\n1,10,2\n", row="signature")[0]["signature"] == [1, 2, 10]
