import numpy as np
import pytest

from stream_gp import MultiInstanceClassifier, datasets
from tests.support.replay import mistakes


def planted(dimension, rule, visit, count=3000):
    """Clutter, and points near some of five centres. `rule` reads which centres were hit."""
    rng = np.random.default_rng(dimension)
    centres = rng.uniform(0.15, 0.85, (5, dimension))
    for _ in range(count):
        visited = centres[rng.random(5) < visit]
        near = visited + rng.uniform(-0.07, 0.07, visited.shape) / np.sqrt(dimension)
        bag = np.vstack([rng.random((5, dimension)), near])
        yield bag, bool(rule((np.linalg.norm(bag[:, None] - centres, axis=2) < 0.07).any(axis=0)))


@pytest.mark.parametrize("dimension", [2, 10, 40])
def test_three_of_three_attraction_and_two_repulsion_points(dimension):
    stream = planted(dimension, lambda hit: hit[:3].sum() + (~hit[3:]).sum() >= 3, 0.5)
    assert mistakes(MultiInstanceClassifier(), stream)[2000:].mean() < 0.08


@pytest.mark.parametrize("dimension", [2, 10, 40])
def test_a_union(dimension):
    stream = planted(dimension, np.any, 0.13)
    assert mistakes(MultiInstanceClassifier(rule="union"), stream)[2000:].mean() < 0.08


def test_an_explanation_finds_the_repulsion_point():
    stream = list(planted(3, lambda hit: hit[0] and not hit[1], 0.5))
    model = MultiInstanceClassifier()
    mistakes(model, stream)
    attraction, repulsion = np.random.default_rng(3).uniform(0.15, 0.85, (5, 3))[:2]
    why = model.explain_one(np.array([attraction, repulsion]))
    assert why.prediction is False
    assert why.strays.tolist() == [repulsion.tolist()]
    assert model.explain_one(np.array([repulsion])).empty
    assert not model.explain_one(np.array([attraction])).empty


def test_musk(data):
    bags, rng = (
        list(datasets.Table(data / "musk1.csv", bag_column=2, label_column=1)),
        np.random.default_rng(0),
    )
    right = 0
    for fold in np.array_split(rng.permutation(len(bags)), 10):
        model, others = MultiInstanceClassifier(), np.setdiff1d(range(len(bags)), fold)
        for i in np.concatenate([rng.permutation(others) for _ in range(6)]):
            model.learn_one(*bags[i])
        right += sum(model.predict_one(bags[i][0]) == bags[i][1] for i in fold)
    assert right / len(bags) > 0.82
