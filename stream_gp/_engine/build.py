"""From settings to an untrained classifier."""

from typing import Any

from stream_gp._bags.learner import CLASSIFIERS, Learner
from stream_gp._base.settings import ModelSettings, SettingsError
from stream_gp.regions import Regions


def new_learner(settings: ModelSettings) -> Learner:
    """Settings that are unset keep the classifier's own defaults."""
    parameters: dict[str, Any] = {"seed": settings.seed, "threshold": settings.threshold}
    if settings.rule:
        if settings.classifier == "landmark":
            raise SettingsError("--rule needs --classifier pattern or multi-instance")
        parameters["rule"] = settings.rule
    regions: dict[str, Any] = {
        "shape": settings.shape,
        "count": settings.regions,
        "min_size": settings.min_size,
        "max_size": settings.max_size,
        "max_aspect": settings.max_aspect,
    }
    if given := {name: value for name, value in regions.items() if value is not None}:
        parameters["regions"] = Regions(**given)
    return Learner(CLASSIFIERS[settings.classifier](**parameters))
