"""A robot's tree of frames, as `/tf` and `/tf_static` describe it."""

from typing import NamedTuple

from stream_gp._io.ros import poses
from stream_gp._io.ros.clocks import Moment, Sample, Stream
from stream_gp._io.ros.poses import Matrix, Placement

Course = Stream[Placement]  # a frame's recent poses in its parent

_MOST_FRAMES = 1000  # a detector of tags or people may name new ones for ever


class Link(NamedTuple):
    parent: str
    child: str
    pose: Placement
    is_static: bool


class Frames:
    """Each frame has one parent (REP 105). Its link to it is fixed, or follows a course."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self.courses: dict[str, Course] = {}
        self.version = 0  # changes with the tree's shape, and with its fixed links
        self._fixed: dict[str, Placement] = {}

    def add(self, link: Link, stamp: float, received: float, history: float) -> None:
        """A moving link that would give a frame a second parent is passed over, as is a loop."""
        parent, child, pose, is_static = link
        known = self.parents.get(child)
        if known != parent:
            has_room = is_static if known else len(self.parents) < _MOST_FRAMES
            if not has_room or child in self.lineage(parent):
                return
        if is_static:
            self.version += known != parent or self._fixed.get(child) != pose
            self._fixed[child] = pose
            self.courses.pop(child, None)
        elif child in self.courses:
            self.courses[child].add(Sample(stamp, received, pose), history)
        elif child not in self._fixed:
            self.courses[child] = Course(Sample(stamp, received, pose))
            self.version += 1
        self.parents[child] = parent

    def current(self) -> list[Link]:
        """Every link, at its newest pose."""
        moving = {child: course.newest.value for child, course in self.courses.items()}
        return [
            Link(self.parents[child], child, pose, child in self._fixed)
            for child, pose in (self._fixed | moving).items()
        ]

    def lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to the root."""
        lineage = [frame]
        while lineage[-1] in self.parents:
            lineage.append(self.parents[lineage[-1]])
        return lineage

    def links(self, frame: str, other: str) -> list[str] | None:
        """The frames whose links to their parents join these two, or None if none do."""
        ours, theirs = self.lineage(frame), self.lineage(other)
        if ours[-1] != theirs[-1]:
            return None
        return [name for name in ours + theirs if (name in ours) != (name in theirs)]

    def moving(self, frame: str, other: str) -> list[Course]:
        """The courses of those links that are not fixed."""
        return [
            self.courses[name] for name in self.links(frame, other) or () if name in self.courses
        ]

    def pose(self, frame: str, reference: str, moment: Moment) -> Matrix | None:
        """Where `frame` is in `reference`, or None if the tree does not join them."""
        links = self.links(frame, reference)
        if links is None:
            return None
        ours, theirs = poses.IDENTITY, poses.IDENTITY
        lineage = self.lineage(frame)
        for name in links:
            if name in self._fixed:
                link = poses.matrix(self._fixed[name])
            else:
                link = poses.between(*self.courses[name].at(moment).neighbours())
            ours, theirs = (link @ ours, theirs) if name in lineage else (ours, link @ theirs)
        return poses.relative(ours, theirs)
