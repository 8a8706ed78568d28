"""A restored pipeline goes on exactly as the one that was stored."""

import json
import random

import numpy as np
import pytest

import stream_gp
from stream_gp import LandmarkClassifier
from stream_gp._apps.monitoring import Monitor
from stream_gp._base.settings import ModelSettings, SettingsError
from stream_gp._engine import Pipeline, key_of
from stream_gp._io.files.records import to_records
from stream_gp._storage import model_files as _storage
from stream_gp._storage.schemas import archive as _archive
from stream_gp._storage.schemas.archive import FormatError, NewerError
from stream_gp._storage.schemas.classifiers import CHECKPOINT
from stream_gp.datasets import Patterns, Robot
from stream_gp.regions import Regions
from tests.engine import golden
from tests.support.feeds import SQUARE, counts, new_pipeline, run, save, scrape, send


def test_restarts_change_no_prediction_count_or_alarm():
    robot = to_records(Robot(2200, change_at=[1200], move_sensor_at=1700), 25, b"robot")
    patterns = to_records(Patterns(2200), 40, "a/b é".encode())
    records = [record for pair in zip(robot, patterns, strict=True) for record in pair]
    dice = random.Random(0)
    records = [record for record in records if dice.random() < 0.98]  # lost bags and labels
    steady, restarted, store = new_pipeline(window=300), new_pipeline(window=300), {}
    for record in records:
        assert restarted.process(*record) == steady.process(*record)
        if dice.random() < 0.01:
            save(restarted, store)
            if dice.random() < 0.3:
                restarted = Pipeline.restore(store)

    assert steady.models[b"robot"].drift.marks
    for key, model in steady.models.items():
        assert counts(restarted, key) == model.counts
        assert _archive.pack(restarted.models[key].drift) == _archive.pack(model.drift)


def test_merged_scans_survive_a_restart():
    steady, restarted, store = new_pipeline(merge_scans=3), new_pipeline(merge_scans=3), {}
    for number in range(5):
        for pipeline in (steady, restarted):
            send(pipeline, id=number, scan={"ranges": [3, 3], "step": 1}, odometry=[number, 0, 0])
        merged = restarted.models[b"default"].newest
        save(restarted, store)
        restarted = Pipeline.restore(store)
    assert len(merged) == 6
    assert np.array_equal(merged, steady.models[b"default"].newest)


def test_a_snapshot_holds_only_what_changed():
    pipeline, store = new_pipeline(window=1000), {}
    send(pipeline, b"idle", id=0, points=SQUARE, label=True)
    for number in range(1023):
        send(pipeline, b"k", id=number, points=SQUARE)
    save(pipeline, store)
    assert save(pipeline, store) == {}

    def written():
        parts = {
            name.removeprefix("model/k/"): data for name, data in save(pipeline, store).items()
        }
        return {name: bool(data) for name, data in parts.items() if name not in ("head", "drift")}

    send(pipeline, b"k", id=1023, points=SQUARE)
    assert written() == {"3": True, "waiting-1023": True, "expired-0": True}
    send(pipeline, b"k", id=300, label=True)
    assert written() == {"1": True, "classifier": True}
    send(pipeline, b"k", id=1023, label=True)
    assert written()["waiting-1023"] is False
    for number in range(1024, 1280):
        send(pipeline, b"k", id=number, points=SQUARE)
    assert written()["0"] is False


def test_keys_can_be_left_out_of_a_restore():
    pipeline = new_pipeline()
    for key in (b"a", b"a/head"):
        send(pipeline, key, id=0, points=SQUARE)
    parts = {name: data for name, data in pipeline.snapshot().items() if key_of(name) != b"a"}
    assert list(Pipeline.restore(parts).models) == [b"a/head"]


def test_free_settings_wait_until_they_are_adopted():
    pipeline = new_pipeline()
    run(pipeline, to_records(Patterns(100)))
    restored = Pipeline.restore(pipeline.snapshot())
    assert not restored.adopt(ModelSettings())
    assert restored.models[b"default"].learner.threshold == 0.5
    assert restored.adopt(ModelSettings(threshold=0.9, window=7))
    assert restored.models[b"default"].learner.threshold == 0.9
    assert restored.snapshot().keys() == {"settings"}


def test_settings_that_touch_learning_may_not_change():
    pipeline = new_pipeline()
    send(pipeline, id=0, points=SQUARE)
    with pytest.raises(SettingsError, match=r"\(--shape: None -> ellipsoid, --seed: 0 -> 1\)"):
        pipeline.adopt(ModelSettings(seed=1, shape="ellipsoid", threshold=0.7))


def test_export_then_seed_moves_a_model(tmp_path):
    records = list(to_records(Patterns(500)))
    source, target, store = new_pipeline(), new_pipeline(), {}
    run(source, records[:300])
    (tmp_path / "model").write_bytes(source.export(None))
    assert list(stream_gp.load(tmp_path / "model").landmarks) == [True]

    send(target, id="old", points=[[1, 2, 3]])
    save(target, store)
    assert target.seed(None, source.export(None)) is None
    save(target, store)
    target = Pipeline.restore(store)
    assert {send(target, id=n, points=[[1, 2, 3]]) for n in range(5)} == {"wrong_dimension"}
    assert run(target, records[300:]) == run(source, records[300:])


def test_a_seeded_pool_sets_the_dimension_before_any_bag_is_learned():
    untrained = stream_gp.PatternClassifier(regions=Regions().draw([SQUARE]))
    pipeline = new_pipeline()
    pipeline.seed(None, _storage.dumps(untrained))
    assert send(pipeline, id=0, points=[[1, 2, 3]], label=True) == "wrong_dimension"
    assert send(pipeline, id=1, points=SQUARE, label=True)["prediction"] is False


def test_a_model_that_cannot_be_served_is_refused():
    numbered = LandmarkClassifier()
    numbered.learn_one({"x": [1.0]}, 7)
    pipeline = new_pipeline()
    send(pipeline, id=0, points=SQUARE, label="dock")
    before = pipeline.export(None)
    for data in (b"junk", *map(_storage.dumps, (numbered, LandmarkClassifier(background="none")))):
        assert pipeline.seed(None, data).reason == "invalid_command"
    assert pipeline.export(None) == before


def test_reset_removes_every_part_of_a_key():
    pipeline, store = new_pipeline(), {}
    run(pipeline, to_records(Patterns(300), delay=5))
    save(pipeline, store)
    pipeline = Pipeline.restore(store)
    pipeline.reset(None)
    save(pipeline, store)
    assert store.keys() == {"settings"}
    assert pipeline.export(None) is None


@pytest.fixture(scope="module")
def stored():
    pipeline = new_pipeline()
    run(pipeline, list(to_records(Patterns(600), delay=5))[:-5])
    return pipeline.snapshot()


def test_a_missing_or_damaged_part_is_an_error(stored):
    for name, data in stored.items():
        rest = {other: stored[other] for other in stored if other != name}
        flipped = data[:-1] + bytes([data[-1] ^ 1])
        for parts in (rest, rest | {name: data[:-1]}, rest | {name: flipped}):
            with pytest.raises(FormatError):
                Pipeline.restore(parts)


def mutate(tree, dice):
    """Replace one node of a decoded part by something odd."""
    if isinstance(tree, dict | list) and tree and dice.random() < 0.9:
        at = dice.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
        tree[at] = mutate(tree[at], dice)
        return tree
    return dice.choice([None, -1, 0, 2**40, 0.5, "x", b"", [], {}, np.zeros(3), np.zeros((2, 2))])


def test_fuzzed_parts_with_good_checksums_are_refused_or_usable(stored):
    dice, refused = random.Random(0), 0
    names = [name for name in stored if not name.endswith("classifier")] + [
        "model/default/head"
    ] * 8
    for _ in range(400):
        name = dice.choice(names)
        version = _archive.version_of(stored[name])
        part = _archive.pack(mutate(_archive.unpack(stored[name], version), dice), version)
        try:
            pipeline = Pipeline.restore(stored | {name: part})
        except FormatError:
            refused += 1
            continue
        for number in range(595, 625):
            send(pipeline, id=f"bag-{number}", label=True)
            send(pipeline, id=f"bag-{number}", points=SQUARE)
        monitor = Monitor()
        monitor.attach(0, pipeline)
        assert scrape(monitor)("models") == [1]
        assert json.loads(monitor.document("/status.json", {}).body)["detail"]
        pipeline.snapshot()
    assert 200 < refused < 400


def test_parts_of_mixed_versions_load_together():
    store, rest = golden.read("parts-1.msgpack.zst")["pattern"], golden.records("pattern")
    steady, restarted = Pipeline.restore(store), Pipeline.restore(store)
    for number, value in enumerate(rest[golden.STORED_AFTER :][:200]):
        assert restarted.process(None, value) == steady.process(None, value)
        if number % 40 == 0:
            save(restarted, store)
            restarted = Pipeline.restore(store)
            assert set(map(_archive.version_of, store.values())) >= {1, CHECKPOINT.version}
    assert counts(restarted) == counts(steady)


def test_a_part_from_a_newer_release_is_not_called_damaged(stored):
    for name, data in stored.items():
        newer = _archive.pack({}, _archive.version_of(data) + 1)
        with pytest.raises(NewerError):
            Pipeline.restore(stored | {name: newer})


def test_a_restore_reads_each_part_once():
    class Once(dict):
        def __getitem__(self, name):
            reads.append(name)
            return super().__getitem__(name)

    pipeline, reads = new_pipeline(), []
    send(pipeline, id=0, robot="r1", points=SQUARE, label="dock")
    send(pipeline, id=1, points=SQUARE)
    Pipeline.restore(parts := Once(pipeline.snapshot()))
    assert sorted(reads) == sorted(parts)
