"""Flags, variables and the file, and what the settings do to a model."""

import numpy as np
import pytest

from stream_gp import MultiInstanceClassifier, PatternClassifier
from stream_gp._base.settings import ModelSettings, SettingsError, read_file, resolve
from stream_gp._engine.counts import mistakes
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Patterns
from stream_gp.regions import Regions
from tests.support.feeds import SQUARE, counts, new_pipeline, run, send


def test_a_flag_beats_a_variable_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "s.toml").write_text("seed = 1\nwindow = 1\nmax-points = 1\nmetrics_port = 1")
    monkeypatch.setenv("STREAM_GP_SEED", "2")
    monkeypatch.setenv("STREAM_GP_WINDOW", "2")
    settings = resolve(ModelSettings, {"seed": "3"}, read_file(tmp_path / "s.toml"))
    assert settings == ModelSettings(seed=3, window=2, max_points=1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.5", "unknown setting, 'treshold'; did you mean threshold?"),
        ("threshold = 2", "threshold in the settings file is invalid"),
        ("shape = 'blob'", "shape in the settings file .* box, cross-polytope, ellipsoid"),
        ("threshold =", "not valid TOML"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(SettingsError, match=message):
        resolve(ModelSettings, {}, read_file(tmp_path / "s.toml"))


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "static"},
        {"classifier": "pattern", "rule": "union"},
        {"min_size": 2.0, "max_size": 1.0},
    ],
)
def test_settings_that_make_no_classifier_fail_at_the_start(settings):
    with pytest.raises(ValueError, match=r"rule|size"):
        new_pipeline(**settings)


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({"classifier": "pattern", "rule": "shifting"}, PatternClassifier(rule="shifting")),
        ({"classifier": "multi-instance", "rule": "union"}, MultiInstanceClassifier(rule="union")),
        (
            {"classifier": "pattern", "shape": "ellipsoid", "regions": 512, "max_aspect": 2.0},
            PatternClassifier(regions=Regions(shape="ellipsoid", count=512, max_aspect=2.0)),
        ),
        (
            {"classifier": "pattern", "seed": 4, "threshold": 0.8},
            PatternClassifier(seed=4, threshold=0.8),
        ),
    ],
)
def test_settings_choose_the_classifier(settings, model):
    stream, expected = list(Patterns(400)), []
    for bag, label in stream:
        expected.append(model.predict_one(bag))
        model.learn_one(bag, label)
    pipeline = new_pipeline(**settings)
    assert [answer["prediction"] for answer in run(pipeline, to_records(stream))] == expected
    assert mistakes(counts(pipeline)) > 0


def test_raw_readings_become_points():
    def points(settings, **reading):
        pipeline = new_pipeline(**settings)
        send(pipeline, id=0, **reading)
        return pipeline.models[b"default"].newest

    scan = {"ranges": [1, None, 2], "step": np.pi / 2, "heading": np.pi / 2}
    assert np.allclose(points({}, scan=scan), [[0, 1], [0, -2]])
    assert points({}, array=[[5, 6], [7, 8]]).shape == (4, 3)
    signature = [1, 1, 4, 4, 1, 1]
    assert points({"signature_mapping": "changes"}, signature=signature).shape == (2, 1)
    assert points({"signature_mapping": "derivatives"}, signature=signature).shape[1] == 2


def test_merging_needs_odometry_and_a_plane():
    pipeline = new_pipeline(merge_scans=2)
    assert send(pipeline, id=0, points=SQUARE) == "invalid_message"
    assert send(pipeline, id=0, points=[[1, 2, 3]], odometry=[0, 0, 0]) == "invalid_points"
