import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats

from stream_gp import theory

rates = st.floats(0.01, 0.99)


def test_theorem_1_matches_a_simulation_of_its_assumptions():
    rng = np.random.default_rng(0)
    wrong, other_wrong = rng.random((2, 400_000)) < [[0.2], [0.3]]
    agree = wrong == other_wrong
    measured = 0.9 * wrong[agree].mean() + 0.1 * wrong[~agree].mean()
    assert theory.coherent_error(0.2, 0.3, 0.9) == pytest.approx(measured, abs=0.002)


@given(rates, rates, st.floats(0, 1))
def test_lemma_1_says_exactly_when_the_error_falls(error, other_error, coherency):
    gain = error - theory.coherent_error(error, other_error, coherency)
    assume(abs(gain) > 1e-9)
    assert theory.coherency_helps(error, other_error, coherency) == (gain > 0)


@pytest.mark.parametrize(
    ("error", "other_error", "chance"), [(0.1, 0.2, 0.74), (0.2, 0.3, 0.62), (0.05, 0.4, 0.59)]
)
def test_coherency_helps_once_it_is_above_chance(error, other_error, chance):
    assert theory.coherency_helps(error, other_error, chance + 1e-9)
    assert not theory.coherency_helps(error, other_error, chance - 1e-9)


@given(rates, rates)
def test_equation_4_is_equation_1_through_theorem_1(error, other_error):
    filtered = theory.coherent_error(error, other_error)
    needed = theory.coherent_sample_size(1000, filtered, 0.05, other_error)
    assert needed == pytest.approx(theory.finite_sample_size(1000, error, 0.05), abs=1)


def test_the_entropy_bound_holds_where_the_printed_one_fails():
    # The hypotheses label the constrained inputs alike, and the others in every way.
    coherency, examples = 0.999, 100
    exact = examples * math.log(coherency + 2 * (1 - coherency))
    assert exact <= theory.annealed_entropy_bound(coherency, examples, 2**examples)

    # With one unconstrained value there are two labellings at most, and the bound is met.
    free = 1 - coherency**examples
    exact, printed = math.log(1 + free), free * math.log(2)
    assert printed < exact == pytest.approx(theory.annealed_entropy_bound(coherency, examples, 2))


def test_equation_9_holds_for_thresholds_on_a_line():
    """Their errors differ by the Kolmogorov distance, and they label n points in n + 1 ways."""
    examples, epsilon = 1000, 0.1
    bound = theory.deviation_bound(math.log(2 * examples + 1), examples, epsilon)
    assert bound == pytest.approx(4 * 2001 * math.exp(-(0.099**2) * 1000))
    assert stats.kstwo.sf(epsilon, examples) < bound < 1
    assert theory.deviation_bound(1e6, examples, epsilon) == theory.deviation_bound(0, 2, 0.1) == 1


def test_a_wholly_constrained_sample_has_one_labelling_where_equation_12_gives_none():
    assert math.exp(theory.annealed_entropy_bound(1.0, examples=10, dichotomies=1024)) == 1
