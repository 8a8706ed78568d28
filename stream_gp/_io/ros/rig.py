"""Finds a robot among its frames, and says where it and its sensors were at any moment."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from stream_gp._io.ros import poses
from stream_gp._io.ros.clocks import Moment, Sample
from stream_gp._io.ros.frames import Course, Frames, Link
from stream_gp._io.ros.messages import Odometry, TFMessage, frame_name
from stream_gp._io.ros.poses import Matrix

_BASES = ("base_link", "base_footprint")
_SILENCE_SECONDS = 5  # of /tf's odometry, after which an Odometry topic takes over
_MOST_SENSORS = 32


class Layout(NamedTuple):
    base: str  # the robot's frame: the one that its odometry describes, or else `base_link`
    odom: str  # the frame of its odometry, or "" if it has none
    odometry: Course | None


class Rig:
    """`given` tells the mounting that the user gave for a topic and a frame, if any.

    Poses are kept for `history` seconds. `/tf`'s odometry is preferred unless `prefers_topic`.
    `base` is the robot's frame while nothing tells of one; if it is empty, the sensor's own serves.
    """

    def __init__(
        self,
        given: Callable[[str, str], Matrix | None],
        history: float,
        prefers_topic: bool = False,
        base: str = "base_link",
    ) -> None:
        self.frames = Frames()
        self.map = ""  # the frame in which `position` answers
        self.unmounted: dict[str, str] = {}  # the topic of each frame that no transform places
        self._given, self._history, self._prefers_topic = given, history, prefers_topic
        self._base = base
        self._sensors: dict[str, str] = {}  # the topic of each frame
        self._topic: Layout | None = None
        self._tree = Layout("", "", None)
        self._watched: set[str] = set()  # the frames whose past poses are of use
        self._version: tuple[int, int] | None = None

    def add_sensor(self, topic: str, frame: str) -> None:
        if len(self._sensors) < _MOST_SENSORS:
            self._sensors.setdefault(frame, topic)

    def add_odometry(self, message: Odometry, received: float) -> Sample[poses.Placement]:
        """Raises ValueError if the pose is no rotation."""
        pose = poses.placement(message.pose.pose.position, message.pose.pose.orientation)
        sample = Sample(message.header.time, received, pose)
        course = (self._topic and self._topic.odometry) or Course(sample)
        course.add(sample, self._history)
        self._topic = Layout(frame_name(message.child_frame_id), message.header.frame, course)
        return sample

    def add_transforms(self, message: TFMessage, received: float, is_static: bool) -> None:
        for each in message.transforms:
            with suppress(ValueError):  # no rotation: the poses round it stand in
                pose = poses.placement(each.transform.translation, each.transform.rotation)
                link = Link(each.header.frame, frame_name(each.child_frame_id), pose, is_static)
                self._survey()
                is_watched = link.child in self._watched or not self._sensors
                self.frames.add(link, each.header.time, received, self._history * is_watched)

    @property
    def layout(self) -> Layout:
        if self.uses_tf:
            return self._tree
        if self._topic:
            return self._topic._replace(base=self._topic.base or self._tree.base)
        return Layout(self._tree.base, "", None)

    @property
    def uses_tf(self) -> bool:
        """Whether the odometry is a link of the tree."""
        self._survey()
        link, topic = self._tree.odometry, self._topic and self._topic.odometry
        if link is None or self._prefers_topic:
            return False
        return not (topic and link.is_silent(Moment("", *topic.newest[:2]), _SILENCE_SECONDS))

    @property
    def is_mounted(self) -> bool:
        """Whether it is known where every sensor sits."""
        base = self.layout.base
        return all(
            self._given(topic, frame) is not None
            or any(self.frames.links(frame, each) is not None for each in (base, _twin(base)))
            for frame, topic in self._sensors.items()
        )

    def awaited(self, frame: str, moment: Moment) -> list[Course]:
        """The courses whose next poses could change what is said of a sensor's moment."""
        base, odom, odometry = self.layout
        courses = [course for course in self.frames.moving(frame, base) if not course.is_still]
        if self.map:
            courses += self.frames.moving(self.map, base) or self.frames.moving(self.map, odom)
        courses += [odometry] if odometry else []
        return [course for course in courses if not course.at(moment).is_reached]

    def mounting(self, topic: str, frame: str, moment: Moment) -> Matrix:
        """A sensor that nothing places is taken to sit at the robot's origin."""
        pose, base = self._given(topic, frame), self.layout.base
        if pose is None:
            pose = self.frames.pose(frame, base, moment)
        if pose is None:
            pose = self.frames.pose(frame, _twin(base), moment)
        if pose is not None:
            self.unmounted.pop(frame, None)
        elif frame in self._sensors:
            self.unmounted[frame] = topic
        return poses.IDENTITY if pose is None else pose

    def doubts(self) -> list[str]:
        """A sentence for each sensor whose mounting had to be assumed."""
        return [
            f"no transform joins {frame!r}, the frame of {topic}, to {self.layout.base!r}, so it "
            "is taken to sit there and face forward; if it does not, give --mounting"
            for frame, topic in self.unmounted.items()
        ]

    def odometry(self, moment: Moment) -> Matrix | None:
        course = self.layout.odometry
        if course is None or not (found := course.at(moment)).is_covered:
            return None
        return poses.between(*found.neighbours())

    def position(self, moment: Moment) -> Matrix | None:
        """The robot's pose in the frame `map`, if there is one and it was localised by then."""
        if not self.map:
            return None
        (base, odom, course), odometry = self.layout, self.odometry(moment)
        if course and odometry is None:
            return None
        is_joined = self.frames.links(base, self.map) is not None
        if odometry is None or self.uses_tf or (is_joined and self.map != odom):
            pose, start = self.frames.pose(base, self.map, moment), base
        else:  # the Odometry topic is the missing link
            origin, start = self.frames.pose(odom, self.map, moment), odom
            pose = None if origin is None else origin @ odometry
        courses = self.frames.moving(start, self.map)
        return pose if all(each.at(moment).has_begun for each in courses) else None

    def ancestry(self) -> list[str]:
        """The robot's frame, and those in which it has a pose."""
        base, odom, _ = self.layout
        names = self.frames.lineage(base) + self.frames.lineage(odom)
        return list(dict.fromkeys(filter(None, names)))

    def _survey(self) -> None:
        """Find the robot again, if the tree or the sensors have changed."""
        if self._version == (version := (self.frames.version, len(self._sensors))):
            return
        base, odom = self._find_robot(next(iter(self._sensors), ""))
        self._tree = Layout(base, odom, self.frames.courses[base] if odom else None)
        ends = [*self._sensors, base, _twin(base), *self._named("odom"), *self._named("base_link")]
        ends += [self._topic.base, self._topic.odom] if self._topic else []
        self._watched = {name for end in ends for name in self.frames.lineage(end)}
        self._version = version

    def _find_robot(self, sensor: str) -> tuple[str, str]:
        """The robot's frame, and its odometry's or else ""."""
        parents, lineage = self.frames.parents, self.frames.lineage(sensor)
        moving = [name for name in self.frames.courses if "odom" in parents[name].lower()]
        bases = [name for base in _BASES for name in self._named(base)]
        for name in reversed(lineage):
            if name in moving and "odom" not in name.lower():
                return name, parents[name]
        if base := next((name for name in bases if name in lineage), None):
            return (twin, parents[twin]) if (twin := _twin(base)) in moving else (base, "")
        if len(moving) == 1:  # nothing says how the sensor is mounted on it
            return moving[0], parents[moving[0]]
        is_known = sensor in {*parents, *parents.values()} or any(
            is_named(sensor, b) for b in _BASES
        )
        if self._base and not is_known:
            return self._base, ""
        is_rigid = not any(name in self.frames.courses for name in lineage)
        return lineage[-1] if is_rigid else sensor, ""

    def _named(self, name: str) -> list[str]:
        frames = dict.fromkeys([*self.frames.parents, *self.frames.parents.values()])
        return [frame for frame in frames if is_named(frame, name)]


def is_named(frame: str, name: str) -> bool:
    """A robot's frames may have a prefix, as in `r1/base_link`."""
    return frame == name or frame.endswith(f"/{name}")


def _twin(frame: str) -> str:
    """Seen from above, `base_footprint` is `base_link` (REP 120), though no link may say so."""
    prefix, slash, name = frame.rpartition("/")
    return prefix + slash + _BASES[name == _BASES[0]] if name in _BASES else frame
