"""From all the places where a robot may be to its state, its pose and its landmark."""

import math
from typing import NamedTuple

from stream_gp._site.landmarks.landmarks import Place
from stream_gp._site.landmarks.learner import Claim
from stream_gp._site.landmarks.marks import BACKGROUND
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.odometry.poses import compose, heading_of
from stream_gp._site.track import Track
from stream_gp._site.tracker import Tracker
from stream_gp._site.types import Fix, RobotStatus, State

_DOUBT = 0.02  # no probability is nearer than this to 0 or 1
_GUESS = 0.2  # the probability from which a pose is a guess
_UNCONFIRMED = 0.9  # how far a guess is believed at most: it may be an unmapped twin of its place
_UNSURE = 0.6  # how far a place is believed while the latest scans contradict it
_MOST_UNSEEN = 0.2  # the chance that a new spot on known ground is a landmark's, at most


class Belief(NamedTuple):
    chances: dict[int, float]  # doubt about the place counts for the background here
    unknown: float  # the part of the background's chance that may be any landmark's
    claims: list[Claim]  # at the likeliest place, with the axes of the robot's local map
    sure: list[Claim]  # those that rest on no unconfirmed match


def believe(tracker: Tracker, track: Track) -> Belief:
    """The labels of the robot's own ground always count. Those of its best guess count as far as
    that is believed, once it is likely enough to be told.
    """
    atlas, localiser, rate = tracker.atlas, track.localiser, _landmark_rate(tracker)
    own = [place] if (place := _place(tracker, track, track.anchor)) else []
    naming = tracker.tuning.naming
    believed = 1.0 if localiser.confirmed else localiser.belief
    guess = _place(tracker, track, localiser.best) if believed >= naming else None
    believed *= 1.0 if localiser.confirmed else _UNCONFIRMED
    likely = [each for each in localiser.hypotheses[1:] if each.probability >= naming]
    others = [place for each in likely if (place := _place(tracker, track, each))]  # other parts
    weighed = [(believed, [*own, guess, *others])] if guess else []
    if not (guess and localiser.confirmed):
        weighed.append((1 - believed if guess else 1.0, own))

    trust = _UNSURE if track.unsure else 1.0
    chances, unknown, heard = {BACKGROUND: 1.0}, (1 - trust) * rate, []
    for weight, places in weighed:
        claims, strangeness = tracker.landmarks.claims(tracker.atlas, places)
        background = trust * weight - _add(chances, claims, trust * weight)
        is_known = len(places) > len(own) or (own and atlas.part(own[0][0]) in atlas.published)
        unknown += background * strangeness * (min(rate, _MOST_UNSEEN) if is_known else rate)
        heard.append(claims)
    return Belief(chances, unknown, heard[0] or heard[-1], heard[-1])


def believe_at(tracker: Tracker, fix: Fix) -> Belief:
    """At the place of an earlier scan."""
    place, chances = tracker.atlas.resolve(fix.submap, (fix.x, fix.y, 1.0, 0.0)), {BACKGROUND: 1.0}
    claims = tracker.landmarks.claims(tracker.atlas, [place] if place else [])[0]
    _add(chances, claims, 1.0)
    return Belief(chances, 0.0, claims, claims)


def decide(belief: Belief, landmarks: int, threshold: float) -> tuple[int, float, dict[int, float]]:
    """The answer; the likeliest landmark's share of its own chance plus its closest rival's; and
    the chances. The landmarks that made no claim share the rest, and none outweighs the answer.
    """
    chances, share, rival = dict(belief.chances), 0.0, 0.0
    if belief.claims:
        best = belief.claims[0].name
        rival = chances[best]
        share = rival / (rival + max(each for name, each in chances.items() if name != best))
        if share >= threshold:
            return best, share, chances
    if others := landmarks + 1 - len(chances):
        own = chances[BACKGROUND]
        chances[BACKGROUND] -= max(
            min(belief.unknown, own - rival, own * others / (others + 1.01)), 0
        )
    return BACKGROUND, share, chances


def status(tracker: Tracker, track: Track) -> RobotStatus:
    atlas, fault, best = tracker.atlas, track.trajectory.fault, track.localiser.best
    placement = tracker.placement(track)
    guess = placement or (best if track.localiser.belief > _GUESS else None)
    state: State = "tentative" if guess or has_own_ground(tracker, track) else "lost"
    if placement and not track.unsure:
        state = "placed"
    found = guess and guess.locate(atlas)
    if not (guess and found and atlas.part(found[0]) == atlas.site):
        return RobotStatus(state, fault, None, None)
    frame, cell = atlas.framed(*found), atlas.submaps[found[0]].cell
    pose, reach = compose(frame, track.pose), track.trajectory.odometer.usual.range
    return RobotStatus(state, fault, (*pose[:2], heading_of(pose)), guess.sigma(frame, cell, reach))


def fix(track: Track) -> Fix:
    """Where the scan's label will go. That of a scan which cannot be trusted goes nowhere."""
    trajectory = track.trajectory
    # A robot that has driven on takes its labels along until it has served its probation.
    parked = track.confirmed if track.localiser.held < 1 else None
    known = parked or track.anchor or track.confirmed
    if not known or trajectory.misfit or trajectory.mirror.flipped:
        return Fix(0, 0.0, 0.0)
    return Fix(known.submap, *compose(known.pose, track.pose)[:2])


def _add(chances: dict[int, float], claims: list[Claim], weight: float) -> float:
    """Move chance from the background to the claims. A place is one landmark's at most."""
    total = math.fsum(claim.chance for claim in claims)
    scale = weight * (1 - _DOUBT) / max(total, 1)
    for claim in claims:
        chances[claim.name] = chances.get(claim.name, 0.0) + scale * claim.chance
    chances[BACKGROUND] -= scale * total
    return scale * total


def _place(tracker: Tracker, track: Track, hypothesis: Hypothesis | None) -> Place | None:
    found = hypothesis.locate(tracker.atlas) if hypothesis else None
    return found and (found[0], compose(found[1], (*track.pose[:2], 1.0, 0.0)))


def has_own_ground(tracker: Tracker, track: Track) -> bool:
    found = track.anchor and track.anchor.locate(tracker.atlas)
    return bool(found and tracker.atlas.part(found[0]) in tracker.atlas.published)


def _landmark_rate(tracker: Tracker) -> float:
    """The chance that a robot of which nothing is known stands at some landmark."""
    landmarks, atlas = tracker.landmarks, tracker.atlas
    if landmarks.negatives:
        return 1 - landmarks.negatives / (landmarks.labels + 1)
    if landmarks.drawn.held and atlas.floor_area:
        return min(landmarks.drawn.area(atlas) / atlas.floor_area, 1.0)
    return 0.5  # a feed that never says "no landmark" cannot tell
