"""A label's way through a site: to its bags, into the totals, and into the model."""

from stream_gp._base.events import (
    BagLabel,
    Forget,
    GivenLabel,
    Interval,
    Label,
    Points,
    RefusedError,
    Rename,
    Scan,
)
from stream_gp._engine import checks
from stream_gp._engine.context import PausedError
from stream_gp._engine.counts import kind_of_mistake
from stream_gp._engine.join import Entry
from stream_gp._engine.join.intervals import Span
from stream_gp._engine.site import Site
from stream_gp._io.json.readings import end_points


def label_bag(site: Site, event: BagLabel, _: float | None) -> None:
    """Learn from a label that came on its own, or hold it if its bag is not in the window."""
    bag_id = checks.text(event.id, "the id")
    robot = None if event.robot is None else checks.text(event.robot, "the robot's name")
    label = admit(site, event.label)
    if entry := site.join.waiting_for(bag_id, robot, site.context.settings.window):
        _settle(site, entry, label)
        return
    if site.robots.by_name.keys() == {None}:
        robot = None  # the key's bags name no robot, so this one only sent the label
    site.join.hold(bag_id, robot, label)
    site.keep_limits()


def label_interval(site: Site, interval: Interval, _: float | None) -> None:
    """Label the robot's bags that wait inside it, and then hold it for those to come."""
    name = checks.text(interval.robot, "the robot's name")
    checks.check_time(interval.start)
    checks.check_time(interval.end)
    if interval.start > interval.end:
        raise RefusedError("invalid_message", "the interval's `end` is before its `start`")
    label = admit(site, interval.label)
    site.context.notes.on_time(interval.start)
    if (entries := site.join.window.by_robot.get(name)) and entries[-1].time is None:
        _note_untimed(site)
    span = Span(interval.start, interval.end, label)
    for done, entry in enumerate(site.join.waiting_in(name, span)):
        if done and site.context.should_pause and site.context.should_pause():
            raise PausedError
        _settle(site, entry, label)
    site.join.hold_interval(name, span)
    site.keep_limits()


def rename(site: Site, event: Rename, _: float | None) -> None:
    """Labels that are held, and predictions that await theirs, take the new name too."""
    old, new = _landmark(event.old), _landmark(event.new)
    if new is False:
        raise RefusedError("invalid_label", "`as` must be a name: `forget` retires a landmark")
    only_held = site.learner.takes_names and old not in site.landmarks and site.join.holds(old)
    if not only_held:
        site.model.rename(old, new)
    site.join.rename(old, new)
    site.drift.rename(old, new)
    for robot in site.robots.by_name.values():
        if robot.last_label == old:
            robot.last_label = new
    site.keep_limits()  # the held labels may be longer


def forget(site: Site, event: Forget, _: float | None) -> None:
    site.model.forget(_landmark(event.landmark))


def admit(site: Site, given: GivenLabel) -> Label:
    """The label as the model will know it, unless the model cannot take it."""
    if given is False:
        return False
    if type(given) is not int and given == site.model.last_landmark:
        return site.model.last_landmark
    label = site.model.read_label(given, site.context)
    site.model.check_room(label, site.context)
    return label


def claim(site: Site, bag_id: str, robot: str | None, time: float | None) -> Label | None:
    """The label that came ahead of a bag, if the model still has room for it."""
    if time is None and robot in site.join.intervals.by_robot:
        _note_untimed(site)
    label = site.join.claim(bag_id, robot, time)
    if label is None:
        return None
    try:
        return admit(site, label)
    except RefusedError:
        site.counts["expired_labels"] += 1
        return None


def _settle(site: Site, entry: Entry, label: Label) -> None:
    site.counts["label_delay_bags"] += site.join.window.next - 1 - entry.number
    held = site.join.settle(entry)
    use(site, entry, end_points(held) if isinstance(held, Scan) else held, label)


def use(site: Site, entry: Entry, points: Points | None, label: Label) -> None:
    """Score the bag's prediction, and then learn from it."""
    context, counts, repeat_errs = site.context, site.counts, entry.last_label != label
    counts["labels"] += 1
    if label is not False:
        counts["landmark_labels"] += 1
    if entry.prediction != label:
        counts[kind_of_mistake(entry.prediction, label)] += 1
    if repeat_errs:
        counts["last_label_mistakes"] += 1
    site.drift.scored(points, (entry.prediction, label, repeat_errs), counts)
    if robot := site.robots.by_name.get(entry.robot):
        robot.last_label = label
    if context.on_scored and entry.verdict is not None:
        context.on_scored(site.key, entry.verdict, label)
    if context.learning:
        _learn(site, entry, points, label)
    entry.packed_fix = entry.verdict = None


def _learn(site: Site, entry: Entry, points: Points | None, label: Label) -> None:
    model = site.model
    if not site.context.limits.growth:
        site.counts["unlearned_labels"] += 1
    elif points is None:
        assert model.tracker is not None
        model.tracker.learn(entry.fix, label)
    elif site.vote.dimension:  # it is unknown while all the bags have been empty
        model.learner.learn(points if len(points) else site.empty_bag(), label)
        model.may_track = model.tracker is not None


def _landmark(given: GivenLabel) -> Label:
    return given if isinstance(given, bool) else checks.text(given, "the landmark's name")


def _note_untimed(site: Site) -> None:
    site.context.notes.give("untimed", "an interval cannot label bags that have no `time`")
