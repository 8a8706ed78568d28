"""Searches for a better account of a robot's scans than the one that it is following."""

from stream_gp._site.localisation.evidence import View
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.localisation.localiser import Localiser
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry.odometer import FEW
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, gap
from stream_gp._site.track import Track
from stream_gp._site.tuning import Tuning

_AS_GOOD = 0.8  # of the score of the robot's own place, which a hinted place must reach


def odds_of_a_carry(atlas: Atlas, track: Track, tuning: Tuning) -> float:
    """A robot that is carried between two like corridors may seem to drive on. So when its scan
    conflicts with the site it looks for a better place, unless its wheels and its scans both tell
    of an unbroken drive: then it is the place that has changed.
    """
    run, known = track.trajectory, track.confirmed or track.anchor
    unbroken = run.wheels and not run.wheel_check.wrong and not run.jolt
    if unbroken or not known or not (own := known.nearest(atlas, track.pose)):
        return 0.0
    view, (slot, pose, _) = View.of_scan(run.odometer, run.scan), own
    if len(view.points) < FEW:
        return 0.0
    match = view.match(atlas.submaps[slot], pose)
    if match.clutter < atlas.odd_clutter:
        return 0.0
    rivals, best = Localiser(), 0.0
    rivals.search(atlas, view, None, tuning)
    for each in rivals.hypotheses:
        if _is_elsewhere(atlas, track, (slot, pose), (atlas.graph.slots[each.submap], each.pose)):
            best = max(best, each.odds)
    return best / max(Hypothesis(0, IDENTITY, score=match.score(tuning.weights)).odds, 1)


def hint_prevails(
    atlas: Atlas, track: Track, view: View, known: Hypothesis, hint: Hypothesis, tuning: Tuning
) -> bool:
    """A placed robot gives way only to another place that fits about as well as its own."""
    rival, own = Localiser(), known.nearest(atlas, track.pose)
    rival.suggest(atlas, view, hint, tuning)
    if not (own and rival.best and (found := rival.best.locate(atlas))):
        return False
    score = view.match(atlas.submaps[own[0]], own[1]).score(tuning.weights)
    as_good = rival.best.score >= _AS_GOOD * max(score, 0)
    return as_good and _is_elsewhere(atlas, track, own[:2], found)


def fits_as_mirror_image(atlas: Atlas, view: View, tuning: Tuning) -> bool:
    image, mirrored = view.mirrored(), Localiser()
    mirrored.search(atlas, image, None, tuning)
    mirrored.weigh(atlas, image, None, tuning)
    return mirrored.confirmed


def _is_elsewhere(
    atlas: Atlas, track: Track, own: tuple[int, Pose], other: tuple[int, Pose]
) -> bool:
    """Another part may hold the same ground, so only a pose in the robot's own part counts."""
    here, there = (atlas.framed(slot, compose(pose, track.pose)) for slot, pose in (own, other))
    distance, turn = gap(here, there)
    is_far = distance / atlas.submaps[own[0]].spacing + turn > 0.5
    return is_far and atlas.part(own[0]) == atlas.part(other[0])
