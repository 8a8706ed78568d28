"""Between a classifier and its stored checkpoint."""

import dataclasses
from typing import Any

from msgspec.structs import astuple

from stream_gp._bags.classifiers.base import BagClassifier
from stream_gp._bags.classifiers.landmark import LandmarkClassifier
from stream_gp._bags.classifiers.multi_instance import MultiInstanceClassifier
from stream_gp._bags.classifiers.pattern import PatternClassifier
from stream_gp._bags.geometry.neighbourhoods import NestedPool
from stream_gp._bags.geometry.pools import BoxPool, ShapePool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.geometry.sparse import SparseBoxPool
from stream_gp._storage.schemas import classifiers as stored
from stream_gp._storage.schemas import frozen, kind_of
from stream_gp.regions._exhaustive import ExhaustivePool

# The names are stored, and are the values of `--classifier`.
CLASSIFIERS: dict[str, type[BagClassifier]] = {
    "landmark": LandmarkClassifier,
    "pattern": PatternClassifier,
    "multi-instance": MultiInstanceClassifier,
}
# Each schema has the fields of its class, in the same order.
_REGIONS: dict[type, type] = {
    stored.Recipe: Regions,
    stored.Boxes: BoxPool,
    stored.SparseBoxes: SparseBoxPool,
    stored.Shapes: ShapePool,
    stored.Nested: NestedPool,
    stored.Exhaustive: ExhaustivePool,
}


def dump(model: BagClassifier) -> bytes:
    kind, parameters = kind_of(model, CLASSIFIERS), model._get_params()
    del parameters["regions"]
    regions, pool = _describe(model.regions), _describe(model._pool if model._draws else None)
    learned = model._learned()
    return stored.CHECKPOINT.dump(stored.Checkpoint(kind, parameters, regions, pool, learned))


def load(data: bytes) -> BagClassifier:
    """Raises NewerError or DamagedError."""
    checkpoint = stored.CHECKPOINT.load(data)
    with stored.CHECKPOINT.checking():
        parameters = {name: frozen(value) for name, value in checkpoint.parameters.items()}
        model = CLASSIFIERS[checkpoint.kind](**parameters | {"regions": _build(checkpoint.regions)})
        model._restore(checkpoint.learned, _build(checkpoint.drawn_pool))
    return model


def _describe(regions: Any) -> Any:
    if regions is None:
        return None
    schema = kind_of(regions, _REGIONS)
    if not isinstance(getattr(regions, "shape", ""), str):
        raise TypeError("cannot save a model that has a shape of your own: a file holds no code")
    return schema(*(getattr(regions, field.name) for field in dataclasses.fields(regions)))


def _build(regions: stored.Regions | None) -> Any:
    return None if regions is None else _REGIONS[type(regions)](*astuple(regions))
