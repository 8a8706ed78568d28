import io
import re

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

A, B = np.array([[1.0, 2], [3, 4]]), np.array([[5.0, 6]])
POINTS = np.vstack([A, B])


def written(save, *arguments, **arrays):
    file = io.BytesIO()
    save(file, *arguments, **arrays)
    return file.getvalue()


def npz(*bags, **arrays):
    return written(np.savez, *bags, **arrays)


def mat(**arrays):
    return written(savemat, arrays)


LAYOUTS = {
    "an array a bag": npz(a=A, b=B, labels=[1, 0]),
    "unnamed and compressed": written(np.savez_compressed, A, B.astype("f4"), y=[True, False]),
    "padded": npz(X=[A, [B[0], [np.nan, np.nan]]], y=["yes", "no"]),
    "a label a bag": npz(X=POINTS, bag_ids=[1, 1, 2], labels=[1, -1]),
    "a label a point": npz(X=POINTS[[0, 2, 1]], groups=["b", "a", "b"], y=[0, 0, 1]),
    "Andrews": mat(features=POINTS, bag_ids=[[1.0, 1, 2]], labels=[[1.0, 1, -1]]),
    "Andrews, sparse": mat(
        features=sparse.csc_matrix(POINTS),
        bag_ids=np.uint8([[1, 1, 2]]),
        labels=sparse.csc_matrix([[1.0, 1, -1]]),
        note="any",
    ),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(messages, content):
    read = [(m["points"], m["label"]) for m in messages(content, drop_missing=True)]
    assert read == [(A.tolist(), True), (B.tolist(), False)]


def test_names_are_ids_and_labels_may_lack(messages):
    assert messages(npz(a=A, b=B), ignore_column=["-1"]) == [
        {"id": "a", "points": [[1], [3]]},
        {"id": "b", "points": [[5]]},
    ]
    assert messages(written(np.save, A)) == [{"id": "input", "points": A.tolist()}]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (npz(bags=np.array([Trap()])), "pickled objects"),
        (written(np.save, np.array([Trap()])), "pickled objects"),
        (npz(a=A, b=B)[:-30], "damaged or cut short"),
        (npz(a=A, b=np.ones((2, 3))), "should they be transposed?"),
        (npz(a=A, b=B, labels=[1, 0, 1]), "3 labels for 2 bags"),
        (npz(X=POINTS, y=[1, 1, 0]), "no array 'bag_ids'"),
        (npz(X=POINTS, bag_ids=[2, 2, 1], y=[1, 0]), "in doubt which label is whose"),
        (npz(X=POINTS, bag_ids=[1, 1, 2], y=["a", "b", "c"]), "disagree on its label"),
        (npz(a=A, ranges=[1, 2, 3]), "'ranges' (3,)"),
        (npz(a=A * 1j), "other than real numbers"),
        (npz(a=A, b=B * np.inf), "bag 2: point 1 has a NaN or infinite coordinate"),
        (mat(data=A), "it needs the variables 'features', 'bag_ids'"),
        (mat(features=POINTS, bag_ids=[[1, 2]]), "2 ids for a matrix of 3 rows"),
        (LAYOUTS["Andrews"][:-20], "damaged or cut short"),
        (b"MATLAB 7.3 MAT-file" + bytes(200), "-v7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_are_named(messages, content, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        messages(content)


def test_a_small_file_of_large_arrays_is_refused_unread(messages, monkeypatch):
    monkeypatch.setattr("stream_gp._io.files.formats.npz.MOST_BYTES", 100_000)
    with pytest.raises(ValueError, match="more than 1 GiB"):
        messages(written(np.savez_compressed, np.zeros((10_000, 2))))


def test_bags_whose_names_were_sorted_as_text_get_a_note(messages, caplog):
    bags = {name: np.ones((2, 2)) for name in ("bag1", "bag10", "bag2")}
    assert len(messages(npz(**bags, labels=[0, 0, 1]))) == 3
    assert "'bag10' stands before 'bag2'" in caplog.text
