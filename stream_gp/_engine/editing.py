"""Edits of a site. Each gives an `edited` event and then its consequences, or is refused whole."""

from typing import Any

from stream_gp._base.events import (
    DismissRobot,
    Editable,
    Forget,
    GivenLabel,
    Label,
    RefusedError,
    Rename,
)
from stream_gp._engine import checks, standing
from stream_gp._engine.site import Site


def rename(site: Site, event: Rename, _: float | None) -> None:
    """Labels of earlier bags, and predictions that await theirs, take the new name too."""
    check(event)
    old, new = _name(event.old), _name(event.new)
    if new is False:
        raise RefusedError("invalid_label", "`as` must be a name: `forget` retires a landmark")
    _check_known(site, old)
    site.model.rename(old, new)
    site.join.rename(old, new)
    site.drift.rename(old, new)
    for robot in site.robots.by_name.values():
        if robot.last_label == old:
            robot.last_label = new
    announce(site, event, "rename", landmark=old, **{"as": new})
    _move_robots(site, "renamed", old, new)
    site.keep_limits()  # the held labels may be longer


def forget(site: Site, event: Forget, _: float | None) -> None:
    check(event)
    _check_known(site, landmark := _name(event.landmark))
    site.model.forget(landmark)
    announce(site, event, "forget", landmark=landmark)
    site.join.forget(landmark)
    _move_robots(site, "forgotten", landmark, False)


def dismiss_robot(site: Site, event: DismissRobot, _: float | None) -> None:
    check(event)
    name = checks.text(event.robot, "the robot's name")
    if name not in site.robots.named and name not in site.robots.gone:
        raise RefusedError("invalid_edit", f"the site has no robot {name!r}")
    announce(site, event, "dismiss_robot", robot=name)
    site.robots.dismiss(name)


def check(event: Editable) -> None:
    if event.edit_id is not None:
        checks.text(event.edit_id, "`edit_id`")


def announce(site: Site, event: Editable, edit: str, **fields: Any) -> None:
    site.events.emit(
        "edited", {"edit": edit, **fields, "edit_id": event.edit_id, "time": site.time}
    )


def _move_robots(site: Site, cause: str, old: Label, new: Label) -> None:
    for robot in site.robots.named.values():
        if robot.at == old:
            standing.move(site.events, robot, new, site.time_of(robot), cause)


def _name(given: GivenLabel) -> Label:
    return given if isinstance(given, bool) else checks.text(given, "the landmark's name")


def _check_known(site: Site, landmark: Label) -> None:
    if not (landmark in site.landmarks or (site.learner.takes_names and site.join.holds(landmark))):
        raise RefusedError("unknown_landmark", f"the model has no landmark {landmark!r}")
