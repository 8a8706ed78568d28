import collections
import math
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from river import base, dummy

from stream_gp._bags.classifiers.base import ThresholdWarning
from stream_gp.coherency import _inference
from stream_gp.coherency._constraints import Constraint, Equality, Labels, Predicate
from stream_gp.theory import confidence_limits

_POLICIES = ("keep", "repair", "abstain")


class CoherentClassifier(base.MultiLabelClassifier):
    """Learners that share an input, and whose answers must fit together.

    True labels obey the constraints, so an answer that breaks one holds a mistake. The rate of
    such answers is a floor on the error rate that needs no labels. Each learner learns from true
    labels alone, never from a repaired answer.

    Parameters
    ----------
    models
        Two or more river classifiers, by name. Each is given the whole input; put a
        `compose.Select` in front of one that should see only its own sensor.
    constraints
        Each is an `AtMostOne`, an `Equality`, an `Implication`, or a function that takes a dict of
        every learner's label and says whether they are coherent.
    on_violation
        What `predict_one` does with an incoherent answer. `"keep"` returns it. `"repair"` returns
        the coherent answer that the learners find most probable, and abstains if there is none.
        `"abstain"` returns `{}`, which river's evaluation passes over.
    window
        How many of the latest observed inputs the rates cover.

    Examples
    --------
    >>> from river import compose, datasets, linear_model
    >>> from stream_gp.coherency import CoherentClassifier, Equality
    >>> def sensor(*features):
    ...     return compose.Select(*features) | linear_model.LogisticRegression()
    >>> model = CoherentClassifier(
    ...     {
    ...         "page": sensor("empty_server_form_handler", "popup_window"),
    ...         "address": sensor("https", "request_from_other_domain"),
    ...     },
    ...     [Equality("page", "address")],
    ...     on_violation="repair",
    ... )
    >>> for x, y in datasets.Phishing():
    ...     model.learn_one(x, {"page": y})  # the other label follows
    >>> print(f"{model.coherency_rate:.0%} coherent, so at least {model.error_floor:.0%} wrong")
    82% coherent, so at least 15% wrong
    >>> model.predict_one(x)
    {'page': False, 'address': False}

    References
    ----------
    Ashutosh Garg and Dan Roth, "Learning Coherent Concepts".
    """

    def __init__(
        self,
        models: Mapping[Hashable, base.Classifier],
        constraints: Sequence[Callable[[Labels], bool]],
        on_violation: Literal["keep", "repair", "abstain"] = "keep",
        window: int = 1000,
    ) -> None:
        if not isinstance(models, Mapping) or len(set(map(id, models.values()))) != len(models):
            raise ValueError("models must be a dict that gives each name a classifier of its own")
        if not isinstance(constraints, Sequence) or not constraints:
            raise ValueError("constraints must be a list of one or more constraints")
        if on_violation not in _POLICIES:
            raise ValueError(f"on_violation must be one of {_POLICIES}, not {on_violation!r}")
        if not isinstance(window, int) or window < 1:
            raise ValueError(f"window must be a whole number, at least 1, not {window!r}")
        self.models = models
        self.constraints = constraints
        self.on_violation = on_violation
        self.window = window
        self._rules = [self._rule(constraint) for constraint in constraints]
        self._violations: collections.deque[bool] = collections.deque(maxlen=window)
        self._matches: collections.deque[bool] = collections.deque(maxlen=window)

    @property
    def coherency_rate(self) -> float:
        """The share of the window whose raw answers were coherent; NaN while it is empty."""
        return 1 - _mean(self._violations)

    @property
    def error_floor(self) -> float:
        """A lower confidence limit (97.5%, for independent inputs) on the raw answers' error."""
        return confidence_limits(sum(self._violations), len(self._violations))[0]

    @property
    def match_rate(self) -> float:
        """The share of the window that some learner claimed. Blind learners agree, so watch it."""
        return _mean(self._matches)

    def observe_one(self, x: dict[Any, Any]) -> bool:
        """Count an input in the rates, with no label, and say whether its answer is coherent.

        If it is not, its label is sure to show a mistake, and is worth asking for.
        """
        raw = self._raw(x)
        coherent = not _inference.conflict(self._rules, raw)
        self._violations.append(not coherent)
        self._matches.append(any(raw.values()))
        return coherent

    def learn_one(self, x: dict[Any, Any], y: Labels, *, observed: bool = False) -> None:
        """Observe an input, then teach each learner whose label is given in `y` or follows from it.

        Pass `observed=True` for an input that `observe_one` has already counted.
        """
        if not isinstance(y, Mapping):
            raise ValueError(f"y must be a dict from learners' names to labels, not {y!r}")
        self._check_names(y)
        if not observed:
            self.observe_one(x)
        for name, label in _inference.complete(self._rules, y).items():
            self.models[name].learn_one(x, label)

    def predict_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, Any]:
        """Give each learner's label, by name, after `on_violation`. The rates do not change."""
        raw = self._raw(x, **kwargs)
        if self.on_violation == "keep" or not _inference.conflict(self._rules, raw):
            return raw
        if self.on_violation == "abstain":
            return {}
        with warnings.catch_warnings(action="ignore", category=ThresholdWarning):  # `raw` used it
            probabilities = self.predict_proba_one(x, **kwargs)
        return dict(_inference.repair(self._rules, raw, probabilities))

    def predict_proba_one(self, x: dict[Any, Any], **kwargs: Any) -> dict[Any, dict[Any, float]]:
        """Give each learner's own probabilities. One that has none is taken to be certain."""
        probabilities = {}
        for name, model in self.models.items():
            try:
                probabilities[name] = model.predict_proba_one(x, **kwargs)
            except NotImplementedError:
                label = model.predict_one(x, **kwargs)
                probabilities[name] = {} if label is None else {label: 1.0}
        return probabilities

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        """Give an untrained copy. On its own, river would copy a dict of models still trained."""
        models = {
            name: model.clone(None, include_attributes) for name, model in self.models.items()
        }
        return super().clone({"models": models, **(new_params or {})}, include_attributes)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        models = {name: dummy.PriorClassifier() for name in "ab"}
        yield {"models": models, "constraints": [Equality("a", "b")]}

    def _raw(self, x: dict[Any, Any], **kwargs: Any) -> dict[Hashable, Any]:
        return {name: model.predict_one(x, **kwargs) for name, model in self.models.items()}

    def _rule(self, constraint: Callable[[Labels], bool]) -> Constraint:
        if isinstance(constraint, Constraint):
            self._check_names(constraint.names)
            return constraint
        if not callable(constraint):
            raise ValueError(f"a constraint must be callable, and {constraint!r} is not")
        return Predicate(constraint, *self.models)

    def _check_names(self, names: Iterable[Hashable]) -> None:
        for name in names:
            if name not in self.models:
                raise ValueError(f"no learner is named {name!r}; there are {list(self.models)}")


def _mean(flags: Sequence[bool]) -> float:
    return sum(flags) / len(flags) if flags else math.nan
