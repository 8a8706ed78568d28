"""Which bag a label means, when a robot has used its id more than once, as after a reboot."""

from stream_gp._base.events import RefusedError
from stream_gp._engine.join.window import Entry, Window
from stream_gp._storage.schemas.pipeline import Doubts

_SAME_TIME = 1e-3  # seconds
_FAR_OLDER = 4  # times the longest delay of any label
_LEAST_AGE = 100  # bags


class Reuse:
    """A label is refused if two bags with its id wait, unless something shows which it means.

    Its `time` does. So do labels that keep up with the new bags, where the old ones are far older
    than any label has been late. A batch of labels for the old bags would not wait for new ones.
    """

    def __init__(self, window: Window) -> None:
        self.longest_delay = 0
        self.shed_until = 0  # before this bag, one that was shed would still be in the window
        self._window = window
        self._raised: dict[str | None, tuple[int, int]] = {}  # for which bag, and at which

    def choose(self, newest: Entry, time: float | None) -> Entry:
        """The bag that the label means, which may have a label already."""
        namesakes = list(newest.namesakes())
        if len(timed := [each for each in namesakes if has_time(each, time)]) == 1:
            return timed[0]
        older = next((each for each in namesakes[1:] if each.waiting), None)
        if older is None or self._follows_new_bags(older, newest):
            return newest
        raise ambiguous(newest.id)

    def _follows_new_bags(self, older: Entry, newest: Entry) -> bool:
        now, robots = self._window.next, self._window.by_robot
        bag, raised = self._raised.get(newest.robot, (-1, 0))
        if bag <= older.number:
            self._raised = {
                r: doubt for r, doubt in self._raised.items() if r in robots or r is None
            }
            self._raised[newest.robot] = newest.number, now
            return False
        delay = max(self.longest_delay, now - newest.number)
        return newest.number >= raised and now - older.number > max(_FAR_OLDER * delay, _LEAST_AGE)

    def state(self) -> Doubts:
        raised = [(robot, *doubt) for robot, doubt in self._raised.items()]
        return Doubts(self.longest_delay, raised, self.shed_until)

    def restore(self, doubts: Doubts) -> None:
        self.longest_delay, self.shed_until = doubts.longest_delay, doubts.shed_until
        self._raised = {robot: (bag, at) for robot, bag, at in doubts.raised}


def has_time(entry: Entry, time: float | None) -> bool:
    return time is not None and entry.time is not None and abs(entry.time - time) <= _SAME_TIME


def ambiguous(bag_id: str) -> RefusedError:
    detail = f"the id {bag_id!r} was used again while its bag had no label: add the bag's `time`"
    return RefusedError("ambiguous_label", detail)
