"""Online landmark matching on bags of points."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_gp._bags.classifiers.landmark import LandmarkClassifier
    from stream_gp._bags.classifiers.multi_instance import MultiInstanceClassifier
    from stream_gp._bags.classifiers.pattern import PatternClassifier
    from stream_gp._engine.site_classifier import SiteClassifier
    from stream_gp._storage.model_files import load, save

__all__ = [
    "LandmarkClassifier",
    "MultiInstanceClassifier",
    "PatternClassifier",
    "SiteClassifier",
    "load",
    "save",
]

# Loaded on first use: river and numba take a second, which `stream-gp --help` should not pay.
_HOMES = {
    "LandmarkClassifier": "_bags.classifiers.landmark",
    "MultiInstanceClassifier": "_bags.classifiers.multi_instance",
    "PatternClassifier": "_bags.classifiers.pattern",
    "SiteClassifier": "_engine.site_classifier",
    "load": "_storage.model_files",
    "save": "_storage.model_files",
}
_MODULES = ("coherency", "datasets", "encoders", "regions", "theory")


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES]
