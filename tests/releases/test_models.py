"""Every model file that a release wrote opens, and goes on as well as it did there."""

import pytest

import stream_gp
from tests.releases.record import FIXTURES, read

MODELS = sorted(FIXTURES.glob("*/*.model"))


def likeliest(chances):
    return max(chances, key=chances.get)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_model_goes_on_as_well_as_it_did(path):
    model, rows = stream_gp.load(path), read(path.with_suffix(".msgpack.zst"))
    assert set(model.predict_proba_one(rows[0][0])) == set(dict(rows[0][2]))
    ours = theirs = 0
    for x, y, said in rows:
        ours += likeliest(model.predict_proba_one(x)) != y
        theirs += likeliest(dict(said)) != y
        model.learn_one(x, y)
    assert ours <= theirs + 0.02 * len(rows)


@pytest.mark.parametrize("path", [path for path in MODELS if "site" not in path.stem])
def test_a_released_classifier_of_bags_opens_with_the_answers_that_it_had(path):
    x, _, said = read(path.with_suffix(".msgpack.zst"))[0]
    assert stream_gp.load(path).predict_proba_one(x) == dict(said)
