"""An untracked model's newest bag over what it has learned, flattened to the first two axes."""

from typing import NamedTuple

import numpy as np

from stream_gp._apps.monitoring.labels import display, landmark_name
from stream_gp._apps.monitoring.plane import Plane, bounds, flat, listed
from stream_gp._bags.geometry.shapes import Region
from stream_gp._bags.learner import Learner
from stream_gp._base.events import Label, Points

_REGIONS = 12  # of each kind
_VIEWS = 4


class Outline(NamedTuple):
    role: str  # required, empty or forbidden
    corners: Plane


class Picture(NamedTuple):
    dimension: int
    prediction: str | None  # None if there is no bag
    landmark: str | None
    bounds: Plane
    bag: Plane
    strays: Plane
    views: list[Plane]
    outlines: list[Outline]


def picture(learner: Learner, bag: Points | None, chosen: Label = False) -> Picture | None:
    """What is known of the chosen landmark, or else of the one that the bag matches.

    A bag is drawn over a named landmark only if it matches that landmark.
    """
    if not (dimension := learner.dimension or (0 if bag is None else bag.shape[1])):
        return None
    why = learner.explain(bag) if bag is not None and bag.shape[1] == dimension else None
    binary = not learner.takes_names or learner.landmarks == (True,)
    label: Label = binary or chosen
    if label is False:
        label = why.prediction if why else next(iter(learner.landmarks), False)

    views, regions = [], []
    if label is not False:
        sketch = learner.sketch(label)
        views = list(sketch.views[:_VIEWS])
        regions = [("forbidden", region) for region in sketch.forbidden[:_REGIONS]]
        regions += [("required", region) for region in sketch.required[:_REGIONS]]
    shown = strays = np.empty((0, dimension))
    if why and bag is not None and (why.prediction == label or binary):
        shown = bag
        if label is not False:
            regions += [("empty", region) for region in why.empty[:_REGIONS]]
            strays, views = why.strays, views if why.view is None else [why.view]

    centres = [np.array([region.centre]) for role, region in regions if role != "forbidden"]
    box = bounds([shown, *views, *centres], margin=0.15)
    return Picture(
        dimension,
        display(why.prediction) if why else None,
        landmark_name(label),
        listed(box),
        listed(shown),
        listed(strays),
        [listed(view) for view in views],
        [Outline(role, _outline(region, box)) for role, region in regions],
    )


def _outline(region: Region, box: Points) -> Plane:
    """The region's shadow on the plane, as a polygon. An unbounded axis runs off the picture."""
    centre, radii = flat(np.array([region.centre, region.radii]))
    if len(region.radii) == 1:
        radii[1] = 0.3
    unbounded = ~np.isfinite(radii)
    centre = np.where(unbounded, box.mean(axis=0), centre)
    radii = np.where(unbounded, box[1] - box[0], radii)
    if region.shape == "box" or unbounded.any() or len(region.radii) == 1:
        unit = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    else:
        angles = np.linspace(0, 2 * np.pi, 4 if region.shape == "cross-polytope" else 48, False)
        unit = np.column_stack([np.cos(angles), np.sin(angles)])
    return listed(centre + unit * radii)
