"""scikit-learn's protocol, so that it can score and tune a classifier on a list of bags."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from river import base

from stream_gp._bags.geometry.bags import Bag
from stream_gp._base.compiled import Floats


class BatchClassifier(base.Classifier):
    """`X` is a list of bags. Only `__sklearn_tags__` needs scikit-learn itself."""

    seed: int
    _fitted: dict[Any, Any] | None = None  # the class that each of the model's labels stands for

    def fit(self, X: Iterable[Bag], y: Iterable[Any], passes: int = 10) -> Self:
        """Start afresh, and learn the bags `passes` times over, in a random order.

        For a binary classifier, the greater of the two classes is the match.
        """
        bags, given = list(X), np.ravel(list(y))
        if len(bags) != len(given) or not bags:
            raise ValueError(f"there are {len(bags)} bags and {len(given)} labels")
        if passes < 1:
            raise ValueError(f"passes must be at least 1, not {passes}")
        classes, places = np.unique(given, return_inverse=True)
        model, labels = self.clone(), self._labels_for(classes.tolist())
        random = np.random.default_rng(self.seed)
        for _ in range(passes):
            for i in random.permutation(len(bags)):
                model.learn_one(bags[i], labels[places[i]])
        vars(self).update(vars(model), _fitted=dict(zip(labels, classes.tolist(), strict=True)))
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes that `fit` was given, or else the model's own labels."""
        classes = list(self._classes().values())
        return np.array(classes, object if len(set(map(type, classes))) > 1 else None)

    def predict(self, X: Iterable[Bag]) -> NDArray[Any]:
        """Each bag's class. Where no landmark is found and no class means that, the likeliest."""
        places = {label: place for place, label in enumerate(self._classes())}
        found = [
            places[label]
            if (label := self.predict_one(bag)) in places  # type: ignore[arg-type]
            else self._chances(bag).argmax()
            for bag in X
        ]
        return self.classes_.take(np.array(found, int))

    def predict_proba(self, X: Iterable[Bag]) -> Floats:
        """A row for each bag, and a column for each of `classes_`."""
        return np.reshape([self._chances(bag) for bag in X], (-1, len(self._classes())))

    def score(self, X: Iterable[Bag], y: Iterable[Any]) -> float:
        """The accuracy."""
        said = self.predict(X).tolist()
        # NumPy turns False into text when it stands among names.
        return float(np.mean([a == b or str(a) == str(b) for a, b in zip(said, y, strict=True)]))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return dict(self._get_params())

    def set_params(self, **params: Any) -> Self:
        """A new threshold keeps what was learned. Any other parameter starts afresh."""
        if unknown := params.keys() - self._get_params().keys():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}")
        keeps = params.keys() <= self._mutable_attributes
        vars(self).update({"_fitted": None} | vars(self.clone(params, include_attributes=keeps)))
        return self

    def __sklearn_clone__(self) -> Self:
        return self.clone()

    def __sklearn_is_fitted__(self) -> bool:
        return True  # an online model answers from the start

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        tags = ClassifierTags(multi_class=self._multiclass)
        return Tags("classifier", TargetTags(required=True), classifier_tags=tags)

    def _classes(self) -> dict[Any, Any]:
        """What `fit` was given, and any landmark that has been learned otherwise."""
        known: Any = self
        if not self._multiclass:
            return self._fitted or {False: False, True: True}
        classes = self._fitted or {known.background: known.background}
        return classes | {name: name for name in known.landmarks if name not in classes}

    def _labels_for(self, classes: list[Any]) -> list[Any]:
        """What the model is to call each class."""
        if self._multiclass:
            background = self._get_params()["background"]
            return [
                background if each in (background, str(background)) else each for each in classes
            ]
        if len(classes) != 2:
            cause = f"{type(self).__name__} needs two classes, not {len(classes)}"
            raise ValueError(f"{cause}; LandmarkClassifier takes any number")
        return [False, True]

    def _chances(self, bag: Bag) -> Floats:
        by_label = self._probabilities(self._read(bag))
        chances = np.array([by_label.get(label, 0.0) for label in self._classes()])
        total = chances.sum()
        return chances / total if total else np.full(len(chances), 1 / len(chances))

    @abstractmethod
    def _read(self, bag: Bag) -> Floats: ...

    @abstractmethod
    def _probabilities(self, points: Floats) -> dict[Any, float]: ...
