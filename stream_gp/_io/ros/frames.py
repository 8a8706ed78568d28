"""A robot's tree of frames, as `/tf` and `/tf_static` describe it."""

import numpy as np

from stream_gp._io.ros import poses
from stream_gp._io.ros.messages import TransformStamped, frame_name
from stream_gp._io.ros.poses import Course, Matrix


class Frames:
    """Each frame has one parent (REP 105). Its link to it is fixed, or follows a course."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self.courses: dict[str, Course] = {}
        self._fixed: dict[str, Matrix] = {}

    def add(self, link: TransformStamped, static: bool) -> None:
        """A link that would give a frame a second parent, or close a loop, is passed over."""
        child, parent = frame_name(link.child_frame_id), link.header.frame
        known = self.parents.get(child)
        if known != parent and (known is not None or child in self.lineage(parent)):
            return
        pose = link.transform.translation, link.transform.rotation
        if static:
            self._fixed[child] = poses.matrix(*pose)
        elif child not in self._fixed:
            course = self.courses.get(child) or Course()
            course.add(link.header.time, *pose)
            self.courses[child] = course
        self.parents[child] = parent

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

    def pose(self, frame: str, reference: str, time: float) -> Matrix | None:
        """Where `frame` is in `reference`, or None if the tree does not join them."""
        links = self.links(frame, reference)
        if links is None:
            return None
        ours, theirs = poses.IDENTITY, poses.IDENTITY
        lineage = self.lineage(frame)
        for name in links:
            link = self._fixed[name] if name in self._fixed else self.courses[name].at(time)
            ours, theirs = (link @ ours, theirs) if name in lineage else (ours, link @ theirs)
        return np.linalg.solve(theirs, ours).astype(np.float64, copy=False)
