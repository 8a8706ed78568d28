"""A named place as a file gives it, before it is checked."""

from typing import NamedTuple

from stream_gp._base.events import Label
from stream_gp._base.floor import Polygons


class Point(NamedTuple):
    x: float
    y: float
    radius: float | None = None


class Entry(NamedTuple):
    number: int  # of its line, or of its feature
    name: Label
    shape: Point | Polygons
    frame: str | None = None
