"""Edits of a site. Each gives an `edited` event and then its consequences, or is refused whole."""

from typing import Any

from stream_gp._base.events import (
    Accept,
    Dismiss,
    DismissRobot,
    Editable,
    Forget,
    GivenLabel,
    InitialPose,
    Label,
    Place,
    RefusedError,
    Rename,
)
from stream_gp._engine import checks, placing, standing
from stream_gp._engine.site import Site

_FEW_CORNERS = 100  # an outline of more is refused when there is no memory to grow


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
    _move_robots(site, "renamed", old)
    site.keep_limits()  # the held labels may be longer


def forget(site: Site, event: Forget, _: float | None) -> None:
    check(event)
    _check_known(site, landmark := _name(event.landmark))
    site.model.forget(landmark)
    announce(site, event, "forget", landmark=landmark)
    site.join.forget(landmark)
    _move_robots(site, "forgotten", landmark)


def place(site: Site, event: Place, _: float | None) -> None:
    check(event)
    _check_tracking(site)
    if (landmark := _name(event.landmark)) is False:
        raise RefusedError("invalid_label", "`place` must be a landmark's name")
    outline = placing.outline_for(event, site.tracker)
    if placing.count_corners(outline) > _FEW_CORNERS and not site.context.limits.growth:
        raise RefusedError("over_budget", "the worker has no memory for so large an outline")
    site.model.check_room(landmark, site.context)
    site.model.tracked().place(landmark, outline)
    announce(site, event, "place", landmark=landmark)
    _move_robots(site, "edited", landmark)


def initial_pose(site: Site, event: InitialPose, _: float | None) -> None:
    check(event)
    _check_tracking(site)
    checks.check_pose(event.pose, "`initial_pose`")
    name = checks.text(event.robot, "the robot's name")
    robot = (known := site.robots.named.get(name)) or site.new_robot(name)
    announce(site, event, "initial_pose", robot=name)
    if not known:
        site.enrol(robot)
    site.model.tracked().hint(name, event.pose)


def close_change(site: Site, event: Accept | Dismiss, _: float | None) -> None:
    check(event)
    changes = site.tracker.changes if site.tracker else []
    if not any(each.number == event.change and each.status == "open" for each in changes):
        raise RefusedError("invalid_edit", "the site has no open change with that number")
    if isinstance(event, Accept):
        site.model.tracked().accept(event.change)
    else:
        site.model.tracked().dismiss(event.change)
    announce(site, event, "accept" if isinstance(event, Accept) else "dismiss", change=event.change)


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


def _move_robots(site: Site, cause: str, landmark: Label) -> None:
    """An edit changes the steady state of the robots at its landmark, with no scan."""
    for name, robot in site.robots.named.items():
        if robot.at == landmark:
            at = site.model.tracked().at(name)
            standing.move(site.events, robot, at, site.time_of(robot), cause)


def _check_tracking(site: Site) -> None:
    if not site.context.settings.allows_tracking:
        raise RefusedError(
            "invalid_edit", "nothing is tracked under this --classifier or --merge-scans"
        )


def _name(given: GivenLabel) -> Label:
    return given if isinstance(given, bool) else checks.text(given, "the landmark's name")


def _check_known(site: Site, landmark: Label) -> None:
    if not (landmark in site.landmarks or (site.learner.takes_names and site.join.holds(landmark))):
        raise RefusedError("unknown_landmark", f"the model has no landmark {landmark!r}")
