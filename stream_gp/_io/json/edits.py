"""The messages that edit a site."""

from operator import attrgetter
from typing import Any

import msgspec

from stream_gp._base.events import (
    DEFAULT_RADIUS,
    Accept,
    Dismiss,
    DismissRobot,
    Edit,
    Forget,
    InitialPose,
    Place,
    Rename,
)
from stream_gp._base.floor import Disc, Polygons, Ring
from stream_gp._io.json.schema import Message, Point, invalid, whole

VERBS = ("rename", "forget", "place", "initial_pose", "accept", "dismiss", "dismiss_robot")
NO_VERBS = (None,) * len(VERBS)
verbs_of = attrgetter(*VERBS)


def edit(message: Message, has_reading: bool) -> Edit:
    """The edit of a message that has one of the verbs."""
    verb, *others = [name for name in VERBS if getattr(message, name) is not None]
    if others or has_reading or message.label is not None:
        raise invalid(f"`{verb}` needs a record of its own")
    event = _edit(message)
    event.edit_id = message.edit_id
    return event


def _edit(message: Message) -> Edit:
    if message.rename is not None:
        if message.new_name is None:
            raise invalid("`rename` and `as` must each name a landmark")
        return Rename(whole(message.rename), whole(message.new_name))
    if message.forget is not None:
        return Forget(whole(message.forget))
    if message.initial_pose is not None:
        if message.robot is None:
            raise invalid("`initial_pose` needs a `robot`")
        return InitialPose(message.robot, message.initial_pose)
    if message.accept is not None:
        return Accept(message.accept)
    if message.dismiss is not None:
        return Dismiss(message.dismiss)
    if message.dismiss_robot is not None:
        return DismissRobot(message.dismiss_robot)
    return _place(message)


def _place(message: Message) -> Place:
    assert message.place is not None
    landmark = whole(message.place)
    if [message.at, message.outline, message.robot].count(None) != 2:
        raise invalid("`place` needs exactly one of `at`, `outline` and `robot`")
    if message.outline is not None:
        if message.radius is not None:
            raise invalid("an `outline` has no `radius`")
        return Place(landmark, _polygons(message.outline))
    radius = DEFAULT_RADIUS if message.radius is None else message.radius
    if message.at is not None:
        return Place(landmark, Disc(*message.at, radius))
    return Place(landmark, None, message.robot, radius)


def _polygons(outline: list[Any]) -> Polygons:
    """From a ring of corners, or the coordinates of a GeoJSON Polygon or MultiPolygon."""
    depth, inner = 0, outline
    while isinstance(inner, list | tuple) and inner:
        depth, inner = depth + 1, inner[0]
    for _ in range(4 - depth):
        outline = [outline]
    try:
        parts = msgspec.convert(outline, list[list[list[Point]]])
    except msgspec.ValidationError:
        raise invalid("`outline` must be a list of corners, each [x, y] in metres") from None
    return Polygons([[_opened(ring) for ring in part] for part in parts])


def _opened(ring: Ring) -> Ring:
    return ring[:-1] if ring[:1] == ring[-1:] else ring
