"""What the status page shows, as JSON."""

import time
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from stream_gp._apps.monitoring.alarms import Alarm, alarms
from stream_gp._apps.monitoring.evidence import drawn
from stream_gp._apps.monitoring.fleet import add_sightings
from stream_gp._apps.monitoring.labels import display, landmark_name
from stream_gp._apps.monitoring.listing import listing, row
from stream_gp._apps.monitoring.picture import picture
from stream_gp._apps.monitoring.rolling import Landmark, Rolling
from stream_gp._apps.monitoring.timeline import narrowed
from stream_gp._apps.monitoring.view import ModelView, WorkerView
from stream_gp._engine import Site
from stream_gp._engine.counts import knows_precision

_LATELY, _EARLIER = 100, 1000  # bags before an alarm, in which its mistakes are compared


def status(worker: WorkerView, query: Mapping[str, str]) -> dict[str, Any]:
    """The worker, a page of its models, and the detail of the chosen model or else the first."""
    page = listing(worker.models, query)
    name = query.get("model") or next((first["name"] for first in page["models"]), "")
    chosen = worker.models.get(name)
    return page | {
        "now": time.time(),
        "ready": worker.ready,
        "state": worker.phase._asdict(),
        "beat_at": worker.beat_at,
        "lag": worker.lag,
        "deployment": worker.deployment,
        "rejected": sum(refusals.total for refusals in worker.refusals),
        "refusals": [refusals._asdict() for refusals in worker.refusals if refusals.total],
        "model_count": len(worker.models),
        "alarm_count": sum(view.headline.in_alarm for view in worker.models.values()),
        "detail": chosen and _detail(chosen, query),
    }


def opened_alarm(worker: WorkerView, query: Mapping[str, str]) -> dict[str, Any]:
    """One alarm with its evidence. `alarm` is null if the worker has no such alarm."""
    if view := worker.models.get(query.get("model", "")):
        with view.locked() as site:
            raised, curve = alarms(site), site.drift.curve_to_date(site.counts)
        for alarm in raised:
            if alarm.id == query.get("alarm"):
                return {
                    "alarm": _mark(alarm),
                    "evidence": alarm.evidence and drawn(alarm.evidence),
                    "mistakes": _rise(curve, alarm.bag) if alarm.signal == "error" else None,
                }
    return {"alarm": None}


def _detail(view: ModelView, query: Mapping[str, str]) -> dict[str, Any]:
    landmark = query.get("landmark")
    with view.locked() as site:
        rolling, raised, known = Rolling(site.drift), alarms(site), tuple(site.landmarks)
        curve, waiting = site.drift.curve_to_date(site.counts), site.waiting_bags
        chosen = next((label for label in known if display(label) == landmark), False)
        tracked = site.tracker is not None
        console = _console(view, site, query) if tracked else {"robots": None}
        drawing = None if tracked else picture(site.learner, site.newest, chosen)
    landmarks = _landmarks(rolling.landmarks(known), raised)
    return row(view) | {
        "tracked": tracked,
        "waiting": waiting,
        "late_labels": view.lifetime.get("late_labels", 0),
        "recent_bags": rolling.bags,
        "error": rolling.error(),
        "precision": rolling.precision(),
        "precision_known": knows_precision(view.lifetime),
        "recall": rolling.recall(),
        "last_label_error": rolling.last_label_error(),
        "match_rate": rolling.match_rate(),
        "violation_rate": rolling.violation_rate(),
        "novelty": rolling.novelty(),
        "curve": curve,
        "marks": [_mark(alarm) for alarm in raised],
        "landmarks": landmarks,
        "landmark_absent": landmark not in [None, *(each["label"] for each in landmarks)],
        "picture": drawing and drawing._asdict(),
        **console,
    }


def _console(view: ModelView, site: Site, query: Mapping[str, str]) -> dict[str, Any]:
    """What only a tracked site has, apart from its plan."""
    assert site.tracker is not None
    fleet = view.log.robots(site, time.time())
    add_sightings(fleet, site, query.get("robot"))
    placed = sum(robot.state == "placed" for robot in fleet)
    return {
        "robots": {"placed": placed, "lost": sum(r.state != "gone" for r in fleet) - placed},
        "fleet": fleet,
        "events": narrowed(view.log.events(), query),
        "fill": site.tracker.fill,
    }


def _mark(alarm: Alarm) -> dict[str, Any]:
    return alarm.facts() | {
        "landmark": landmark_name(alarm.landmark),
        "evidence": alarm.evidence is not None,
    }


def _landmarks(rows: Sequence[Landmark], raised: Sequence[Alarm]) -> list[dict[str, Any]]:
    """Each with its newest alarm. Those in alarm come first, and then those that have been."""
    newest = {alarm.landmark: alarm for alarm in sorted(raised, key=lambda alarm: alarm.active)}
    ids = {label: alarm.id for label, alarm in newest.items()}
    ranks = {label: (not alarm.active, -alarm.bag) for label, alarm in newest.items()}
    return [
        each._asdict()
        | {"label": display(each.label), "name": each.label, "alarm": ids.get(each.label)}
        for each in sorted(rows, key=lambda each: ranks.get(each.label, (True, 0)))
    ]


def _rise(curve: Sequence[tuple[int, int, int]], bag: int) -> dict[str, Any] | None:
    """The first bag, the last, and the mistakes a bag: just before an alarm, and before that."""
    start, middle, end = (
        curve[min(bisect_left(curve, (bag - back,)), len(curve) - 1)]
        for back in (_EARLIER + _LATELY, _LATELY, 0)
    )
    if not start[0] < middle[0] < end[0]:
        return None
    return {
        name: (first[0] + 1, last[0], (last[1] - first[1]) / (last[0] - first[0]))
        for name, first, last in (("earlier", start, middle), ("lately", middle, end))
    }
