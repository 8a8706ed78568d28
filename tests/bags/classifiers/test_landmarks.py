import numpy as np
import pytest

from stream_gp import LandmarkClassifier, datasets
from stream_gp._bags.classifiers import shortlist
from stream_gp._bags.geometry.occupancy import unpack_bits
from tests.support.replay import as_points, mistakes


@pytest.fixture
def trained(scans):
    model = LandmarkClassifier()
    mistakes(model, scans[:1000])
    return model


def test_landmarks_are_told_apart(scans):
    assert mistakes(LandmarkClassifier(), scans)[700:].mean() < 0.06


def test_the_background_may_have_any_name(scans):
    named = [(bag, label or "nowhere") for bag, label in scans[:300]]
    expected = mistakes(LandmarkClassifier(), scans[:300])
    np.testing.assert_equal(mistakes(LandmarkClassifier(background="nowhere"), named), expected)


def test_renamed_landmarks_are_followed(trained, scans):
    names = dict(zip(trained.landmarks, np.roll(trained.landmarks, 1).tolist(), strict=True))
    wrong = mistakes(
        trained, [(bag, names.get(label, label)) for bag, label in scans[1000:] + scans]
    )
    assert wrong[-800:].mean() < 0.06


def test_a_forgotten_landmark_is_never_predicted_until_it_is_taught_again(trained, scans):
    gone, *kept = trained.landmarks
    trained.forget(gone)
    assert list(trained.landmarks) == kept
    said = [(trained.predict_one(bag), label) for bag, label in scans[1000:]]
    assert gone not in dict(said)
    assert np.mean([guess == (label != gone and label) for guess, label in said]) > 0.92
    assert mistakes(trained, scans)[1000:].mean() < 0.06
    with pytest.raises(KeyError, match="no landmark is called 'moon'"):
        trained.forget("moon")


def test_the_stalest_landmark_makes_way():
    model = LandmarkClassifier(max_landmarks=3)
    for name in "abcadefd":
        model.learn_one({"x": [float(ord(name))]}, name)
    assert model.landmarks == ("d", "e", "f")


def test_a_rare_landmark_outlives_a_flood_of_background(scans):
    model, rng = LandmarkClassifier(max_views=200), np.random.default_rng(0)
    bag, name = next(pair for pair in scans if pair[1])
    model.learn_one(bag, name)
    for _ in range(2000):
        model.learn_one(rng.normal(0, 3, (20, 2)), False)
    assert model.predict_one(bag) == name


def test_a_strange_place_is_no_landmark(scans):
    model = LandmarkClassifier()
    mistakes(model, [pair for pair in scans if pair[1]])
    assert model.predict_one(np.random.default_rng(0).normal(0, 30, (50, 2))) is False


def test_a_radius_that_is_too_small_grows():
    bags = np.random.default_rng(0).normal(size=(100, 4, 150))
    assert not mistakes(LandmarkClassifier(), [(bag, "cloud") for bag in bags])[30:].any()


def test_patterns_are_not_trusted_for_echoing_the_last_label():
    model = LandmarkClassifier()
    mistakes(model, datasets.Robot(2000, seed=2))
    assert model._mixer.trust < 0.1


def test_renaming_keeps_what_was_learned_and_merging_joins_it(scans):
    model = LandmarkClassifier()
    mistakes(model, scans[:1000])
    before = [model.predict_one(bag) for bag, _ in scans[1000:1200]]
    model.rename("dock", "charger")
    model.rename("lab", "office")
    names = {"dock": "charger", "lab": "office"}
    assert [model.predict_one(bag) for bag, _ in scans[1000:1200]] == [
        names.get(label, label) for label in before
    ]
    assert {"dock", "lab"} <= set(before) - set(model.landmarks)
    with pytest.raises(KeyError, match="dock"):
        model.rename("dock", "gate")
    with pytest.raises(ValueError, match="forget"):
        model.rename("office", False)


def test_merged_patterns_are_learned_again_as_one():
    stream, model = list(datasets.Patterns(900)), LandmarkClassifier()
    mistakes(model, [(x, y and "ab"[t >= 700]) for t, (x, y) in enumerate(stream[:702])])
    model.rename("a", "b")
    assert model._mixer.trust == 1
    assert np.mean([model.predict_one(x) == (y and "b") for x, y in stream[702:]]) > 0.95


def test_a_hundred_landmarks_fit_in_32_megabytes():
    rng, model = np.random.default_rng(0), LandmarkClassifier()
    places = rng.random((100, 90, 2))
    stream = [
        (places[k] + rng.normal(0, 0.01, (90, 2)), f"L{k}") for k in rng.integers(100, size=4200)
    ]
    assert mistakes(model, stream)[1000:].mean() < 0.02
    assert model._raw_memory_usage < 32e6


def test_two_claims_break_at_most_one_and_one_answer_is_given():
    model, bag = LandmarkClassifier(), np.array([[0.0, 0], [1, 2], [3, 1]])
    for points, name in [(bag, "a"), (bag, "b"), (bag[::-1] * [-1, 5], "c")]:
        model.learn_one(points, name)
    verdict = model._verdict(bag)
    assert verdict.incoherent
    assert verdict.label in "ab"
    assert not model._verdict(bag * [-1, 5]).incoherent


def test_an_explanation_shows_the_view_and_what_differs_from_it(trained, scans):
    bag, name = next((as_points(bag), name) for bag, name in scans[900:] if name)
    stray = np.array([40.0, 40.0])
    why = trained.explain_one(np.vstack([bag, stray]))
    assert why.landmark == name
    assert np.abs(why.view[:, None] - bag).sum(axis=2).min(axis=1).mean() < 0.3
    assert stray.tolist() in why.strays.tolist()


def test_the_shortlist_agrees_with_sorting_every_view(trained, scans):
    metadata, pool = trained._memory.metadata[:1000], trained._pool
    stored = unpack_bits(pool.encode_bags(*trained._memory.bags(np.arange(1000))), 1024)
    for bag, _ in scans[1000:1020]:
        bits = pool.encode(as_points(bag))
        own = unpack_bits(bits, 1024)
        distances = (stored ^ own).sum(axis=1) / (stored | own).sum(axis=1)
        stretches = {}
        for slot in np.argsort(distances[:950]):
            stretches.setdefault((slot // 16, metadata["label"][slot]), distances[slot])
        settled = np.array(list(stretches.values()))[: shortlist._SETTLED]
        bound = min(settled[-1], 2 * settled[0] + 0.04)
        expected = np.concatenate([settled, np.sort(distances[950:])[: shortlist._FRESH]])
        found = np.empty(shortlist.MOST, shortlist.CANDIDATE)
        count = shortlist.shortlist(bits, metadata, trained._views.signatures, 950, found)
        candidates = found[:count]
        np.testing.assert_allclose(candidates["measures"][:, -1], expected[expected <= bound])
        np.testing.assert_allclose(candidates["measures"][:, -1], distances[candidates["slot"]])


def test_the_search_measures_a_shift(trained):
    slot = int(np.flatnonzero(trained._memory.metadata["label"])[-1])
    shift = np.array([0.06, 0.08]) * trained._memory.unit
    candidates = trained._views.search(
        trained._views.query(trained._pool, trained._memory.bag(slot) + shift)
    )
    length, _, gap, *_ = candidates["measures"][candidates["slot"] == slot][0]
    assert length == pytest.approx(0.1, abs=0.05)
    assert gap < 0.06


def test_the_newest_extents_are_found_among_replaced_views(scans):
    model = LandmarkClassifier(max_views=200)
    mistakes(model, scans[:500])
    memory = model._memory
    bags = map(memory.bag, np.flatnonzero(memory.metadata["stamp"] >= 400))
    expected = [[bag.min(axis=0), bag.max(axis=0)] for bag in bags]
    np.testing.assert_equal(memory.extents_since(100), expected)


def test_the_views_short_cut_gives_the_likeliest_label(trained, scans):
    assert trained._mixer.trust == 0
    for bag, _ in scans[1000:1100]:
        chances = trained.predict_proba_one(bag)
        assert trained.predict_one(bag) == max(chances, key=chances.get)
