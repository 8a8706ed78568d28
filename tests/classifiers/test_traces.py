import pytest

from stream_gp._learner import LEARNER_VERSION
from tests.classifiers.traces import CASES, recorded, trace


@pytest.mark.parametrize("case", CASES)
def test_learning_gives_the_same_bits_until_the_learner_version_is_raised(case):
    assert trace(case).split() == recorded(LEARNER_VERSION)[case].split()
