"""All that changes the map. A robot writes only to the part that it is anchored in."""

import numpy as np

from stream_gp._site.landmarks.landmarks import Landmarks
from stream_gp._site.localisation.evidence import View
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import COST, nearest_row
from stream_gp._site.map.straightening import straighten
from stream_gp._site.map.submap import Difference, Source, Submap
from stream_gp._site.odometry.matching import Surfaces
from stream_gp._site.odometry.poses import IDENTITY, Pose, between, compose, inverse
from stream_gp._site.track import Track

NEW_GROUND = 3  # submaps from which a part that matches no other is worth keeping

_FRESH = 3  # updates that a robot may spend on a submap before it is aligned with that one too
_WORTH_REFRESHING = 0.05  # the share of points that must differ, or storing a submap anew is waste


class Mapper:
    def __init__(self, atlas: Atlas, landmarks: Landmarks) -> None:
        self._atlas, self._landmarks = atlas, landmarks

    def add(self, track: Track, view: View, bag: int) -> None:
        """Make a submap of the view, and anchor the robot there."""
        atlas, local = self._atlas, view.surfaces
        submap = Submap(view.points, local.free, local.cell, Source(track.name, bag))
        if track.anchor and (found := track.anchor.locate(atlas)):
            slot = atlas.extend(found[0], submap, found[1])
            best, part = track.localiser.best, atlas.part(slot)
            if atlas.graph.sizes[part] >= NEW_GROUND and not (best and best.odds > 1):
                atlas.published.add(part)
        else:
            slot = atlas.found(submap)
        track.anchor, track.fresh = Hypothesis(atlas.number(slot), IDENTITY), _FRESH

    def refresh(
        self, slot: int, later: Surfaces, pose: Pose, found: Difference, *, reported: bool = False
    ) -> None:
        submap = self._atlas.submaps[slot]
        if found.size > (0 if reported else _WORTH_REFRESHING * len(submap.points)):
            self._atlas.put(slot, submap.refreshed(later, pose, found))

    def join(self, one: tuple[int, Pose], other: tuple[int, Pose]) -> None:
        """Two submaps, each with the pose of one local map in it, are found to overlap."""
        atlas, graph = self._atlas, self._atlas.graph
        if self._rank(one[0]) > self._rank(other[0]):
            one, other = other, one
        pose = compose(other[1], inverse(one[1]))
        if atlas.part(one[0]) == atlas.part(other[0]):
            newer = graph.around(one[0]).slots.tolist()
            atlas.close_loop(other[0], one[0], pose)
        else:
            newer = graph.walk(one[0], len(graph.parts)).slots.tolist()
            atlas.join(other[0], one[0], pose)
        is_newer = np.zeros(len(graph.parts), bool)
        is_newer[newer] = True
        merged = [not graph.nodes[slot].fixed and self._merge(slot, is_newer) for slot in newer]
        if sum(merged) > NEW_GROUND:
            straighten(graph, atlas.part(other[0]))

    def release(self, track: Track) -> None:
        """The robot's trajectory has ended. Its scratch is kept only for the sake of its labels."""
        atlas = self._atlas
        home = track.anchor and track.anchor.locate(atlas)
        if not home or (part := atlas.part(home[0])) in atlas.published:
            return
        slots, walk = atlas.graph.members(part), atlas.graph.walk(home[0], len(atlas.graph.parts))
        found = track.confirmed and track.confirmed.locate(atlas)
        if found and atlas.part(found[0]) != part:
            frame, around = compose(found[1], inverse(home[1])), atlas.graph.around(found[0])
            for row, slot in enumerate(walk.slots.tolist()):
                pose = compose(frame, walk.pose(row))
                into = nearest_row(around.paths, pose[0], pose[1])[0]
                self._forward(slot, int(around.slots[into]), between(around.pose(into), pose))
        elif any(slot in self._landmarks.marks.held for slot in slots):
            atlas.published.add(part)
        else:
            for slot in slots:
                atlas.remove(slot)

    def _rank(self, slot: int) -> tuple[bool, bool, int]:
        """Of two parts that join, the higher keeps its frame."""
        atlas, part = self._atlas, self._atlas.part(slot)
        return part == atlas.site, part in atlas.published, atlas.graph.sizes[part]

    def _merge(self, slot: int, is_newer: np.ndarray) -> bool:
        """Fold a submap into an older one that serves the same ground, if there is one."""
        atlas, walk = self._atlas, self._atlas.graph.around(slot)
        if not len(rows := np.flatnonzero(~is_newer[walk.slots])):
            return False
        nearest, distance = nearest_row(walk.paths[rows], 0.0, 0.0)
        row, submap = int(rows[nearest]), atlas.submaps[slot]
        target = atlas.submaps[into := int(walk.slots[row])]
        if distance > target.spacing:
            return False
        match = View.of_submap(submap).match(target, inverse(walk.pose(row)))
        adjacent = walk.paths[row, COST] < 3 * target.spacing
        if match.belies(atlas.clutter) or not (adjacent or match.is_firm):
            return False
        # What has come or gone is left for the next pass, which will report it.
        found = target.difference(submap, submap.points, match.pose).only_unseen()
        self.refresh(into, submap, match.pose, found)
        links = atlas.graph.nodes[slot].links
        self._forward(slot, into, match.pose)
        for other, (step, _) in sorted(links.items()):
            if other != into and other not in atlas.graph.nodes[into].links:
                atlas.link(into, other, compose(match.pose, step))
        return True

    def _forward(self, slot: int, into: int, pose: Pose) -> None:
        self._landmarks.move(self._atlas, slot, into, pose)
        self._atlas.forward(slot, into, pose)
