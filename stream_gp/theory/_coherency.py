"""What a constraint between concepts does for a learner: Garg and Roth, sections 3 to 5."""

import math

from stream_gp.theory import _checks


def coherent_error(error: float, other_error: float, coherency: float = 1.0) -> float:
    """Give a hypothesis's error on inputs filtered by an equality constraint (Theorem 1).

    It assumes that the errors against the two concepts are independent and symmetric. Learners
    rarely oblige, so this is no estimate of a running model's accuracy.

    Parameters
    ----------
    error
        The error against the target concept, on unfiltered inputs.
    other_error
        The error of the same hypothesis against the other concept.
    coherency
        The share of filtered inputs on which the two concepts agree.

    Examples
    --------
    >>> from stream_gp import theory
    >>> round(theory.coherent_error(error=0.1, other_error=0.2), 3)
    0.027
    """
    agree, differ = _chance_agreement(error, other_error)
    _checks.probability(coherency=coherency)
    return error * (coherency * other_error / agree + (1 - coherency) * (1 - other_error) / differ)


def coherency_helps(error: float, other_error: float, coherency: float = 1.0) -> bool:
    """Say whether `coherent_error` is below `error` (Lemma 1, with its missing parentheses).

    Parameters
    ----------
    error, other_error, coherency
        As for `coherent_error`.

    Examples
    --------
    >>> from stream_gp import theory
    >>> theory.coherency_helps(0.2, 0.3, coherency=0.7), theory.coherency_helps(0.2, 0.3, 0.55)
    (True, False)
    """
    agree, _ = _chance_agreement(error, other_error)
    _checks.probability(coherency=coherency)
    return (other_error - 0.5) * (coherency - agree) < 0


def finite_sample_size(hypotheses: int, epsilon: float, delta: float) -> int:
    """Count the examples that a consistent learner of a finite class needs (equation 1).

    Parameters
    ----------
    hypotheses
        The size of the class.
    epsilon
        The greatest acceptable error rate.
    delta
        The greatest acceptable chance of exceeding it.

    Examples
    --------
    >>> from stream_gp import theory
    >>> theory.finite_sample_size(1000, epsilon=0.1, delta=0.05)
    100
    """
    return coherent_sample_size(hypotheses, epsilon, delta, other_error=0.5)


def coherent_sample_size(hypotheses: int, epsilon: float, delta: float, other_error: float) -> int:
    """Count the examples needed when an equality constraint always holds (equation 4).

    It rests on the assumptions of `coherent_error`.

    Parameters
    ----------
    hypotheses, epsilon, delta
        As for `finite_sample_size`; `epsilon` is the error on the filtered inputs.
    other_error
        The hypothesis's error against the other concept. At 0.5 the constraint tells nothing.

    Examples
    --------
    >>> from stream_gp import theory
    >>> theory.coherent_sample_size(1000, epsilon=0.1, delta=0.05, other_error=0.2)
    33
    """
    _checks.whole(1, hypotheses=hypotheses)
    _checks.open_probability(epsilon=epsilon, delta=delta, other_error=other_error)
    odds = (1 - epsilon) * other_error / (epsilon * (1 - other_error))
    return math.ceil((math.log(hypotheses) - math.log(delta)) * (1 + odds))


def prior_error_bound(
    prior: float, examples: int, delta: float, coherent_prior: float = 1.0
) -> float:
    """Bound the error of a consistent hypothesis that satisfies a constraint (Lemma 2).

    The set of coherent hypotheses must be fixed before any label is seen. A result of 1 or more is
    vacuous.

    Parameters
    ----------
    prior
        The prior probability of the hypothesis.
    examples
        The number of examples with which it is consistent.
    delta
        The greatest acceptable chance that the bound fails.
    coherent_prior
        The prior probability of all the coherent hypotheses. At 1 this is equation 5.

    Examples
    --------
    >>> from stream_gp import theory
    >>> round(theory.prior_error_bound(1e-6, examples=1000, delta=0.05, coherent_prior=0.01), 4)
    0.0122
    """
    _checks.open_probability(prior=prior, delta=delta)
    _checks.probability(coherent_prior=coherent_prior)
    _checks.no_more("prior", prior, "coherent_prior", coherent_prior)
    _checks.whole(1, examples=examples)
    return (math.log(coherent_prior) - math.log(prior) - math.log(delta)) / examples


def annealed_entropy_bound(coherency: float, examples: int, dichotomies: int) -> float:
    """Bound the logarithm of the expected number of labellings (equations 12 and 13, corrected).

    It holds only where all hypotheses agree on the constrained inputs. In print the entropy is the
    expected number itself, with no logarithm, and the equations leave out the one labelling that a
    wholly constrained sample has.

    Parameters
    ----------
    coherency
        The probability that an input is constrained. For a biased class, that of the common label.
    examples
        The size of the sample.
    dichotomies
        The most labellings that the hypotheses can give any sample of that size.

    Examples
    --------
    >>> from stream_gp import theory
    >>> round(theory.annealed_entropy_bound(0.99, examples=10, dichotomies=1024), 2)  # not 6.93
    4.59
    """
    _checks.probability(coherency=coherency)
    _checks.whole(1, examples=examples, dichotomies=dichotomies)
    # In whole numbers, since 2**examples soon outgrows a float.
    free, total = float(1 - coherency**examples).as_integer_ratio()
    return math.log(total + free * (int(dichotomies) - 1)) - math.log(total)


def deviation_bound(entropy: float, examples: int, epsilon: float) -> float:
    """Bound the chance that any hypothesis's training error is far from its true one (equation 9).

    A result of 1 is vacuous.

    Parameters
    ----------
    entropy
        The annealed entropy of a sample of twice `examples`: the logarithm of its expected number
        of labellings, which `annealed_entropy_bound` bounds.
    examples
        The size of the training sample.
    epsilon
        The difference between the two errors that counts as far.

    Examples
    --------
    >>> from stream_gp import theory
    >>> entropy = theory.annealed_entropy_bound(0.9999, examples=2000, dichotomies=2001)
    >>> round(theory.deviation_bound(entropy, examples=1000, epsilon=0.1), 3)
    0.081
    """
    _checks.at_least(0, entropy=entropy)
    _checks.whole(1, examples=examples)
    _checks.open_probability(epsilon=epsilon)
    margin = max(epsilon - 1 / examples, 0.0)
    return math.exp(min(math.log(4) + entropy - margin * margin * examples, 0.0))


def _chance_agreement(error: float, other_error: float) -> tuple[float, float]:
    """How often the two concepts agree, and differ, on unfiltered inputs."""
    _checks.open_probability(error=error)
    _checks.probability(other_error=other_error)
    agree = (1 - error) * (1 - other_error) + error * other_error
    differ = error * (1 - other_error) + (1 - error) * other_error
    return agree, differ
