"""The pipeline learns exactly as on record, and opens what each release has stored."""

import zlib

import pytest

from stream_gp._engine import Pipeline
from stream_gp._storage.model_files import LEARNER_VERSION
from tests.engine import golden
from tests.support.feeds import new_pipeline


@pytest.mark.parametrize("name", golden.SETTINGS)
def test_learning_follows_the_golden_trace(name):
    """If the arithmetic has changed on purpose, raise LEARNER_VERSION and record new traces."""
    values, expected = golden.records(name), golden.read(f"trace-{LEARNER_VERSION}.msgpack.zst")
    assert zlib.crc32(b"".join(values)) == expected[name].pop("feed")
    assert golden.trace(new_pipeline(**golden.SETTINGS[name]), values) == expected[name]


@pytest.mark.parametrize("name", golden.SETTINGS)
def test_the_first_release_s_state_goes_on_with_its_waiting_bags(name):
    pipeline = Pipeline.restore(golden.read("parts-1.msgpack.zst")[name])
    expected = golden.read("trace-1.msgpack.zst")[name]
    found = golden.trace(pipeline, golden.records(name)[golden.STORED_AFTER :])
    # Labels out of order can pass for those of several sources, which version 2 weighs otherwise.
    tolerance = 0.02 if name == "merged" else 0
    outcomes = expected["outcomes"][golden.STORED_AFTER :]
    assert found["outcomes"] == [pytest.approx(one, abs=tolerance) for one in outcomes]
    assert found["counts"] == expected["counts"]
