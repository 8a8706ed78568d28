import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import stream_gp
from stream_gp import LandmarkClassifier, MultiInstanceClassifier
from stream_gp.regions import Regions


def sorted_bags(centres, each=15):
    """Bags of unlike sizes, each with one point near its class's centre."""
    random = np.random.default_rng(0)
    return [
        np.vstack([random.normal(centre, 0.05, (1, 2)), random.random((random.integers(1, 4), 2))])
        for centre in centres
        for _ in range(each)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("classes", [(False, True), (0, 1), (-1, 1), ("no", "yes")])
def test_cross_validation_on_bags_that_are_sorted_by_label(classes):
    bags, labels = sorted_bags([0.5, 3]), np.repeat(classes, 15)
    assert cross_val_score(MultiInstanceClassifier(), bags, labels, cv=3).mean() > 0.9
    assert (
        cross_val_score(MultiInstanceClassifier(), bags, labels, cv=3, scoring="roc_auc").mean()
        > 0.9
    )


@pytest.mark.slow
def test_a_grid_is_searched_and_the_best_can_be_saved(tmp_path):
    bags, labels = sorted_bags([0.5, 3]), [0] * 15 + [1] * 15
    template = MultiInstanceClassifier(seed=3)
    grid = {"threshold": [1e-9, 0.5], "regions": [None, Regions(count=512)]}
    search = GridSearchCV(template, grid, cv=3).fit(bags, labels, passes=5)
    best = search.best_estimator_
    assert (best.threshold, best.seed, template.threshold) == (0.5, 3, 0.5)
    assert search.cv_results_["mean_test_score"][0] < 0.7
    stream_gp.save(best, tmp_path / "best")
    assert stream_gp.load(tmp_path / "best").predict(bags).tolist() == best.predict(bags).tolist()


def test_a_grid_reaches_the_last_step_of_a_pipeline():
    bags, labels = sorted_bags([0.5, 3]), [0] * 15 + [1] * 15
    halve = FunctionTransformer(lambda bags: [bag / 2 for bag in bags])
    grid = {"multiinstanceclassifier__threshold": [1e-9, 0.5]}
    search = GridSearchCV(make_pipeline(halve, MultiInstanceClassifier()), grid, cv=3)
    assert search.fit(bags, labels).best_index_ == 1


@pytest.mark.parametrize("classes", [["dock", "hall", "lift"], ["dock", "hall", False], [0, 1, 2]])
def test_every_prediction_is_one_of_the_classes(classes):
    bags = [{"x": bag[:, 0], "y": bag[:, 1]} for bag in sorted_bags([-4, 4, 8])]
    labels = [each for each in classes for _ in range(15)]
    fitted = LandmarkClassifier().fit(bags, labels, passes=1)
    strange = [{"x": [900.0], "y": [-900.0]}]
    assert fitted.score(bags, labels) > 0.9
    assert cross_val_score(fitted, bags, labels, cv=2, scoring="f1_macro").mean() > 0.9
    assert fitted.predict(strange)[0] in fitted.classes_
    assert fitted.predict_proba(bags + strange).sum(axis=1) == pytest.approx(1)


def test_fitting_starts_afresh_and_learning_can_go_on():
    bags = sorted_bags([-4, 4, 8], 5)
    model = LandmarkClassifier().fit(bags[:10], ["a"] * 5 + ["b"] * 5)
    model.fit(bags[:10], ["c"] * 5 + ["d"] * 5)
    for bag in bags[10:]:
        model.learn_one(bag, "e")
    assert model.set_params(threshold=0.4).predict(bags[::5]).tolist() == ["c", "d", "e"]
    assert clone(model).landmarks == model.set_params(max_views=9).landmarks == ()


def test_misuse_is_named():
    model = MultiInstanceClassifier()
    assert is_classifier(model)
    with pytest.raises(ValueError, match="needs two classes, not 3"):
        model.fit(sorted_bags([0, 1, 2], 1), [0, 1, 2])
    with pytest.raises(ValueError, match="no parameter 'treshold'"):
        model.set_params(treshold=0.9)
