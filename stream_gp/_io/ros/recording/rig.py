"""Finds a robot in a recording's frames, and says where it and its sensors were at any time."""

from contextlib import suppress

from stream_gp._io.files.options import ReadOptions
from stream_gp._io.files.source import Source
from stream_gp._io.ros import poses
from stream_gp._io.ros.frames import Frames
from stream_gp._io.ros.messages import Odometry, frame_name
from stream_gp._io.ros.poses import Course, Matrix
from stream_gp._io.ros.readings import Mountings
from stream_gp._io.ros.recording import topics
from stream_gp._io.ros.recording.storage import BagFile, Entry

_SURVEYED = 2000  # messages of /tf in which a robot's own links are expected to appear
_BASES = ("base_link", "base_footprint")


class Rig:
    """The robot's frame is the one that its odometry describes, or else `base_link`.

    `sensors` gives the frame of each scan topic. Messages of `topics` are to be passed to `add`.
    """

    def __init__(
        self,
        source: Source,
        bag: BagFile,
        sensors: dict[str, str],
        options: ReadOptions,
        on_map: bool,
    ) -> None:
        self._source, self._sensors = source, sensors
        self._frames = Frames()
        self._mountings = Mountings(options.mounting)
        if unknown := self._mountings.names - {*map(frame_name, sensors), *sensors.values()}:
            cause = f"--mounting names {min(unknown)}, which is no scan topic in use, nor its frame"
            raise source.error(None, cause)
        scan_topic, sensor = next(iter(sensors.items()))
        self._static = topics.transform_topics(bag, scan_topic, "tf_static")
        self.topics = topics.transform_topics(bag, scan_topic, "tf")
        self._map_name = frame_name(options.map_frame) if on_map else None
        self._survey(bag)
        self._wheels: Course | None = None  # from an Odometry topic
        self._odom, self._base = self._frames_of(sensor)
        if options.odom_topic or not self._odom:
            self._use_topic(
                bag, topics.odometry_topics(source, bag, options.odom_topic, scan_topic)
            )
        self._map = self._find_map()

    def add(self, entry: Entry) -> None:
        # A pose that is no rotation is passed over, and those round it stand in.
        if isinstance(entry.message, Odometry):
            assert self._wheels
            pose = entry.message.pose.pose
            with suppress(ValueError):
                self._wheels.add(entry.message.header.time, pose.position, pose.orientation)
        else:
            for link in entry.message:
                with suppress(ValueError):
                    self._frames.add(link, static=entry.topic in self._static)

    @property
    def has_odometry(self) -> bool:
        return bool(self._wheels or self._odom)

    def knows(self, time: float) -> bool:
        """Whether nothing that is still to come could change the poses at `time`."""
        ends = [*self._sensors.values(), self._map]
        links = [link for end in ends if end for link in self._frames.links(end, self._base) or ()]
        return all(course.reaches(time) for course in self._courses(links) + self._odometry())

    def forget_before(self, time: float) -> None:
        for course in [*self._frames.courses.values(), *self._odometry()]:
            course.forget_before(time)

    def mounting(self, topic: str, time: float) -> Matrix:
        frame = self._sensors[topic]
        pose = self._mountings.of(topic, frame)
        if pose is None:
            pose = self._frames.pose(frame, self._base, time)
        if pose is None:
            pose = self._frames.pose(frame, _twin(self._base), time)
        if pose is None:
            self._source.warn_once(
                None,
                f"no transform joins {frame!r}, the frame of {topic}, to {self._base!r}, so it is "
                "taken to sit there and face forward; if it does not, give --mounting",
            )
        return poses.IDENTITY if pose is None else pose

    def odometry(self, time: float) -> Matrix | None:
        if not (self.has_odometry and all(course.covers(time) for course in self._odometry())):
            return None
        if self._wheels:
            return self._wheels.at(time)
        return self._frames.pose(self._base, self._odom, time)

    def position(self, time: float) -> Matrix | None:
        """The robot's pose on the map, if landmarks were asked for and it was localised by then."""
        if not self._map:
            return None
        links = self._frames.links(self._base, self._map)
        if links is not None and not (self._wheels and self._map == self._odom):
            pose = self._frames.pose(self._base, self._map, time)
            is_known = not self.has_odometry or self.odometry(time) is not None
        else:  # the Odometry topic is the missing link
            odom = self._frames.pose(self._odom, self._map, time)
            wheels = self.odometry(time)
            pose = None if odom is None or wheels is None else odom @ wheels
            links, is_known = self._frames.links(self._odom, self._map) or [], True
        return pose if is_known and all(c.began_by(time) for c in self._courses(links)) else None

    def _survey(self, bag: BagFile) -> None:
        """Learn the tree's shape, and each link's first pose."""
        for entry in bag.read(self._static):
            self.add(entry)
        for number, entry in enumerate(bag.read(self.topics)):
            known = self._frames.parents
            new = [link for link in entry.message if frame_name(link.child_frame_id) not in known]
            self.add(entry._replace(message=new))
            if number >= _SURVEYED and self._has_world_frames():
                break

    def _has_world_frames(self) -> bool:
        """Odometry may start late, and localisation often does."""
        has_odom = any("odom" in name.lower() for name in self._frames.parents.values())
        return has_odom and bool(not self._map_name or self._named(self._map_name))

    def _frames_of(self, sensor: str) -> tuple[str, str]:
        """The odometry's frame, or "" if `/tf` has none, and the robot's."""
        parents, lineage = self._frames.parents, self._frames.lineage(sensor)
        moving = [name for name in self._frames.courses if "odom" in parents[name].lower()]
        bases = [name for base in _BASES for name in self._named(base)]
        for name in reversed(lineage):
            if name in moving and "odom" not in name.lower():
                return parents[name], name
        if base := next((name for name in bases if name in lineage), None):
            return (parents[twin], twin) if (twin := _twin(base)) in moving else ("", base)
        if len(moving) == 1:  # nothing says how the sensor is mounted on it
            return parents[moving[0]], moving[0]
        fixed = [name for name in lineage if name not in self._frames.courses]
        return "", lineage[-1] if fixed == lineage else sensor

    def _use_topic(self, bag: BagFile, choices: list[str]) -> None:
        if len(choices) > 1:
            cause = f"choose the odometry with --odom-topic; there are {', '.join(choices)}"
            raise self._source.error(None, cause)
        if first := next(bag.read(choices), None):
            self.topics += choices
            self._wheels, self._odom = Course(), first.message.header.frame
            self._base = frame_name(first.message.child_frame_id) or self._base

    def _find_map(self) -> str:
        if not self._map_name:
            return ""
        starts = [self._base, self._odom] if self._wheels else [self._base]
        above = [name for start in starts for name in self._frames.lineage(start)]
        for name in above:
            if _is_named(name, self._map_name):
                return name
        raise self._source.error(
            None,
            f"--landmark needs the robot's position in the frame {self._map_name!r}, but the "
            f"recording places it only in {', '.join(dict.fromkeys(filter(None, above)))}; name "
            "one of those with --map-frame, or label by time with --label-file",
        )

    def _named(self, name: str) -> list[str]:
        frames = dict.fromkeys([*self._frames.parents, *self._frames.parents.values()])
        return [frame for frame in frames if _is_named(frame, name)]

    def _odometry(self) -> list[Course]:
        if self._wheels:
            return [self._wheels]
        return self._courses([self._base]) if self._odom else []

    def _courses(self, links: list[str]) -> list[Course]:
        return [self._frames.courses[name] for name in links if name in self._frames.courses]


def _is_named(frame: str, name: str) -> bool:
    """A robot's frames may have a prefix, as in `r1/base_link`."""
    return frame == name or frame.endswith(f"/{name}")


def _twin(frame: str) -> str:
    """Seen from above, `base_footprint` is `base_link` (REP 120), though no link may say so."""
    prefix, slash, name = frame.rpartition("/")
    return prefix + slash + _BASES[name == _BASES[0]] if name in _BASES else frame
