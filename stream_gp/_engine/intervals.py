"""An interval's way through a site: it labels the bags inside it, and waits for those to come."""

import math

from stream_gp._base.events import Interval, Label, RefusedError
from stream_gp._engine import checks, editing, labelling
from stream_gp._engine.context import PausedError
from stream_gp._engine.join import Entry
from stream_gp._engine.site import Site
from stream_gp._storage.schemas.pipeline import Progress, Span

_UNTIMED = "an interval cannot label bags that have no `time`"


def label_interval(site: Site, interval: Interval, _: float | None) -> None:
    """Nothing is published before the last pause, since a restart would publish it again."""
    robot, start, end = _checked(site, interval), interval.start, interval.end
    label = site.model.read_label(interval.label, site.context)
    bags = site.join.covered(robot, start, end)
    if bags:
        label = labelling.current(site, label, bags[0], interval.replace)
    else:
        site.model.check_room(label, site.context)
    targets = bags if interval.replace else [bag for bag in bags if bag.waiting]
    if site.join.spans_a_reset(robot, targets):
        detail = f"the clock of {robot!r} was reset, and has shown these times twice: label by id"
        raise RefusedError("ambiguous_label", detail)

    taught, failure = _teach(site, interval, targets, label)
    span = Span(start, end, label, bool(taught), site.join.window.next)
    if interval.replace:
        _replace(site, interval, robot, span, taught, failure)
    else:
        _hold(site, robot, span, bags, failure)
    site.join.intervals.keep_limit(site.join.time)
    site.keep_limits()


def note_untimed(site: Site) -> None:
    site.context.notes.give("untimed", _UNTIMED)


def _checked(site: Site, interval: Interval) -> str:
    robot = checks.text(interval.robot, "the robot's name")
    checks.check_time(interval.start)
    checks.check_time(interval.end)
    editing.check(interval)
    if interval.start > interval.end:
        raise RefusedError("invalid_message", "the interval's `end` is before its `start`")
    if interval.start > checks.LATEST_TIME > site.join.time > -math.inf:
        detail = "the interval's times are far beyond the bags': times are seconds since 1970"
        raise RefusedError("invalid_message", detail)
    site.context.notes.on_time(interval.start)
    if (bags := site.join.window.by_robot.get(robot)) and bags[-1].time is None:
        note_untimed(site)
    return robot


def _teach(
    site: Site, interval: Interval, bags: list[Entry], label: Label
) -> tuple[int, RefusedError | None]:
    """How many bags were learned, and if none was, why the last one was not."""
    join, should_pause, failure = site.join, site.context.should_pause, None
    progress, join.paused = join.paused, None
    if progress is None or (progress.start, progress.end) != (interval.start, interval.end):
        progress = Progress(interval.start, interval.end)
    for done, bag in enumerate([bag for bag in bags if bag.number >= progress.next]):
        if done and should_pause and should_pause():
            progress.next, join.paused = bag.number, progress
            raise PausedError
        try:
            labelling.settle(site, bag, label, interval.replace)
            progress.taught += 1
        except RefusedError as error:
            failure = error
    return progress.taught, None if progress.taught else failure


def _replace(
    site: Site,
    interval: Interval,
    robot: str,
    span: Span,
    taught: int,
    failure: RefusedError | None,
) -> None:
    held = site.join.intervals
    if not (taught or (failure is None and held.overlapping(robot, span.start, span.end))):
        nothing = RefusedError("unmatched_label", f"{robot!r} has no bag or label in that time")
        raise failure or _lateness(site, robot, span, []) or nothing
    held.cut_out(robot, span.start, span.end)
    held.add(robot, span)
    editing.announce(site, interval, "replace", landmark=span.label, bags=taught)


def _hold(
    site: Site, robot: str, span: Span, bags: list[Entry], failure: RefusedError | None
) -> None:
    """Refuse an interval that can teach nothing. Of one that can, drop the part that cannot."""
    join = site.join
    reached = max(join.window.newest_times(robot))
    late = _lateness(site, robot, span, bags)
    problem = failure or late or _contradiction(site, robot, span, bags)
    is_spent = not span.used and bool(bags or late) and (span.end <= reached or not bags)
    if is_spent or not (join.intervals.add(robot, span) or span.used):
        detail = f"the bags of {robot!r} in that time already have a label: see `replace`"
        raise problem or RefusedError("duplicate_label", detail)
    if problem:
        whole = Interval(robot, span.start, span.end, span.label)
        site.drop_label(whole, problem.reason, f"in part, {problem.detail}")
    elif reached < span.start:
        site.counts["early_labels"] += 1


def _lateness(site: Site, robot: str, span: Span, bags: list[Entry]) -> RefusedError | None:
    """Tracked bags leave a trail, so an interval that has found some of them is not late."""
    if (bags and bags[0].packed_fix) or not site.join.has_lost(robot, span.start):
        return None
    site.counts["late_labels"] += 1
    return RefusedError("late_label", f"the bags of {robot!r} in that time have left the window")


def _contradiction(site: Site, robot: str, span: Span, bags: list[Entry]) -> RefusedError | None:
    """Two intervals that only share an end do not contradict each other."""
    held = site.join.intervals.overlapping(robot, span.start, span.end)
    others = [each.label for each in held if each.start < span.end and span.start < each.end]
    for bag in bags:
        if bag.label not in (None, span.label) and bag.time not in (span.start, span.end):
            others.append(site.join.renames.follow(bag.label, bag.number, strict=False))
    for other in others:
        if other != span.label:
            detail = f"the bags of {robot!r} in that time have the label {other!r}: see `replace`"
            return RefusedError("duplicate_label", detail)
    return None
