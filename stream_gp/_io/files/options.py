"""The options that say how files are read. Each field is a flag of the commands that read files.

They stand outside `datasets`, so that `stream-gp --help` need not load river.
"""

from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Literal, get_origin

import typer

_SCANS, _ROS, _TABLES = "Scans", "ROS recordings and clouds", "Tables and arrays"


def _flag(text: str, panel: str = "Input", **more: Any) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, **more)


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said about the files. Each format lists the options that it takes."""

    delay: Annotated[int, _flag("Hold each label back by this many bags.", min=0)] = 0
    id_prefix: Annotated[str, _flag("Put this before each id, to keep two feeds apart.")] = ""
    robot: Annotated[
        str | None, _flag("The robot of a single file.", show_default="the file's name")
    ] = None
    label_file: Annotated[
        str | None, _flag("A table of intervals: start, end, label and perhaps robot.")
    ] = None

    landmark: Annotated[
        list[str] | None,
        _flag("Label the scans near a place. Repeatable.", _SCANS, metavar="NAME=X,Y,RADIUS"),
    ] = None
    max_range: Annotated[
        float | None, _flag("Beams this long had no return.", _SCANS, show_default="30 in a log")
    ] = None
    range_unit: Annotated[Literal["m", "cm", "mm"], _flag("The unit of the ranges.", _SCANS)] = "m"
    field_of_view: Annotated[
        float | None, _flag("The degrees that a scan spans, centred straight ahead.", _SCANS)
    ] = None
    odometry_log: Annotated[
        str | None, _flag("An uncorrected log of the same drive, for its wheel odometry.", _SCANS)
    ] = None
    untracked: Annotated[
        bool, _flag("Name no robot, so that each scan is judged alone.", _SCANS)
    ] = False
    north_up: Annotated[
        bool, _flag("Turn the points by the logged heading. Untracked.", _SCANS)
    ] = False
    emit: Annotated[
        Literal["points", "scan", "signature"], _flag("The form of each scan's message.", _SCANS)
    ] = "points"

    scan_topic: Annotated[
        list[str] | None, _flag("The topic of the scans or clouds. Repeatable.", _ROS)
    ] = None
    odom_topic: Annotated[str | None, _flag("The topic of the odometry.", _ROS)] = None
    mounting: Annotated[
        list[str] | None,
        _flag("Where a sensor sits. Repeatable.", _ROS, metavar="[TOPIC=]X,Y,YAW[,flipped]"),
    ] = None
    map_frame: Annotated[str, _flag("The frame in which --landmark gives places.", _ROS)] = "map"
    height_band: Annotated[
        str | None, _flag("Cut clouds to these heights, for tracking.", _ROS, metavar="LOW,HIGH")
    ] = None

    row: Annotated[
        Literal["point", "bag", "scan", "signature"], _flag("What each row holds.", _TABLES)
    ] = "point"
    point_size: Annotated[
        int | None, _flag("Coordinates a point, with --row bag.", _TABLES, min=1, show_default="2")
    ] = None
    bag_column: Annotated[
        str | None, _flag("A heading, or a number from 1.", _TABLES, show_default="bag or id")
    ] = None
    label_column: Annotated[
        str | None, _flag("A heading, or a number; -1 is the last.", _TABLES, show_default="label")
    ] = None
    ignore_column: Annotated[
        list[str] | None, _flag("A column that is no coordinate. Repeatable.", _TABLES)
    ] = None
    labels: Annotated[
        Literal["binary", "names"] | None, _flag("Whether 0 and 1 are truth values.", _TABLES)
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None, _flag("The decimal mark, if in doubt.", _TABLES)
    ] = None
    drop_missing: Annotated[
        bool, _flag("Leave out points with a missing, NaN or infinite coordinate.", _TABLES)
    ] = False

    # These are no flags.
    merging: bool = False  # it follows from --merge-scans
    inherited: frozenset[str] = frozenset()  # the flags that a loaded model has set
    headings: list[str] = field(default_factory=list)  # a loaded model's, or else the first table's

    def __post_init__(self) -> None:
        if self.north_up and self.emit == "signature":
            raise ValueError("a signature cannot be turned: leave out --north-up")
        if self.max_range is not None and not self.max_range > 0:
            raise ValueError(f"--max-range must be positive, not {self.max_range}")

    @property
    def tracked(self) -> bool:
        """Whether the scans of a log or a recording name their robot."""
        return not (self.untracked or self.merging or self.north_up or self.emit == "signature")

    @classmethod
    def flags(cls) -> list[str]:
        return [each.name for each in fields(cls) if get_origin(each.type) is Annotated]

    def given(self) -> list[str]:
        """The flags that the user has set."""
        own = (name for name in self.flags() if name not in self.inherited)
        return [name for name in own if getattr(self, name) != getattr(ReadOptions, name)]
