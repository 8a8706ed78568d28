"""The pipeline learns exactly as on record, and opens what each release has stored."""

import zlib

import pytest

from stream_gp._engine import Pipeline
from stream_gp._storage.model_files import LEARNER_VERSION
from tests.engine import golden
from tests.support.feeds import new_pipeline


def assert_follows(found, expected):
    """Traces of versions 1 and 2 hold only until a late label brings back a forgotten landmark."""
    if "edited_events" in found["counts"] and "edited_events" not in expected["counts"]:
        end = found["outcomes"].index("unknown_landmark")
        assert end > 500
        assert found["outcomes"][:end] == expected["outcomes"][:end]
    else:
        assert found == expected


@pytest.mark.parametrize("name", golden.SETTINGS)
def test_learning_follows_the_golden_trace(name):
    """If the arithmetic has changed on purpose, raise LEARNER_VERSION and record new traces."""
    values, expected = golden.records(name), golden.read(f"trace-{LEARNER_VERSION}.msgpack.zst")
    assert zlib.crc32(b"".join(values)) == expected[name].pop("feed")
    assert_follows(golden.trace(new_pipeline(**golden.SETTINGS[name]), values), expected[name])


@pytest.mark.parametrize("name", golden.SETTINGS)
def test_the_first_release_s_state_goes_on_with_its_waiting_bags(name):
    pipeline = Pipeline.restore(golden.read("parts-1.msgpack.zst")[name])
    expected = golden.read("trace-1.msgpack.zst")[name]
    found = golden.trace(pipeline, golden.records(name)[golden.STORED_AFTER :])
    # Labels out of order can pass for those of several sources, which version 2 weighs otherwise.
    tolerance = 0.02 if name == "merged" else 0
    outcomes = expected["outcomes"][golden.STORED_AFTER :]
    approximate = [pytest.approx(one, abs=tolerance) for one in outcomes]
    assert_follows(found, {"outcomes": approximate, "counts": expected["counts"]})
