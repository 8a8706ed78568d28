"""Everything that a tracked site holds."""

from dataclasses import dataclass, field
from typing import Any

from stream_gp._base.table import Table
from stream_gp._site.changes import Changes
from stream_gp._site.map.chart import Chart
from stream_gp._site.tracker import Tracker
from stream_gp._site.tuning import Tuning


@dataclass(eq=False)
class SiteState:
    tracker: Tracker = field(default_factory=lambda: Tracker(Tuning()))
    changes: Changes = field(default_factory=Changes)
    charts: Table[int, Chart] = field(default_factory=Table)  # the imported map, if there is one
    labels: dict[int, Any] = field(default_factory=dict)  # each landmark's, by its number
    named: int = 0  # numbers given out
    stored_head: bytes = b""

    @property
    def tables(self) -> tuple[Table[Any, Any], ...]:
        atlas, landmarks = self.tracker.atlas, self.tracker.landmarks
        ground = atlas.submaps, atlas.graph.nodes, atlas.forwards, self.charts, self.changes.kept
        return *ground, landmarks.marks.held, landmarks.drawn.held, self.tracker.tracks
