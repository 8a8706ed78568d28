"""The main step: follow the robot's motion, say where it may be, and only then change the map."""

from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats
from stream_gp._base.table import Table
from stream_gp._site import rivals
from stream_gp._site.landmarks.landmarks import Landmarks
from stream_gp._site.localisation.budget import SearchBudget
from stream_gp._site.localisation.evidence import Match, View
from stream_gp._site.localisation.hypothesis import DRIFT, Hypothesis
from stream_gp._site.localisation.localiser import Localiser
from stream_gp._site.localisation.search import search_near
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.submap import Difference
from stream_gp._site.mapper import NEW_GROUND, Mapper
from stream_gp._site.odometry.odometer import FEW, STRETCH
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, gap, inverse
from stream_gp._site.odometry.trajectory import Step
from stream_gp._site.track import Pass, Track
from stream_gp._site.tuning import Tuning

_YOUNG = 4  # updates of a new trajectory that come at every kept scan
_SELDOM = 4  # stretches between searches by a robot that knows where it is
_BELIED = 2  # updates in a row that cost a robot its anchor
_WORTH_A_LOOK = 0.01  # the probability of a guess from which updates come twice as often
_CLUTTER_RATE = 0.05


class Revisit(NamedTuple):
    """How the site's submap differed from a robot's view, before it was refreshed."""

    slot: int
    pose: Pose  # of the view's frame in the submap
    view: View
    before: np.ndarray
    found: Difference


class Tracker:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self.atlas, self.landmarks = Atlas(), Landmarks(tuning.floor)
        self.tracks = Table[str, Track]()
        self.scans = 0
        self.growing = True
        self.budget = SearchBudget()
        self._mapper = Mapper(self.atlas, self.landmarks)

    def step(self, track: Track, points: Floats, wheels: Pose | None) -> Revisit | None:
        self.scans += 1
        if track.heard_at:
            self.budget.earn(self.scans - track.heard_at)
        track.heard_at = self.scans
        trajectory, revisit = track.trajectory, None
        step = trajectory.advance(points, wheels)
        if step is Step.BROKE or step is Step.RESUMED:
            self._start_again(track, nearby=step is Step.RESUMED)
        if trajectory.senseless:
            self.unanchor(track)
            return None
        urgent = not trajectory.misfit and (track.told or (track.waiting and self.budget.allows))
        if frame := step is not Step.MOVED and trajectory.move_on():
            track.shift(frame)
        if urgent or (step is not Step.MOVED and (frame or self._is_due(track))):
            revisit = self._update(track)
        return revisit

    def take_in(self, seen: Revisit) -> None:
        """Store a difference however small it is, so that the next pass does not find it again."""
        slot, pose, view, before, found = seen
        if self.atlas.submaps[slot].points is before:  # it has not been refreshed already
            self._mapper.refresh(slot, view.surfaces, pose, found, reported=True)

    def unanchor(self, track: Track) -> None:
        """The robot's place is no longer known. Where it was taken to be stays as a hint."""
        if known := track.confirmed or track.anchor:
            track.hint = Hypothesis(known.submap, known.pose, self.tuning.hint_odds)
        self._mapper.release(track)
        track.anchor, track.localiser, track.matched = None, Localiser(), None
        track.doubt = track.fresh = track.updates = 0
        track.trajectory.mirror.proven = False

    def _start_again(self, track: Track, *, nearby: bool) -> None:
        self.unanchor(track)
        track.shift(track.trajectory.ended_at)
        track.hint, track.updated_at = track.hint if nearby else None, IDENTITY

    def _is_due(self, track: Track) -> bool:
        """Beside each stretch, an update comes after a turn, and while the robot stands."""
        distance, turn = gap(track.updated_at, track.pose)
        stretches = distance / (STRETCH * track.trajectory.odometer.local.cell) + turn
        guessing = track.doubt or track.localiser.belief > _WORTH_A_LOOK
        return track.updates < _YOUNG or stretches < 0.1 or stretches > (0.5 if guessing else 1.1)

    def _update(self, track: Track) -> Revisit | None:
        view = View.of_robot(track.trajectory.odometer)
        if len(view.points) < FEW:
            return None
        travel, turn = gap(track.updated_at, track.pose)
        stretches = travel / (STRETCH * view.surfaces.cell) + turn
        track.unsearched += 1 if stretches < 0.1 else stretches
        track.updated_at = track.pose
        if track.told:
            self._take_hint(track, view, track.told)
        elsewhere = rivals.odds_of_a_carry(self.atlas, track, self.tuning)
        if elsewhere > self.tuning.confirming_odds:
            track.trajectory.start_again()
            self._start_again(track, nearby=False)
            return self._update(track)
        match = self._check_anchor(track, view, travel)
        self._localise(track, view, travel)
        track.updates += 1
        if self._is_mirror_image(track, view):
            track.trajectory.turn_over()
            self._start_again(track, nearby=False)
            return self._update(track)
        return None if elsewhere > 1 else self._map(track, view, match)

    # Where it may be

    def _take_hint(self, track: Track, view: View, told: Pose) -> None:
        atlas, known, track.told = self.atlas, self.placement(track), None
        if place := atlas.place_of(compose(told, inverse(track.pose))):
            hint = Hypothesis(atlas.number(place[0]), place[1], self.tuning.hint_odds)
            if known and not rivals.hint_prevails(atlas, track, view, known, hint, self.tuning):
                return
            if known:
                self.unanchor(track)
            track.hint = hint

    def _check_anchor(self, track: Track, view: View, travel: float) -> Match | None:
        """Align the robot with the nearest submap of its own part."""
        atlas, anchor = self.atlas, track.anchor
        home = anchor and anchor.locate(atlas)
        if not (anchor and home and (nearest := anchor.nearest(atlas, track.pose))):
            track.anchor = None
            return None
        anchor.slide += DRIFT * travel
        for slot, pose in dict([nearest[:2], home]).items():
            if slot == home[0] and track.fresh:
                track.fresh, track.doubt = track.fresh - 1, 0
                return None
            submap = atlas.submaps[slot]
            if (match := view.match(submap, pose)).belies(atlas.clutter):
                match = view.match(submap, search_near(atlas, view, slot, pose, 0.15))
                if match.belies(0.0) or not match.is_firm:
                    continue
            if slot != home[0] and match.is_firm and slot not in atlas.graph.nodes[home[0]].links:
                self._link(track, home[0], slot, compose(home[1], inverse(match.pose)))
            anchor.observe(atlas.number(slot), match, submap.cell)
            track.fresh = track.doubt = 0
            track.matched = Pass(submap.source.robot, submap.source.bag, anchor.agreement)
            return match
        track.doubt += 1
        if track.doubt >= _BELIED:
            self.unanchor(track)
        return None

    def _localise(self, track: Track, view: View, travel: float) -> None:
        atlas, localiser, tuning = self.atlas, track.localiser, self.tuning
        localiser.follow(atlas, view, travel, tuning)
        if track.hint:
            localiser.suggest(atlas, view, track.hint, tuning)
            track.hint = None
        settled = track.anchor and not track.fresh and self.placement(track) is track.anchor
        wait = _SELDOM if settled or localiser.confirmed else 0.9
        young = track.updates < _YOUNG and not localiser.confirmed
        track.waiting |= track.unsearched >= wait or (young and not track.updates)
        if (track.waiting and self.budget.allows) or (young and self.budget.is_ample):
            self.budget.spend(localiser.search(atlas, view, track.anchor, tuning))
            track.unsearched, track.waiting = 0.0, False
        localiser.weigh(atlas, view, track.anchor, tuning)
        if (best := track.confirmed) and (found := best.locate(atlas)):
            submap = atlas.submaps[found[0]]
            track.matched = Pass(submap.source.robot, submap.source.bag, best.agreement)
            track.trajectory.mirror.proven |= localiser.held > 1

    def _is_mirror_image(self, track: Track, view: View) -> bool:
        """Now and then, a robot that has no guess and has yet to turn tries its mirror image."""
        best, updates = track.localiser.best, track.updates
        if updates not in (_YOUNG, 2 * _YOUNG, 4 * _YOUNG) or self.placement(track):
            return False
        if track.trajectory.wheel_check.turned_alike or track.waiting or (best and best.odds > 1):
            return False
        own = track.anchor and track.anchor.locate(self.atlas)
        if own and self.atlas.part(own[0]) in self.atlas.published:
            return False
        self.budget.spend(len(self.atlas.submaps))
        return rivals.fits_as_mirror_image(self.atlas, view, self.tuning)

    def placement(self, track: Track) -> Hypothesis | None:
        """Its confirmed pose in the site's own part."""
        for each in (track.anchor, track.confirmed):
            found = each and each.locate(self.atlas)
            if found and self.atlas.part(found[0]) == self.atlas.site:
                return each
        return None

    # The map

    def _map(self, track: Track, view: View, match: Match | None) -> Revisit | None:
        atlas, anchor = self.atlas, track.anchor
        may_grow = self.growing and not atlas.full
        if track.trajectory.mirror.flipped or track.doubt:
            return None
        if track.confirmed and self._has_served_probation(track):
            self._join(track)
            return None
        if not (anchor and (home := anchor.locate(atlas))):
            if may_grow and not track.confirmed:
                self._mapper.add(track, view, self.scans)
            return None
        slot, pose = home
        submap, revisit = atlas.submaps[slot], None
        if self.growing:
            found = submap.difference(view.surfaces, view.points, pose)
            if match and match.is_firm:
                atlas.clutter += _CLUTTER_RATE * (min(match.clutter, 0.5) - atlas.clutter)
                revisit = Revisit(slot, pose, view, submap.points, found)
            elif match:  # along a bare corridor it may have slid, and would move the doors
                found = found.only_unseen()
            self._mapper.refresh(slot, view.surfaces, pose, found)
        distance = gap(IDENTITY, compose(pose, track.pose))[0] / submap.spacing
        if distance > 0.9 and may_grow:
            self._mapper.add(track, view, self.scans)
            self._replace_scrap(track)
        elif distance > 2:
            self.unanchor(track)
            return None  # its scratch has gone
        return revisit

    def _has_served_probation(self, track: Track) -> bool:
        """A join cannot be undone, and a place may have a twin that is not mapped yet. A loop has
        to wait less, since odometry has already said about where it closes.
        """
        localiser, tuning = track.localiser, self.tuning
        best, anchor = localiser.best, track.anchor
        assert best
        if not localiser.stands_out(self.atlas, anchor, track.pose):
            return False
        ends = (each and each.locate(self.atlas) for each in (best, anchor))
        if len({found and self.atlas.part(found[0]) for found in ends}) == 1:
            return localiser.held > 1 or localiser.leaving or best.odds > tuning.confirming_odds**2
        if best.score <= 0:  # its odds rest on views that are past, as they do where twins part
            return False
        # A pose is given up soon after it has left the map, so a very likely one waits less.
        last_chance = localiser.leaving and best.odds > tuning.confirming_odds**2
        wait = 0.3 if best.odds > tuning.joining_odds else tuning.probation - last_chance
        return localiser.held > wait

    def _join(self, track: Track) -> None:
        best = track.confirmed
        found = best and best.locate(self.atlas)
        assert found
        if home := track.anchor and track.anchor.locate(self.atlas):
            self._mapper.join(home, found)
        track.anchor, track.localiser, track.fresh = best, Localiser(), 0
        track.trajectory.mirror.proven = True

    def _link(self, track: Track, a: int, b: int, pose: Pose) -> None:
        nodes = self.atlas.graph.nodes
        if not (track.trajectory.mirror.flipped or (nodes[a].fixed and nodes[b].fixed)):
            self.atlas.close_loop(a, b, pose)

    def _replace_scrap(self, track: Track) -> None:
        """A site that a test message founded, say, gives its frame to the first real drive."""
        atlas, sizes = self.atlas, self.atlas.graph.sizes
        if sizes[atlas.site] >= NEW_GROUND or atlas.floor_area or self.landmarks.drawn.held:
            return
        assert track.anchor
        part = atlas.part(atlas.graph.slots[track.anchor.submap])
        if sizes[part] > NEW_GROUND and not any(map(self.placement, self.tracks.values())):
            atlas.site = part
            atlas.published.add(part)
