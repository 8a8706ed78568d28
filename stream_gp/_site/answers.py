"""From all the places where a robot may be to its state, its pose and its landmark."""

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
_GUESS = 0.1  # the probability from which a pose is a guess, and its landmarks are asked
_UNSURE = 0.6  # how far a place is believed while the latest scans contradict it
_MOST_UNSEEN = 0.2  # the chance that a new spot on known ground is a landmark's, at most


class Belief(NamedTuple):
    chances: dict[int, float]  # doubt about the place counts for the background here
    unknown: float  # the part of the background's chance that may be any landmark's
    claims: list[Claim]  # at the likeliest place, with the axes of the robot's local map
    sure: list[Claim]  # those that rest on no unconfirmed match


def believe(tracker: Tracker, track: Track) -> Belief:
    own = [place] if (place := _place(tracker, track, track.anchor)) else []
    weighed, left = list[tuple[float, list[Place]]](), 1.0
    for each in track.localiser.hypotheses:
        weight = 1.0 if each is track.confirmed else min(each.probability, left)
        if weight > _GUESS and left > 0 and (place := _place(tracker, track, each)):
            weighed.append((weight, [*own, place]))
            left -= weight
    if not track.confirmed:
        weighed.append((left, own))

    trust, rate = _UNSURE if track.unsure else 1.0, _landmark_rate(tracker)
    chances, unknown, likeliest, most = {BACKGROUND: 1.0}, (1 - trust) * rate, [], 0.0
    for weight, places in weighed:
        claims, strangeness = tracker.landmarks.claims(tracker.atlas, places)
        scale = trust * weight * (1 - _DOUBT) / max(sum(claim.chance for claim in claims), 1)
        background = trust * weight
        for claim in claims:
            chances[claim.name] = chances.get(claim.name, 0.0) + scale * claim.chance
            background -= scale * claim.chance
        chances[BACKGROUND] -= trust * weight - background
        on_known_ground = len(places) > len(own) or _has_own_ground(tracker, track)
        unknown += background * strangeness * (min(rate, _MOST_UNSEEN) if on_known_ground else rate)
        if claims and weight * claims[0].chance >= most:
            likeliest, most = claims, weight * claims[0].chance
    return Belief(chances, unknown, likeliest, claims if weighed else [])


def status(tracker: Tracker, track: Track) -> RobotStatus:
    atlas, fault, best = tracker.atlas, track.trajectory.fault, track.localiser.best
    placement = tracker.placement(track)
    guess = placement or (best if best and best.probability > _GUESS else None)
    state: State = "tentative" if guess or _has_own_ground(tracker, track) else "lost"
    if placement and not track.unsure:
        state = "placed"
    found = guess and guess.locate(atlas)
    if not (guess and found and atlas.part(found[0]) == atlas.site):
        return RobotStatus(state, fault, None, None)
    frame, cell = atlas.framed(*found), atlas.submaps[found[0]].cell
    pose, reach = compose(frame, track.pose), track.trajectory.odometer.usual.range
    return RobotStatus(state, fault, (*pose[:2], heading_of(pose)), guess.sigma(frame, cell, reach))


def fix(tracker: Tracker, track: Track) -> Fix:
    """Where the scan's label will go. That of a scan which cannot be trusted goes nowhere."""
    trajectory = track.trajectory
    known = tracker.placement(track) or track.confirmed or track.anchor
    if not known or trajectory.misfit or trajectory.mirror.flipped:
        return Fix(0, 0.0, 0.0)
    return Fix(known.submap, *compose(known.pose, track.pose)[:2])


def share(chances: dict[int, float], name: int) -> float:
    """A label's share of its own probability plus its closest rival's."""
    rival = max(chance for other, chance in chances.items() if other != name)
    return chances[name] / (chances[name] + rival)


def _place(tracker: Tracker, track: Track, hypothesis: Hypothesis | None) -> Place | None:
    found = hypothesis.locate(tracker.atlas) if hypothesis else None
    return found and (found[0], compose(found[1], (*track.pose[:2], 1.0, 0.0)))


def _has_own_ground(tracker: Tracker, track: Track) -> bool:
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
