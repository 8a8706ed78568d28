"""The pipeline learns exactly as on record, and opens what each release has stored."""

import zlib

import pytest

from stream_gp._engine import Pipeline
from stream_gp._engine.counts import mistakes
from stream_gp._storage.model_files import LEARNER_VERSION
from tests.engine import golden
from tests.support.feeds import new_pipeline


def bag_id(outcome):
    return outcome["id"] if isinstance(outcome, dict) else None


@pytest.mark.parametrize("name", golden.SETTINGS)
def test_learning_follows_the_golden_trace(name):
    """If the arithmetic has changed on purpose, raise LEARNER_VERSION and record new traces."""
    values, expected = golden.records(name), golden.read(f"trace-{LEARNER_VERSION}.msgpack.zst")
    assert zlib.crc32(b"".join(values)) == expected[name].pop("feed")
    assert golden.trace(new_pipeline(**golden.SETTINGS[name]), values) == expected[name]


@pytest.mark.parametrize("name", golden.SETTINGS)
@pytest.mark.parametrize("version", range(1, LEARNER_VERSION + 1))
def test_stored_state_goes_on_with_its_waiting_bags(name, version):
    pipeline = Pipeline.restore(golden.read(f"parts-{version}.msgpack.zst")[name])
    expected = golden.read(f"trace-{version}.msgpack.zst")[name]
    found = golden.trace(pipeline, golden.records(name)[golden.STORED_AFTER :])
    outcomes = expected["outcomes"][golden.STORED_AFTER :]
    if version == LEARNER_VERSION:
        assert found == {"outcomes": outcomes, "counts": expected["counts"]}
    # An earlier learner's answers hold until the next label, and its mistakes are not exceeded.
    first = next(at for at, outcome in enumerate(outcomes) if isinstance(outcome, dict))
    assert found["outcomes"][first] == outcomes[first]
    assert list(map(bag_id, found["outcomes"])) == list(map(bag_id, outcomes))
    assert mistakes(found["counts"]) <= mistakes(expected["counts"])
