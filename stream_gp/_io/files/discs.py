"""Landmarks given as discs on a map, which label a scan by where it was taken."""

import math
from collections.abc import Iterable, Mapping

from stream_gp._io.files.source import Origin

Places = Mapping[str, tuple[float, float, float]]  # x, y and radius, by name


class Discs:
    """Labels positions, and remembers which discs none has fallen in."""

    def __init__(self, places: Places | None) -> None:
        self._places = places or {}
        self.unvisited = set(self._places)

    @classmethod
    def parse(cls, texts: Iterable[str] | None) -> "Discs":
        """From the values of `--landmark`."""
        places = {}
        for text in texts or ():
            name, _, place = (part.strip() for part in text.rpartition("="))
            try:
                x, y, radius = map(float, place.split(","))
            except ValueError:
                x = y = radius = math.nan
            if not (name and math.isfinite(x + y) and radius > 0):
                cause = "is not NAME=X,Y,RADIUS, with a positive radius"
                raise ValueError(f"--landmark {text!r} {cause}")
            if name in places:
                raise ValueError(f"--landmark {name!r} is given twice")
            places[name] = x, y, radius
        return cls(places)

    def __bool__(self) -> bool:
        return bool(self._places)

    def label(self, x: float, y: float) -> str | bool | None:
        """The nearest landmark whose disc holds the position, or False. With no discs, None."""
        near = [
            (distance, name)
            for name, (*centre, radius) in self._places.items()
            if (distance := math.dist(centre, (x, y))) < radius
        ]
        if not near:
            return False if self else None
        _, name = min(near)
        self.unvisited.discard(name)
        return name

    def note_unvisited(self, origin: Origin) -> None:
        for name in sorted(self.unvisited):
            origin.warn(None, f"no scan was taken within the landmark {name!r}")
