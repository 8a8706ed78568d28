import json
import math

import numpy as np
import pytest

from stream_gp._apps.cli.inputs import Inputs
from stream_gp._base.events import RefusedError
from stream_gp._engine.merging import Merger
from stream_gp._io.files.options import ReadOptions
from stream_gp._storage.schemas import archive as _archive
from tests.support.feeds import new_pipeline, run, send

POST = np.array([[1.0, 0.0]])


def test_earlier_points_are_seen_from_the_newest_pose_until_they_expire():
    merger = Merger(scans=2, cell=0.5)
    merger.merge(POST, (0, 0, 0))
    assert merger.merge(POST, (1, 2, math.pi / 2)).tolist() == [[-2, 0], [1, 0]]
    assert merger.merge(np.empty((0, 0)), (0, 0, 0)).tolist() == [[1, 3]]


def test_a_post_seen_from_many_poses_is_one_point():
    merger = Merger(scans=20, cell=0.3)
    for x, y, angle in np.random.default_rng(0).uniform(-3, 3, (20, 3)):
        seen = complex(5 - x, 7 - y) * np.exp(-1j * angle)
        (merged,) = merger.merge(np.array([[seen.real, seen.imag]]), (x, y, angle))
        assert merged == pytest.approx([seen.real, seen.imag], abs=0.15)


@pytest.mark.parametrize(
    ("points", "frame"),
    [(np.ones((1, 3)), (0, 0, 0)), (POST, (1e308, 0, 0)), (POST, (0, 0, math.nan))],
)
def test_a_refused_bag_changes_nothing(points, frame):
    merger = Merger(scans=2, cell=0.5)
    with pytest.raises(RefusedError, match="merging needs"):
        merger.merge(points, frame)
    assert merger.state() == []


def test_a_restored_merger_carries_on_exactly():
    rng = np.random.default_rng(0)
    first = Merger(5, 0.3)
    for _ in range(7):
        first.merge(rng.normal(size=(30, 2)), rng.normal(size=3))
    second = Merger(5, 0.3, _archive.unpack(_archive.pack(first.state())))
    assert np.array_equal(first.merge(POST, (1, 1, 1)), second.merge(POST, (1, 1, 1)))


@pytest.mark.parametrize("north_up", [False, True])
def test_raw_scans_and_points_give_the_same_merged_predictions(data, north_up):
    def outcome(emit):
        log = str(data / "orebro-corrected.log.gz")
        options = ReadOptions(delay=5, landmark=["hall=0,0,5"], north_up=north_up, emit=emit)
        inputs = Inputs([log], options).for_merging(2)
        pipeline = new_pipeline(merge_scans=3)
        return run(pipeline, inputs.records()), pipeline.models[b"default"].newest.tolist()

    assert outcome("scan") == outcome("points")


def test_a_reading_that_would_swell_is_refused():
    array = json.loads("[" * 30 + json.dumps([0] * 200_000) + "]" * 30)
    assert send(new_pipeline(), id=1, array=array) == "invalid_points"
    assert send(new_pipeline(), id=1, array=[1], signature=[1, 2]) == "invalid_points"
