"""The site's landmarks and open changes, for RViz."""

import math
from typing import Any

from stream_gp._apps.ros.answers import landmark_text
from stream_gp._apps.ros.graph import message_type
from stream_gp._apps.ros.link import Plan
from stream_gp._base.events import Pose
from stream_gp._base.floor import Disc, Outline, Ring

_Colour = tuple[float, float, float]

_BLUE, _GREEN, _ORANGE = (0.15, 0.45, 0.85), (0.1, 0.65, 0.3), (0.95, 0.5, 0.1)
_LINE_METRES, _TEXT_METRES = 0.06, 0.5
_DISC_CORNERS = 32


def drawn(frame: str, plan: Plan, landmark: str, pose: Pose | None) -> list[Any]:
    """The robot's landmark is green. If its outline is unknown, its name stands by the robot."""
    found = [_marker("DELETEALL", "", _BLUE)]
    for label, outline in plan.landmarks.items():
        name, rings = landmark_text(label), _rings(outline)
        colour = _GREEN if name == landmark else _BLUE
        found += [_line("landmarks", ring, colour) for ring in rings]
        found += [_text("names", name, _middle(max(rings, key=len)), colour)] if rings else []
    if landmark and pose and not plan.landmarks:
        found.append(_text("names", landmark, pose[:2], _GREEN))
    for number, (x, y) in plan.changes.items():
        found.append(_line("changes", _rings(Disc(x, y, 0.5))[0], _ORANGE))
        found.append(_text("changes", f"change {number}", (x, y), _ORANGE))
    for number, marker in enumerate(found):
        marker.header.frame_id, marker.id = frame, number
    return found


def _rings(outline: Outline) -> list[Ring]:
    if not isinstance(outline, Disc):
        return [ring for part in outline.parts for ring in part if ring]
    x, y, radius = outline.x, outline.y, outline.radius
    angles = [math.tau * corner / _DISC_CORNERS for corner in range(_DISC_CORNERS)]
    return [[(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]]


def _middle(ring: Ring) -> tuple[float, float]:
    return sum(x for x, _ in ring) / len(ring), sum(y for _, y in ring) / len(ring)


def _line(group: str, ring: Ring, colour: _Colour) -> Any:
    marker, point = _marker("ADD", group, colour), message_type("geometry_msgs/msg/Point")
    marker.type, marker.scale.x = marker.LINE_STRIP, _LINE_METRES
    marker.points = [point(x=float(x), y=float(y), z=0.0) for x, y in [*ring, ring[0]]]
    return marker


def _text(group: str, text: str, at: tuple[float, float], colour: _Colour) -> Any:
    marker = _marker("ADD", group, colour)
    marker.type, marker.text, marker.scale.z = marker.TEXT_VIEW_FACING, text, _TEXT_METRES
    position = marker.pose.position
    position.x, position.y, position.z = float(at[0]), float(at[1]), _TEXT_METRES
    return marker


def _marker(action: str, group: str, colour: _Colour) -> Any:
    marker = message_type("visualization_msgs/msg/Marker")()
    marker.action, marker.ns, marker.pose.orientation.w = getattr(marker, action), group, 1.0
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = *colour, 1.0
    return marker
