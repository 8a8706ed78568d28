"""A label's way through a site: to its bags, into the totals, and into the model.

Every label is learned, or is refused with its cause: at once, or else when it is dropped.
"""

from stream_gp._base.events import BagLabel, GivenLabel, Label, Points, RefusedError, Scan
from stream_gp._engine import checks, editing
from stream_gp._engine.counts import kind_of_mistake
from stream_gp._engine.join import Entry
from stream_gp._engine.join.early import duplicate
from stream_gp._engine.site import Site
from stream_gp._io.json.readings import end_points


def label_bag(site: Site, event: BagLabel, _: float | None) -> None:
    """Learn from a label that came on its own, or hold it if its bag has yet to come."""
    bag_id, join = checks.text(event.id, "the id"), site.join
    robot = None if event.robot is None else checks.text(event.robot, "the robot's name")
    label = site.model.read_label(event.label, site.context)
    bag = join.bag_for(bag_id, robot, event.time)
    if event.replace:
        _replace(site, event, bag, label)
    elif bag is not None and bag.waiting:
        settle(site, bag, current(site, label, bag))
    elif bag is not None and join.window.next - bag.number <= site.context.settings.window:
        raise duplicate(bag_id)
    else:
        if site.robots.by_name.keys() == {None}:
            robot = None  # the key's bags name no robot, so this one only sent the label
        site.model.check_room(label, site.context)
        join.hold(bag_id, robot, label)
        site.keep_limits()


def _replace(site: Site, event: BagLabel, bag: Entry | None, label: Label) -> None:
    editing.check(event)
    if bag is None:
        raise RefusedError("unmatched_label", f"no recent bag has the id {event.id!r}")
    label = current(site, label, bag, replace=True)
    settle(site, bag, label, replace=True)
    editing.announce(site, event, "replace", landmark=label, bags=1)


def admit(site: Site, given: GivenLabel) -> Label:
    """The label as the model will know it, unless the model cannot take it."""
    if given is False:
        return False
    if type(given) is not int and given == site.model.last_landmark:
        return site.model.last_landmark
    label = site.model.read_label(given, site.context)
    site.model.check_room(label, site.context)
    return label


def current(site: Site, label: Label, bag: Entry, replace: bool = False) -> Label:
    """Today's name for the label of an earlier bag. A correction may use today's names."""
    renames = site.join.renames
    if (renames.edits or renames.since) and not (replace and label in site.landmarks):
        label = renames.follow(label, bag.number)
    if label is not False:
        site.model.check_room(label, site.context)
    return label


def check_memory(site: Site, tracked: bool) -> None:
    """A site's labels take little memory, but a classifier may take much."""
    if not (site.context.limits.growth or tracked) and site.context.learning:
        site.counts["unlearned_labels"] += 1
        raise RefusedError("over_budget", "the worker has no memory to learn: see --max-memory-mb")


def settle(site: Site, bag: Entry, label: Label, replace: bool = False) -> None:
    """Give an earlier bag its label. Raises RefusedError if that teaches nothing."""
    if not (bag.waiting or bag.packed_fix):
        raise RefusedError("invalid_edit", "only the label of a tracked bag can be replaced")
    if not site.context.limits.growth:
        check_memory(site, bag.packed_fix is not None)
    window = site.join.window
    is_scored = bag.waiting and bag.number >= window.oldest  # the trail keeps no predictions
    held = site.join.settle(bag, label)
    points = end_points(held) if isinstance(held, Scan) else held
    if is_scored:
        site.counts["label_delay_bags"] += window.next - 1 - bag.number
        score(site, bag, points, label)
    learn(site, bag, points, label, replace)


def score(site: Site, bag: Entry, points: Points | None, label: Label) -> None:
    context, counts, repeat_errs = site.context, site.counts, bag.last_label != label
    counts["labels"] += 1
    if label is not False:
        counts["landmark_labels"] += 1
    if bag.prediction != label:
        counts[kind_of_mistake(bag.prediction, label)] += 1
    if repeat_errs:
        counts["last_label_mistakes"] += 1
    site.drift.scored(points, (bag.prediction, label, repeat_errs), counts, site.model.learner)
    if robot := site.robots.by_name.get(bag.robot):
        robot.last_label = label
    if context.on_scored and bag.verdict is not None:
        context.on_scored(site.key, bag.verdict, label)
    bag.verdict = None


def learn(
    site: Site, bag: Entry, points: Points | None, label: Label, replace: bool = False
) -> None:
    """A tracked bag has no points: its fix is all that the site needs."""
    if not site.context.learning:
        return
    if points is None:
        if site.model.tracked().learn(bag.fix, label, replace):
            return
        cause = "the site does not know where its scan was taken, as when the robot has a fault"
    elif site.vote.dimension:
        site.model.learner.learn(points if len(points) else site.empty_bag(), label)
        return
    else:
        cause = "its bag is empty, and no bag has shown the key's dimension yet"
    site.counts["unlearned_labels"] += 1
    raise RefusedError("unlearned_label", cause)
