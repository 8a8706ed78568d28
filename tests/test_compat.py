import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score

import stream_gp
from stream_gp import LandmarkClassifier, MultiInstanceClassifier
from stream_gp.compat import SklearnClassifier


def sorted_bags(centres, each=15):
    """Bags of unlike sizes, each with one point near its class's centre."""
    random = np.random.default_rng(0)
    return [
        np.vstack([random.normal(centre, 0.05, (1, 2)), random.random((random.integers(1, 4), 2))])
        for centre in centres
        for _ in range(each)
    ]


@pytest.mark.parametrize("classes", [(False, True), (0, 1), (-1, 1), ("no", "yes")])
def test_cross_validation_on_bags_that_are_sorted_by_label(classes):
    bags, labels = sorted_bags([0.5, 3]), np.repeat(classes, 15)
    assert cross_val_score(SklearnClassifier(), bags, labels, cv=3).mean() > 0.9
    assert cross_val_score(SklearnClassifier(), bags, labels, cv=3, scoring="roc_auc").mean() > 0.9


def test_a_grid_reaches_the_model_and_the_best_can_be_saved(tmp_path):
    bags, labels = sorted_bags([0.5, 3]), [0] * 15 + [1] * 15
    template = MultiInstanceClassifier(seed=3)
    grid = {"model__threshold": [1e-9, 0.5], "passes": [5]}
    search = GridSearchCV(SklearnClassifier(template), grid, cv=3).fit(bags, labels)
    best = search.best_estimator_.model_
    assert (best.threshold, best.seed, template.threshold) == (0.5, 3, 0.5)
    assert search.cv_results_["mean_test_score"][0] < 0.7
    stream_gp.save(best, tmp_path / "best")
    assert stream_gp.load(tmp_path / "best").predict_one(bags[-1]) is True


@pytest.mark.parametrize("classes", [["dock", "hall", "lift"], ["dock", "hall", False], [0, 1, 2]])
def test_every_prediction_is_one_of_the_classes(classes):
    bags = [{"x": bag[:, 0], "y": bag[:, 1]} for bag in sorted_bags([-4, 4, 8])]
    labels = [each for each in classes for _ in range(15)]
    fitted = SklearnClassifier(LandmarkClassifier(), passes=1).fit(bags, labels)
    strange = [{"x": [900.0], "y": [-900.0]}]
    assert fitted.score(bags, np.array(labels)) > 0.9
    assert fitted.predict(strange)[0] in fitted.classes_
    assert fitted.predict_proba(bags + strange).sum(axis=1) == pytest.approx(1)


def test_misuse_is_named():
    estimator = clone(SklearnClassifier())
    assert is_classifier(estimator)
    with pytest.raises(NotFittedError):
        estimator.predict([])
    with pytest.raises(ValueError, match="needs two classes, not 3"):
        estimator.fit(sorted_bags([0, 1, 2], 1), [0, 1, 2])
    with pytest.raises(ValueError, match="no parameter 'treshold'"):
        estimator.set_params(model__treshold=0.9)
