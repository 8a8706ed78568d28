"""A classifier of bags as a scikit-learn estimator. It needs the `sklearn` extra."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from river import compose

from stream_gp._classifiers.multi_instance import MultiInstanceClassifier

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_is_fitted, column_or_1d
except ImportError as error:
    raise ImportError(
        'stream_gp.compat needs scikit-learn: pip install "stream-gp[sklearn]"'
    ) from error

__all__ = ["SklearnClassifier"]

_NESTED = "model__"


class SklearnClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a classifier to a list of bags, so that scikit-learn can score and tune it.

    `X` is a list of bags, each an `(n, d)` array or a dict of columns. The bags are learned in a
    random order, so it does not matter if they are sorted by label.

    Parameters
    ----------
    model
        The classifier, by default `MultiInstanceClassifier()`. It is cloned, and the fitted copy
        is `model_`. Its parameters can be searched as `model__threshold` and so on. For a binary
        classifier the greater of the two classes is the match.
    passes
        How many times each bag is learned.
    random_state
        Seeds the order of the bags.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from stream_gp import PatternClassifier, datasets
    >>> from stream_gp.compat import SklearnClassifier
    >>> bags, labels = zip(*datasets.Patterns(300))
    >>> estimator = SklearnClassifier(PatternClassifier(), passes=3)
    >>> bool(cross_val_score(estimator, bags, labels, cv=3).mean() > 0.8)
    True

    """

    def __init__(
        self, model: Any = None, *, passes: int = 10, random_state: int | None = 0
    ) -> None:
        self.model = model
        self.passes = passes
        self.random_state = random_state

    def fit(self, X: Sequence[Any], y: Any) -> Self:
        bags, y = list(X), column_or_1d(y)
        if len(bags) != len(y) or not bags:
            raise ValueError(f"there are {len(bags)} bags and {len(y)} labels")
        if self.passes < 1:
            raise ValueError(f"passes must be at least 1, not {self.passes}")
        classes, places = np.unique(y, return_inverse=True)
        model = self._template().clone()
        labels = _labels_for(model, classes.tolist())
        random = np.random.default_rng(self.random_state)
        for _ in range(self.passes):
            for i in random.permutation(len(bags)):
                model.learn_one(bags[i], labels[places[i]])
        self.model_, self.classes_, self._labels = model, classes, labels
        return self

    def predict(self, X: Sequence[Any]) -> NDArray[Any]:
        """Where the model names no landmark and no class means that, the likeliest class."""
        check_is_fitted(self)
        places = {label: place for place, label in enumerate(self._labels)}
        found = [
            places[label]
            if (label := self.model_.predict_one(bag)) in places
            else self._chances(bag).argmax()
            for bag in X
        ]
        return np.asarray(self.classes_[np.array(found, int)])

    def predict_proba(self, X: Sequence[Any]) -> NDArray[np.float64]:
        """A row for each bag, and a column for each of `classes_`."""
        check_is_fitted(self)
        return np.reshape([self._chances(bag) for bag in X], (-1, len(self.classes_)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        own: dict[str, Any] = super().get_params(deep=False)
        inner = self._template()._get_params() if deep else {}  # river's name for them
        return own | {_NESTED + name: value for name, value in inner.items()}

    def set_params(self, **params: Any) -> Self:
        nested = [name for name in params if name.startswith(_NESTED)]
        inner = {name.removeprefix(_NESTED): params.pop(name) for name in nested}
        super().set_params(**params)
        if unknown := inner.keys() - self._template()._get_params().keys():
            raise ValueError(f"the model has no parameter {min(unknown)!r}")
        if inner:
            self.model = self._template().clone(inner)
        return self

    def _template(self) -> Any:
        return MultiInstanceClassifier() if self.model is None else self.model

    def _chances(self, bag: Any) -> NDArray[np.float64]:
        by_label = self.model_.predict_proba_one(bag)
        chances = np.array([by_label.get(label, 0.0) for label in self._labels])
        return (
            chances / total if (total := chances.sum()) else np.full(len(chances), 1 / len(chances))
        )


def _labels_for(model: Any, classes: list[Any]) -> list[Any]:
    """What the model is to call each class."""
    last = [*model.steps.values()][-1] if isinstance(model, compose.Pipeline) else model
    if not hasattr(last, "background"):
        if len(classes) != 2:
            cause = f"{type(last).__name__} needs two classes, not {len(classes)}"
            raise ValueError(f"{cause}; LandmarkClassifier takes any number")
        return [False, True]
    # NumPy turns False into text when it stands among names.
    spellings = (last.background, str(last.background))
    return [last.background if each in spellings else each for each in classes]
