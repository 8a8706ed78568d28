import contextlib
import enum
import json
import os
import pickle
import tracemalloc
import uuid

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_gp import (
    LandmarkClassifier,
    PatternClassifier,
    SiteClassifier,
    datasets,
    encoders,
    load,
    save,
)
from stream_gp._storage.model_files import ModelFile, dumps, loads
from stream_gp._storage.schemas.archive import DamagedError, FormatError, NewerError, pack, unpack
from stream_gp.regions import Regions
from tests.bags.classifiers.make_models import FIXTURES
from tests.support.replay import mistakes, probabilities


@pytest.mark.filterwarnings("ignore:the likeliest label")
@pytest.mark.parametrize("learned", [0, 1, 70, 300])
def test_a_loaded_model_continues_exactly(kind, stream, learned, tmp_path):
    model = kind(seed=4, threshold=0.6)
    probabilities(model, stream[:learned])
    save(model, tmp_path / "model")
    loaded = load(str(tmp_path / "model"))
    assert repr(loaded) == repr(model)
    assert probabilities(loaded, stream[learned:]) == probabilities(model, stream[learned:])
    assert dumps(loaded) == dumps(model)


def test_so_does_a_full_landmark_model_with_odd_names(scans):
    names = {label: ("wing", i) if i % 2 else i for i, (_, label) in enumerate(scans, 1)}
    stream = [
        ({1: bag["x0"], ("y", 2): bag["x1"]}, names[y] if y else None) for bag, y in scans[:700]
    ]
    model = LandmarkClassifier(background=None, max_views=150)
    probabilities(model, [({}, None), *stream[:400]])
    model.forget(model.landmarks[0])
    assert probabilities(loads(dumps(model)), stream[400:]) == probabilities(model, stream[400:])


@pytest.mark.parametrize("shape", ["box", "ellipsoid"])
def test_so_do_the_randomised_rule_and_a_given_pool(stream, shape):
    pool = Regions(shape, count=100).draw(bag for bag, _ in stream)
    model = PatternClassifier(rule="randomised", regions=pool, features=["x0", "x1"])
    probabilities(model, stream[:300])
    assert probabilities(loads(dumps(model)), stream[300:]) == probabilities(model, stream[300:])


def test_so_does_a_model_that_has_seen_no_coordinate(kind, stream):
    model = kind()
    model.learn_one({}, True)
    assert probabilities(loads(dumps(model)), stream[:50]) == probabilities(model, stream[:50])


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("*.model")))
def test_every_released_format_opens(name):
    model = load(FIXTURES / f"{name}.model")
    for bag, said in json.loads((FIXTURES / f"{name}.json").read_text()):
        assert model.predict_proba_one(bag) == dict(said)


@pytest.mark.parametrize(
    ("encoder", "settings"),
    [
        (encoders.LaserScan(step=0.5, on="reading"), {}),
        (encoders.ArrayPattern(on="reading"), {}),
        (encoders.SignatureDerivatives(on="reading"), {"signature_mapping": "derivatives"}),
        (
            encoders.SignatureChanges(0.3, on="reading"),
            {"signature_mapping": "changes", "change_threshold": 0.3},
        ),
    ],
)
def test_a_pipeline_is_saved_with_what_a_worker_must_be_set_to(encoder, settings, tmp_path):
    rng, model = np.random.default_rng(0), encoder | LandmarkClassifier()
    stream = [({"reading": rng.random(9).tolist()}, f"L{t % 3}") for t in range(40)]
    probabilities(model, stream[:20])
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert probabilities(loaded, stream[20:]) == probabilities(model, stream[20:])
    file = ModelFile.read(tmp_path / "model")
    assert (file.settings, file.conflicts(settings)) == (settings, [])
    assert file.conflicts(dict.fromkeys(settings)) == list(settings)


def test_a_site_is_saved_whole(tmp_path):
    drive = list(datasets.Fleet(300, robots=1, rate=1, beams=90))
    model = SiteClassifier(threshold=0.4, max_waiting=50)
    probabilities(model, drive[:200])
    save(model, tmp_path / "site")
    loaded = load(tmp_path / "site")
    assert (type(loaded), loaded._get_params()) == (SiteClassifier, model._get_params())
    assert probabilities(loaded, drive[200:]) == probabilities(model, drive[200:])


def test_a_stored_model_takes_the_tuning_of_the_running_code():
    tree = unpack((FIXTURES / "pattern-1.model").read_bytes())
    tree["state"]["winnow"]["learners"]["ceiling"] += 1
    assert loads(pack(tree))._bank.records["ceiling"] == PatternClassifier()._rule.ceiling


def test_a_newer_part_is_not_called_damaged():
    part = ModelFile.of(PatternClassifier()).parts["classifier"]
    with pytest.raises(NewerError):
        ModelFile({"classifier": part[:8] + b"\x63" + part[9:]}).model()
    with pytest.raises(DamagedError):
        ModelFile({"classifier": part[:-1]}).model()


@pytest.mark.parametrize("limit", [1024, 10**6])
def test_landmarks_that_a_file_only_lists_are_not_allocated(limit):
    tree, count = unpack((FIXTURES / "landmark-1.model").read_bytes()), 30_000
    state, records = tree["state"], tree["state"]["views"]["records"]
    tree["parameters"]["max_landmarks"] = limit
    state["landmarks"], state["stalest_first"] = [*map(str, range(count))], [*range(1, count + 1)]
    records |= {name: np.zeros(count + 1, column.dtype) for name, column in records.items()}
    data = pack(tree)
    tracemalloc.start()
    with pytest.raises(DamagedError, match=r"30,000 landmarks|the weights"):
        loads(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # their weights would take 490 MB


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model"
    save(PatternClassifier(seed=1), path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*model'"):
        save(PatternClassifier(seed=2), path)
    assert load(path).seed == 1
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "header is missing"),
        (lambda data: pickle.dumps(PatternClassifier()), "header is missing"),
        (lambda data: data[:-1], "checksum"),
        (lambda data: data[:8] + b"\x63" + data[9:], "format 99.*upgrade"),
        (lambda data: pack({"something": "else"}), "holds no model"),
    ],
)
def test_a_bad_file_names_itself_and_its_fault(tmp_path, spoil, cause):
    (tmp_path / "bad").write_bytes(spoil(dumps(PatternClassifier())))
    with pytest.raises(ValueError, match=f"bad: .*{cause}"):
        load(tmp_path / "bad")


def test_a_folder_is_not_a_file():
    with pytest.raises(IsADirectoryError):
        save(PatternClassifier(), ".")


def test_code_is_not_saved(tmp_path):
    class Disc:
        def contains(self, offsets):
            return np.linalg.norm(offsets, axis=1) <= 1

    for thing in (PatternClassifier(regions=Regions(Disc())), Disc()):
        with pytest.raises(TypeError, match="holds no code"):
            save(thing, tmp_path / "model")


@pytest.mark.parametrize("name", [enum.StrEnum("Place", "dock").dock, ("at", uuid.UUID(int=1))])
def test_a_name_that_would_come_back_changed_is_not_saved(name):
    for background, key, label in [(name, "x", "a"), (False, name, "a"), (False, "x", name)]:
        model = LandmarkClassifier(background=background)
        model.learn_one({key: 1.0}, label)
        with pytest.raises(TypeError, match="cannot save the name"):
            dumps(model)


def leaves(tree):
    for key, value in tree.items():
        yield from leaves(value) if isinstance(value, dict) else [(tree, key)]


SPOILERS = [
    lambda value: None,
    lambda value: -1,
    lambda value: "text",
    lambda value: value[:-1],
    lambda value: value[None],
    lambda value: value + 100,
    lambda value: value * 0,
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["pattern-1", "ellipsoids-1", "landmark-1", "multi-instance-1"])
@settings(max_examples=100)
@given(choice=st.data())
def test_a_well_summed_but_wrong_file_is_refused_or_harmless(name, choice):
    tree = unpack((FIXTURES / f"{name}.model").read_bytes())
    branches = list(leaves(tree))
    branch, key = branches[choice.draw(st.integers(0, len(branches) - 1))]
    with contextlib.suppress(TypeError, IndexError):
        branch[key] = choice.draw(st.sampled_from(SPOILERS))(branch[key])
    try:
        model = loads(pack(tree))
    except FormatError:
        return
    assert len(mistakes(model, datasets.Patterns(3))) == 3
