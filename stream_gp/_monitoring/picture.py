"""A model's newest bag over what it has learned, flattened to the first two axes."""

from typing import NamedTuple

import numpy as np

from stream_gp import LandmarkClassifier
from stream_gp._events import Label, Points
from stream_gp._geometry.shapes import Region
from stream_gp._monitoring.rolling import display
from stream_gp._pipeline.site import Site

_REGIONS = 12  # of each kind
_VIEWS = 4
_POINTS = 1500

Plane = list[tuple[float, float]]


class Outline(NamedTuple):
    role: str  # required, empty or forbidden
    corners: Plane


class Picture(NamedTuple):
    dimension: int
    prediction: str
    landmark: str | None
    bounds: Plane
    bag: Plane
    strays: Plane
    views: list[Plane]
    outlines: list[Outline]


def picture(model: Site, landmark: str | None = None) -> Picture | None:
    """Draw what is known of the named landmark, or else of the one that the bag is most like."""
    bag, classifier = model.newest, model.learner.estimator
    if bag is None or bag.shape[1] != model.dimension:
        return None
    why = classifier.explain_one(dict(zip(classifier._names, bag.T, strict=False)))
    label = _choose(model, landmark, why.landmark)
    views, regions = [], []
    if label is not False:
        sketch = classifier._sketch(label)
        views = list(sketch.views[:_VIEWS])
        regions = [("forbidden", region) for region in sketch.forbidden[:_REGIONS]]
        regions += [("required", region) for region in sketch.required[:_REGIONS]]
    explained = why.landmark in (None, label)
    if explained:
        regions += [("empty", region) for region in why.empty[:_REGIONS]]
        views = views if why.view is None else [why.view]
    marked = [_flat(bag), *map(_flat, views)]
    marked += [_flat(np.array([r.centre])) for role, r in regions if role != "forbidden"]
    bounds = _bounds(np.concatenate(marked))
    return Picture(
        bag.shape[1],
        display(why.prediction),
        None if label is False else display(label),
        _listed(bounds),
        _listed(bag),
        _listed(why.strays) if explained else [],
        [_listed(view) for view in views],
        [Outline(role, _outline(region, bounds)) for role, region in regions],
    )


def _choose(model: Site, asked: str | None, likeliest: Label | None) -> Label:
    if not isinstance(model.learner.estimator, LandmarkClassifier):
        return True
    named = (name for name in model.learner.estimator.landmarks if display(name) == asked)
    return next(named, False if likeliest is None else likeliest)


def _flat(points: Points) -> Points:
    """Points on a line are drawn at height zero."""
    plane = np.zeros((len(points), 2))
    plane[:, : points.shape[1]] = points[:, :2]
    return plane


def _listed(points: Points) -> Plane:
    return [(x, y) for x, y in _flat(points[:: 1 + len(points) // _POINTS]).tolist()]


def _bounds(plane: Points) -> Points:
    plane = plane[np.isfinite(plane).all(axis=1)]
    low, high = (plane.min(axis=0), plane.max(axis=0)) if len(plane) else np.zeros((2, 2))
    margin = np.where(high > low, 0.15 * (high - low), np.maximum(np.abs(high), 1))
    return np.array([low - margin, high + margin])


def _outline(region: Region, bounds: Points) -> Plane:
    """The region's shadow on the plane, as a polygon. An unbounded axis runs off the picture."""
    centre, radii = _flat(np.array([region.centre, region.radii]))
    if len(region.radii) == 1:
        radii[1] = 0.3
    unbounded = ~np.isfinite(radii)
    centre = np.where(unbounded, bounds.mean(axis=0), centre)
    radii = np.where(unbounded, bounds[1] - bounds[0], radii)
    if region.shape == "box" or unbounded.any() or len(region.radii) == 1:
        unit = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    else:
        angles = np.linspace(0, 2 * np.pi, 4 if region.shape == "cross-polytope" else 48, False)
        unit = np.column_stack([np.cos(angles), np.sin(angles)])
    return _listed(centre + unit * radii)
