"""A site as it stood at one moment."""

from typing import Any

from stream_gp._base.floor import OccupancyMap, Outline
from stream_gp._site.map.chart import paint
from stream_gp._site.plan import tracing, walls
from stream_gp._site.state import SiteState
from stream_gp._site.types import Points


class FloorPlan:
    """It takes milliseconds to make, and on a large site seconds to draw. It shares nothing that
    the site changes, so it may be drawn on another thread while the scans go on.
    """

    def __init__(self, state: SiteState, threshold: float) -> None:
        self._atlas = state.tracker.atlas.snapshot()
        self._landmarks = state.tracker.landmarks.snapshot()
        self._labels, self._threshold = dict(state.labels), threshold
        self._chart, self._changes = state.charts.get(0), list(state.changes.kept.values())

    def walls(self) -> Points:
        return walls.dotted(self._atlas)

    def outlines(self) -> dict[Any, Outline]:
        """A learned landmark has none while all its labels lie in parts that have yet to join."""
        found = tracing.outlines(self._atlas, self._landmarks, self._labels, self._threshold)
        return {self._labels[name]: outline for name, outline in found.items()}

    def drawn(self) -> set[Any]:
        """The landmarks whose outlines were given, and are not contested by labels."""
        held = self._landmarks.drawn.held
        return {self._labels[name] for name, drawing in held.items() if not drawing.contested}

    def imported_digest(self) -> int | None:
        """It changes whenever the imported map does. None if the site made its own."""
        return self._chart.digest if self._chart else None

    def occupancy(self) -> OccupancyMap:
        """The imported map or else what the fleet has seen, with only the accepted changes.

        Raises ValueError if nothing has been mapped.
        """
        if self._chart:
            return self._chart.map
        edits = []
        for record in self._changes:
            come, gone = (points + record.at for points in record.evidence[2:])
            edits.append((come, gone) if record.status == "accepted" else (gone, come))
        return paint(walls.occupancy(self._atlas), edits, walls.usual_cell(self._atlas))
