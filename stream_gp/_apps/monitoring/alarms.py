"""A model's drift alarms and its site's changes, as one list."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

from stream_gp._apps.monitoring.evidence import Evidence
from stream_gp._base.events import Label
from stream_gp._engine.site import Site

CHANGE = "change"  # the signal of an alarm that a tracked site raises

_SYMPTOMS = {
    "false_match": "false matches rose",
    "missed_match": "missed matches rose",
    "wrong_landmark": "wrongly named landmarks rose",
    "returned_pattern": "an earlier pattern is back",
    "unrecognised_bags": "some places no longer look like their stored views",
    "contested_bags": "more bags are claimed by two landmarks",
    "unfamiliar_bags": "the bags look unfamiliar",
}


class Alarm(NamedTuple):
    id: str  # its address on the status page, the same after a restart
    signal: str
    symptom: str
    bag: int
    landmark: Label  # False if it names none
    time: float | None
    active: bool
    robot: str | None = None
    evidence: Evidence | None = None
    # Of a site's change:
    number: int | None = None
    at: tuple[float, float] | None = None
    status: str | None = None  # open, accepted or dismissed

    @property
    def text(self) -> str:
        named = isinstance(self.landmark, str)
        if self.symptom == "contradicted_outline":
            return f"labels contradict the outline of {repr(self.landmark) if named else 'a place'}"
        if self.signal == CHANGE:
            return f"the surroundings of {repr(self.landmark) if named else 'a place'} changed"
        if self.signal == "recognition" and named:
            return f"{self.landmark!r} no longer looks like its stored views"
        return _SYMPTOMS[self.symptom] + (f", mostly at {self.landmark!r}" if named else "")

    def facts(self) -> dict[str, Any]:
        """All but the evidence, as plain values."""
        facts = self._asdict() | {"text": self.text}
        del facts["evidence"]
        return facts


def alarms(site: Site) -> list[Alarm]:
    """Those that the site still keeps, oldest first."""
    return sorted([*_drifts(site), *_changes(site)], key=attrgetter("bag"))


def change_id(number: int) -> str:
    return f"{CHANGE}-{number}"


def _drifts(site: Site) -> Iterator[Alarm]:
    for mark in site.drift.marks:
        signal, bag, active = mark.signal, mark.bag, site.drift.is_recent(mark)
        alarm = Alarm(
            f"{signal}-{bag}", signal, mark.symptom, bag, mark.landmark, mark.time, active
        )
        bags = site.drift.evidence.get(bag) if signal == "recognition" else None
        yield alarm._replace(evidence=Evidence(*bags)) if bags else alarm


def _changes(site: Site) -> Iterator[Alarm]:
    if (tracker := site.tracker) is None:
        return
    seeded_scans = tracker.scans - site.drift.bags
    for change in tracker.changes:
        if change.bag > seeded_scans:  # a seeded model's totals and alarms start afresh
            is_seen = len(change.before) + len(change.now) > 0
            differences = change.appeared, change.vanished
            yield Alarm(
                change_id(change.number),
                CHANGE,
                "changed_surroundings" if is_seen else "contradicted_outline",
                change.bag - seeded_scans,
                change.landmark,
                site.change_times.get(change.number),
                tracker.is_active(change) and change.status == "open",
                change.robot or None,
                Evidence(change.before, change.now, differences) if is_seen else None,
                change.number,
                change.at,
                change.status,
            )
