"""Landmarks whose outlines were given. Each is pinned to a submap, and moves with its ground."""

import math
from typing import NamedTuple

from stream_gp._base.floor import Disc, Outline
from stream_gp._base.table import Table
from stream_gp._site.landmarks import outlines
from stream_gp._site.landmarks.learner import Claim
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry.poses import IDENTITY, Pose, compose, inverse

MARGIN = 0.5  # metres beyond an outline's edge within which no label contradicts it

_RUN = 10  # labels that must contradict an outline, beyond those that bear it out
_FADING = 0.02  # of a contradiction, for each of the site's labels
_EDGE = 0.1  # metres each way across which the chance goes from none to all


class Drawing(NamedTuple):
    outline: Outline
    submap: int = 0  # its number, and its pose when the outline was given
    pose: Pose = IDENTITY
    against: float = 0.0  # the run of labels that contradict it, when the last of them came
    stamp: int = 0
    contested: bool = False  # a run was long enough, so labels now count for more

    @property
    def nbytes(self) -> int:
        parts = [] if isinstance(self.outline, Disc) else self.outline.parts
        return 500 + 200 * sum(len(ring) for part in parts for ring in part)


class Drawn:
    def __init__(self) -> None:
        self.held = Table[int, Drawing]()  # by landmark
        self._indexed_at = -1

    def put(self, atlas: Atlas, name: int, outline: Outline) -> None:
        drawing = Drawing(outline)
        west, south, east, north = outlines.OutlineIndex([outline]).boxes[0].tolist()
        if place := atlas.place_of(((west + east) / 2, (south + north) / 2, 1.0, 0.0)):
            node = atlas.graph.nodes[place[0]]
            drawing = Drawing(outline, node.number, node.pose)
        self.set(name, drawing)

    def merge(self, atlas: Atlas, old: int, new: int, *, contested: bool) -> None:
        names = [name for name in (old, new) if name in self.held]
        contested |= any(self.held[name].contested for name in names)
        self.put(atlas, new, outlines.union([self.outline(atlas, name) for name in names]))
        self.set(new, self.held[new]._replace(contested=contested))

    def set(self, name: int, drawing: Drawing | None) -> None:
        if drawing:
            self.held[name] = drawing
        else:
            self.held.pop(name, None)
        self._indexed_at = -1

    def outline(self, atlas: Atlas, name: int) -> Outline:
        """Where it lies now."""
        drawing = self.held[name]
        slot = atlas.graph.slots.get(drawing.submap)
        if slot is None or (now := atlas.graph.nodes[slot].pose) == drawing.pose:
            return drawing.outline
        return outlines.moved(drawing.outline, compose(now, inverse(drawing.pose)))

    def repin(self, atlas: Atlas, slot: int, into: int) -> None:
        node = atlas.graph.nodes[into]
        for name, drawing in list(self.held.items()):
            if drawing.submap == atlas.number(slot):
                outline = self.outline(atlas, name)
                self.set(
                    name, drawing._replace(outline=outline, submap=node.number, pose=node.pose)
                )

    def area(self, atlas: Atlas) -> float:
        self._index_up(atlas)
        return self._area

    def depths(self, atlas: Atlas, x: float, y: float, margin: float) -> dict[int, float]:
        """How far inside each outline near it a position lies, the smallest outline first."""
        self._index_up(atlas)
        return {self._names[row]: depth for row, depth in self._index.depths(x, y, margin)}

    def claims(self, atlas: Atlas, x: float, y: float, margin: float = _EDGE) -> list[Claim]:
        """Where outlines overlap, the smaller one has the place."""
        self._index_up(atlas)
        claims, left = [], 1.0
        for row, depth in self._index.depths(x, y, margin):
            chance = min(max(0.5 + depth / (2 * _EDGE), 0.0), left)
            west, south, east, north = self._index.boxes[row].tolist()
            centre = (west + east) / 2 - x, (south + north) / 2 - y
            claims.append(Claim(chance, self._names[row], *centre, self._sizes[row]))
            left -= chance
        return claims

    def test(self, atlas: Atlas, x: float, y: float, label: int, stamp: int) -> list[int]:
        """Hold the outlines against a label. Returns those that it is the last straw for."""
        depths, verdicts = self.depths(atlas, x, y, MARGIN), {}
        if label in self.held:
            verdicts[label] = -1 if label in depths else 1
        if label not in depths:
            verdicts |= {name: 1 for name, depth in depths.items() if depth > MARGIN}
        overturned = []
        for name, verdict in verdicts.items():
            drawing = self.held[name]
            if not drawing.contested and (verdict > 0 or drawing.against):
                against = max(drawing.against - _FADING * (stamp - drawing.stamp), 0.0) + verdict
                run = max(against, 0.0), stamp, against >= _RUN
                self.held[name] = Drawing(*drawing[:3], *run)
                overturned += [name] * (against >= _RUN)
        return overturned

    def _index_up(self, atlas: Atlas) -> None:
        if self._indexed_at != atlas.graph.moves:
            areas = sorted((outlines.area(each.outline), name) for name, each in self.held.items())
            self._names = [name for _, name in areas]
            self._sizes = [math.sqrt(area / math.pi) for area, _ in areas]
            self._index = outlines.OutlineIndex([self.outline(atlas, n) for n in self._names])
            self._area, self._indexed_at = math.fsum(area for area, _ in areas), atlas.graph.moves
