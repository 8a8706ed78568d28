"""A site's events, put into words."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec

from stream_gp._apps.monitoring.alarms import change_id
from stream_gp._apps.monitoring.labels import landmark_name
from stream_gp._engine import Site

_SHOWN = 100
_KINDS = {
    "visits": {"entered", "left"},
    "health": {"placed", "lost", "fault", "mislocalised"},
    "site": {"changed", "edited"},
}
EVENTS = sorted(set().union(*_KINDS.values()))
_PHRASES = {
    "entered": "{robot} entered {landmark}",
    "left": "{robot} left {landmark}",
    "placed": "{robot} is placed",
    "lost": "{robot} is {state}",
    "mislocalised": "{robot}'s own localiser is {distance:.1f} m off",
    "changed": "The surroundings of {landmark} changed",
}
_EDITS = {
    "place": "{landmark} was given its outline",
    "replace": "Labels were corrected to {landmark}",
    "rename": "{landmark} was renamed to {as}",
    "forget": "{landmark} was deleted",
    "accept": "Change {change} was accepted",
    "dismiss": "Change {change} was dismissed",
    "initial_pose": "{robot} was given a hint",
    "dismiss_robot": "{robot} was dismissed",
}


class Entry(msgspec.Struct, gc=False):
    number: int
    event: str
    time: float | None
    text: str
    robot: str | None
    landmark: str | None
    alarm: str | None


def entries_after(site: Site, number: int) -> list[Entry]:
    """Those of the site's recent events that came after the one with this number."""
    new = min(site.events.total - number, len(site.events))
    return [_entry(site.events[index]) for index in range(-new, 0)]


def _entry(event: Mapping[str, Any]) -> Entry:
    robot, landmark = event.get("robot"), landmark_name(event.get("landmark", False))
    alarm = change_id(event["change"]) if "change" in event else None
    text = _words({"state": "lost", **event, "landmark": landmark or "a place"})
    if "as" in event:  # it is found under the name that the landmark now has
        landmark = landmark_name(event["as"])
    return Entry(event["number"], event["event"], event.get("time"), text, robot, landmark, alarm)


def _words(event: Mapping[str, Any]) -> str:
    if event["event"] == "fault":
        verb = "has the fault" if event["active"] else "no longer has the fault"
        return f"{event['robot']} {verb} “{event['fault'].replace('_', ' ')}”"
    pattern = _EDITS[event["edit"]] if event["event"] == "edited" else _PHRASES[event["event"]]
    return pattern.format_map(event) + (f" ({event['cause']})" if event.get("cause") else "")


def narrowed(entries: Sequence[Entry], query: Mapping[str, str]) -> list[Entry]:
    """The newest that are of the chosen robot, landmark and kind."""
    robot, landmark = query.get("robot"), query.get("landmark")
    kinds = _KINDS.get(query.get("events", ""))
    wanted = (
        each
        for each in reversed(entries)
        if robot in (None, each.robot)
        and landmark in (None, each.landmark)
        and (kinds is None or each.event in kinds)
    )
    return list(islice(wanted, _SHOWN))
