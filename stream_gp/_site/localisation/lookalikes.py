"""A guard against places that only look alike, as a warehouse's aisles do.

The odds of a pose take "somewhere unmapped" to be unlike what is mapped. Where a site repeats
itself that is false, and the next aisle would be taken for this one. How well the runner-up of each
search scores shows how far it does.
"""

from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry.poses import Pose, compose, gap

UNLIKE = -10.0  # the least score that a runner-up counts as

_FADING = 0.03  # how far the likeness falls towards a lower runner-up, in each search
_SMALL = 0.5  # spacings by which a loop may correct a pose with no risk of changing aisles
_MARGIN = 9.0  # log odds beyond the likeness, from which a pose is well ahead
_TIMES = 3.0  # the multiple of the likeness that makes up for clutter, or for a short lead


def likeness(before: float, found: list[tuple[float, int]]) -> float:
    """After a search whose distinct poses have these scores and parts. It rises at once.

    Two parts may hold the same ground, so the runner-up is sought in the best pose's own.
    """
    ranked = sorted(found, reverse=True)
    second = max([UNLIKE, *(score for score, part in ranked[1:] if part == ranked[0][1])])
    return max(second, before + _FADING * (second - before))


def stands_out(
    atlas: Atlas, best: Hypothesis, anchor: Hypothesis | None, robot: Pose, likeness: float
) -> bool:
    """Whether a pose fits better than a look-alike would. Two signs of three will do."""
    if (there := best.locate(atlas)) is None:
        return False
    is_clean, is_ahead = best.clutter < atlas.odd_clutter, best.score > likeness + _MARGIN
    home = anchor and anchor.locate(atlas)
    if home and atlas.part(home[0]) == atlas.part(there[0]):
        # A false loop folds the map for good, and a missed one only maps some ground twice.
        ends = (atlas.framed(slot, compose(pose, robot)) for slot, pose in (home, there))
        is_small = gap(*ends)[0] < _SMALL * atlas.submaps[there[0]].spacing
        return is_small or (is_clean and is_ahead)
    if atlas.floor_area and atlas.part(there[0]) == atlas.site:
        return True  # an imported map holds the look-alikes too, so they are weighed as rivals
    return is_clean + is_ahead + (best.score > _TIMES * (likeness + 1)) >= 2
