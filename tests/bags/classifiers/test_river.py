import subprocess
import sys

import pytest
from river import checks, compose, drift, ensemble, evaluate, metrics, multiclass, preprocessing
from river import datasets as river_datasets

from stream_gp import LandmarkClassifier, PatternClassifier
from tests.support.replay import probabilities


def accuracy(dataset, model, **options):
    return evaluate.progressive_val_score(dataset, model, metrics.Accuracy(), **options).get()


def test_every_river_check_passes(kind):
    assert not kind()._unit_test_skips()
    checks.check_estimator(kind())


def test_the_checks_pass_on_real_bags(kind, stream, monkeypatch):
    monkeypatch.setattr(checks, "_yield_datasets", lambda model, scale=1: [stream[: 60 * scale]])
    checks.check_estimator(kind())


def test_phishing(kind):
    assert accuracy(river_datasets.Phishing(), kind()) >= 0.85


def test_many_classes_of_single_points():
    assert accuracy(river_datasets.ImageSegments(), LandmarkClassifier()) >= 0.88


@pytest.mark.parametrize("kind", [PatternClassifier, LandmarkClassifier])
def test_delays_with_a_moment_and_weights(kind, stream):
    timed = [(bag | {"t": t}, label, {"w": 1.0 + t % 2}) for t, (bag, label) in enumerate(stream)]
    assert accuracy(timed, kind(features=["x0", "x1"]), moment="t", delay=20) > 0.85
    with pytest.raises(ValueError, match="features="):
        accuracy(timed, kind(), moment="t", delay=20)


def test_a_weight_scales_the_step_and_zero_skips_it(kind, stream):
    def after(weight):
        model = kind()
        probabilities(model, stream[:100])
        bag = min(
            (bag for bag, _ in stream[100:]),
            key=lambda x: abs(model.predict_proba_one(x)[True] - 0.5),
        )
        before = model.predict_proba_one(bag)[True]
        model.learn_one(bag, True, w=weight)
        return model.predict_proba_one(bag)[True] - before

    assert after(0) == 0 < after(0.1) < after(2)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: compose.Select("x0", "x1") | model,
        lambda model: ensemble.BaggingClassifier(model, n_models=3, seed=0),
        lambda model: ensemble.ADWINBaggingClassifier(model, n_models=3, seed=0),
        lambda model: ensemble.VotingClassifier([model, model.clone({"seed": 1})]),
        lambda model: drift.DriftRetrainingClassifier(model),
        lambda model: multiclass.OneVsRestClassifier(model),
    ],
)
@pytest.mark.parametrize("kind", [PatternClassifier, LandmarkClassifier])
def test_pipelines_and_ensembles(wrap, kind, stream):
    assert accuracy(stream, wrap(kind())) > 0.85


def test_a_scaler_in_front_of_single_points(kind):
    assert accuracy(river_datasets.Phishing(), preprocessing.StandardScaler() | kind()) > 0.8


def test_importing_a_classifier_loads_no_service():
    heavy = {"kafka", "prometheus_client", "typer", "matplotlib"}
    code = f"import sys; from stream_gp import *; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
