"""The bounds and sample sizes of the two papers, with their errata mended.

Scott, "Agnostic Learning of General Geometric Patterns and Multi-Instance Learning in R^d".
Garg and Roth, "Learning Coherent Concepts".
"""

from stream_gp.theory._coherency import (
    annealed_entropy_bound,
    coherency_helps,
    coherent_error,
    coherent_sample_size,
    deviation_bound,
    finite_sample_size,
    prior_error_bound,
)
from stream_gp.theory._pac import PACResult, pac_learn, pac_round_size, pac_sample_size
from stream_gp.theory._patterns import (
    expected_mistake_bound,
    relevant_attributes,
    sample_size,
    vc_dimension,
)
from stream_gp.theory._rates import confidence_limits, tail_bound
from stream_gp.theory._winnow import shifting_mistake_bound, static_mistake_bound

__all__ = [
    "PACResult",
    "annealed_entropy_bound",
    "coherency_helps",
    "coherent_error",
    "coherent_sample_size",
    "confidence_limits",
    "deviation_bound",
    "expected_mistake_bound",
    "finite_sample_size",
    "pac_learn",
    "pac_round_size",
    "pac_sample_size",
    "prior_error_bound",
    "relevant_attributes",
    "sample_size",
    "shifting_mistake_bound",
    "static_mistake_bound",
    "tail_bound",
    "vc_dimension",
]
