import pytest

from stream_gp._bags.learner import LEARNER_VERSION
from tests.bags.classifiers.traces import CASES, recorded, trace


@pytest.mark.parametrize("case", CASES)
def test_learning_gives_the_same_bits_until_the_learner_version_is_raised(case):
    assert trace(case).split() == recorded(LEARNER_VERSION)[case].split()


def test_version_2_differs_only_on_feeds_of_several_sources_or_no_background():
    first, second = recorded(1), recorded(2)
    changed = {case for case in first if first[case] != second[case]}
    assert changed == {"landmark, two sources", "landmark, no background"}
