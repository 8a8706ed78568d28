import pytest

from stream_gp._bags.learner import LEARNER_VERSION
from tests.bags.classifiers.traces import CASES, recorded, trace


@pytest.mark.parametrize("case", CASES)
def test_learning_gives_the_same_bits_until_the_learner_version_is_raised(case):
    assert trace(case).split() == recorded(LEARNER_VERSION)[case].split()


@pytest.mark.parametrize("version", range(1, LEARNER_VERSION))
def test_the_default_multi_instance_rule_learns_as_it_did_in_every_version(version):
    assert trace("multi-instance") == recorded(version)["multi-instance"]


@pytest.mark.parametrize("case", CASES)
def test_a_model_that_is_saved_and_loaded_on_the_way_follows_the_same_trace(case):
    assert trace(case, reloads=True) == recorded(LEARNER_VERSION)[case]
