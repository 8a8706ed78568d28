"""Everything that a tracked site holds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from stream_gp._base.compiled import Singles
from stream_gp._site.landmarks.alarms import Alarms
from stream_gp._site.landmarks.landmarks import Landmarks
from stream_gp._site.landmarks.presence import Presence
from stream_gp._site.localisation.tracker import Tracker
from stream_gp._site.map.graph import Walk

_WALKED = 96  # submaps round a robot whose marks are heard


@dataclass(eq=False)
class Visitor:
    """What the site keeps of a robot, beside its track."""

    presence: Presence = field(default_factory=Presence)
    scan: Singles = field(default_factory=lambda: np.empty((0, 4), np.float32))


@dataclass(eq=False)
class SiteState:
    tracker: Tracker = field(default_factory=Tracker)
    landmarks: Landmarks = field(default_factory=Landmarks)
    alarms: Alarms = field(default_factory=Alarms)
    visitors: dict[str, Visitor] = field(default_factory=dict)
    labels: dict[int, Any] = field(default_factory=dict)  # each landmark's, by its number
    named: int = 0  # numbers given out
    changed_robots: set[str] = field(default_factory=set)
    stored_head: bytes = b""
    _walks: dict[int, Walk] = field(default_factory=dict)
    _walked_at: int = -1

    def walk(self, slot: int) -> Walk:
        """The neighbourhood of a submap. It is cached until a link changes."""
        graph = self.tracker.atlas.graph
        if self._walked_at != graph.version or len(self._walks) > 256:
            self._walks, self._walked_at = {}, graph.version
        if slot not in self._walks:
            self._walks[slot] = graph.walk(slot, _WALKED)
        return self._walks[slot]
