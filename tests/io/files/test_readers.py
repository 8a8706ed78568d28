import tracemalloc

import numpy as np
import pandas as pd
import pytest

from stream_gp import datasets

FRAME = pd.DataFrame({"Bag": [7, 8, 7], "x": [0.1, 2, 1 / 3], "label": [1, 0, 1]})
BAGS = [({"x": [0.1, 1 / 3]}, True), ({"x": [2]}, False)]


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_index("Bag"),
        FRAME.set_index("Bag", drop=False),
        FRAME.astype({"label": bool, "Bag": "category"}),
        FRAME.assign(label=[None, 0, 1]),
        FRAME.assign(label=pd.array([None, "no", "yes"], dtype="string")),
        FRAME.to_dict("list"),
    ],
)
def test_a_frame_becomes_bags(frame):
    assert datasets.from_frame(frame) == BAGS


def test_a_frame_and_its_file_agree(tmp_path):
    FRAME.to_csv(tmp_path / "frame.csv", sep=";", decimal=",")
    table = datasets.Table(tmp_path / "frame.csv")
    assert list(table) == list(table) == BAGS


def test_a_frame_with_numbered_columns():
    frame = pd.DataFrame(FRAME.to_numpy())
    assert datasets.from_frame(frame, bag_column=0, label_column=2)[1] == ({"1": [2]}, False)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (FRAME.assign(x=[1, np.nan, 2]), "row 1: in column 'x', the value is missing"),
        (FRAME.assign(Bag=[7, 8, None]), "row 2: the bag's id is missing"),
        (FRAME.assign(label=[1, 0, 0]), "row 2: the rows of bag '7' disagree"),
        (FRAME[:0], "no rows"),
    ],
)
def test_a_faulty_frame_is_refused(frame, cause):
    with pytest.raises(ValueError, match=cause):
        datasets.from_frame(frame)


def test_memory_does_not_grow_with_a_table_whose_rows_are_scattered(saved, monkeypatch):
    monkeypatch.setattr("stream_gp._io.files.formats.table._SAMPLE_CELLS", 300)

    def peak(bags):
        path = saved("bag,x,label\n" + "".join(f"b{i % bags},{i},1\n" for i in range(3 * bags)))
        tracemalloc.start()
        try:
            assert sum(len(bag["x"]) == 3 for bag, _ in datasets.Table(path)) == bags
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(10_000) < 1.5 * peak(1000)


def test_the_three_musk_files_agree(data):
    uci, weka, plain = (
        [(list(bag.values()), label) for bag, label in dataset]
        for dataset in (
            datasets.Table(data / "clean1.data"),
            datasets.Arff(data / "musk1.arff"),
            datasets.Table(data / "musk1.csv", label_column=1, bag_column=2),
        )
    )
    assert uci == weka == plain
    assert [label for _, label in uci] == [True] * 47 + [False] * 45
    assert np.hstack([columns for columns, _ in uci]).shape == (166, 476)
