"""The outline that a `place` edit asks for, checked against the site."""

import numpy as np

from stream_gp._base.events import Place, Points, RefusedError
from stream_gp._base.floor import Disc, Outline, Polygons
from stream_gp._site.site import TrackedSite

MAX_RADIUS = 100.0
MAX_CORNERS = 10_000

_CHECKED_CORNERS = 300  # a longer ring was traced by a program, and is not checked for crossings


def outline_for(place: Place, site: TrackedSite | None) -> Outline:
    """Raises RefusedError. `site` is None if nothing has been tracked."""
    outline = place.outline or _around_robot(str(place.robot), place.radius, site)
    if isinstance(outline, Polygons):
        corners = _checked_corners(outline)
    elif 0 < outline.radius <= MAX_RADIUS:
        corners = np.array([[outline.x, outline.y]])
    else:
        raise _refusal(f"a radius is above 0 and up to {MAX_RADIUS:g} m, not {outline.radius:g}")
    x, y = corners.mean(axis=0).tolist()
    if site and site.imported and not any(site.covers(*at) for at in [(x, y), *corners.tolist()]):
        raise _refusal(f"{x:g}, {y:g} lies off the map: positions are metres in the map's frame")
    return outline


def count_corners(outline: Outline) -> int:
    parts = outline.parts if isinstance(outline, Polygons) else []
    return sum(len(ring) for part in parts for ring in part)


def _around_robot(name: str, radius: float, site: TrackedSite | None) -> Disc:
    if site is None or (robot := site.robots.get(name)) is None:
        raise _refusal(f"the site has no robot {name!r}")
    if robot.state != "placed" or robot.pose is None:
        raise _refusal(f"the robot {name!r} is {robot.state}, so its place is not known")
    return Disc(robot.pose[0], robot.pose[1], radius)


def _checked_corners(outline: Polygons) -> Points:
    if count_corners(outline) > MAX_CORNERS:
        raise RefusedError("too_large", f"the outline has over {MAX_CORNERS:,} corners")
    rings = [np.array(ring, float) for part in outline.parts for ring in part]
    if not (rings and all(outline.parts) and all(len(ring) >= 3 for ring in rings)):
        raise _refusal("an outline needs at least three corners")
    for ring in rings:
        own = ring - ring[0]
        if len(own) <= _CHECKED_CORNERS and _crosses_itself(own):
            raise _refusal("the outline crosses itself: give its corners in order")
        if not abs(_cross(own, np.roll(own, -1, axis=0)).sum()) > 1e-9:
            raise _refusal("the outline encloses no area")
    return np.concatenate(rings)


def _crosses_itself(ring: Points) -> bool:
    """Two edges cross if each has the other's ends on its two sides."""
    edges = np.roll(ring, -1, axis=0) - ring
    sides = _cross(edges[:, None], ring[None] - ring[:, None])
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-12
    return bool((straddles & straddles.T).any())


def _cross(first: Points, second: Points) -> Points:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


def _refusal(detail: str) -> RefusedError:
    return RefusedError("invalid_edit", detail)
