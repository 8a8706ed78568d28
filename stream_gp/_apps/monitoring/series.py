"""The series that each model exports."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from prometheus_client import Metric

from stream_gp._apps.monitoring.alarms import CHANGE, Alarm, alarms
from stream_gp._apps.monitoring.fleet import STATES, TROUBLES, Robot
from stream_gp._apps.monitoring.labels import display, landmark_name
from stream_gp._apps.monitoring.rolling import Rolling
from stream_gp._apps.monitoring.timeline import EVENTS
from stream_gp._apps.monitoring.view import ModelView
from stream_gp._base.events import Label
from stream_gp._engine.counts import MISTAKES, knows_precision, mistakes
from stream_gp._engine.drift.monitor import ROLLING, TUNINGS

DETAILED_MODELS = 1000  # further models export the core series only
MAX_LANDMARKS = 20  # with series of their own, in one model
NAMED_ROBOTS = 10  # with a series of their own, for each trouble in one site

_LABELS, _BAGS = f"over the last {ROLLING} labels.", f"over the last {ROLLING} bags."
_HELP = {
    "predictions_total": "Bags predicted.",
    "labels_total": "Labels joined to their bags.",
    "mistakes_total": "Published predictions that their labels proved wrong.",
    "cumulative_mistakes": "Mistakes in the model's whole life, across restarts.",
    "drift_alarms_total": "Drift alarms raised.",
    "drift_active": "Whether an alarm is active, with its landmark and symptom.",
    "robots": "A tracked site's robots, by whether their position is known.",
    "troubled_robots": "Robots that are not placed, silent, gone or mislocalised, or have a fault.",
    "robot_trouble": f"1 while a robot has the trouble, for {NAMED_ROBOTS} robots at most.",
    "site_fill_ratio": "The share of its limit that a site's map has used.",
    "events_total": "A tracked site's events.",
    "landmark_changed_timestamp_seconds": "When the landmark's surroundings last changed.",
    "last_label_mistakes_total": "Mistakes that repeating the last label would have made.",
    "coherency_violations_total": "Bags that two landmarks claimed.",
    "label_delay_bags_total": "Bags that came between each bag and its label, summed.",
    "early_labels_total": "Labels that were held because their bag had not come.",
    "late_labels_total": "Labels that came after their bag had left the window.",
    "unlearned_labels_total": "Labels that were scored but not learned, to save memory.",
    "shed_bags_total": "Bags that stopped waiting for a label, to save memory.",
    "forgotten_robots_total": "Robots that were forgotten.",
    "model_bytes": "An upper estimate of the memory that the model holds.",
    "precision_known": "0 if no label has been false, so that false matches go uncounted.",
    "expired_labels_total": "Held labels whose bag never came.",
    "expired_bags_total": "Bags that left the window without a label.",
    "reshapes_total": "Times that a young model started again in another dimension.",
    "waiting_bags": "Bags that await a label.",
    "waiting_labels": "Labels that await their bag.",
    "error_rate": f"Share of wrong predictions {_LABELS}",
    "precision": f"Share of matches that were right {_LABELS}",
    "recall": f"Share of landmark bags that were named rightly {_LABELS}",
    "error_rate_limit": "95% confidence limits on the error rate.",
    "precision_limit": "95% confidence limits on the precision.",
    "recall_limit": "95% confidence limits on the recall.",
    "last_label_error_rate": f"Error rate of repeating the last label {_LABELS}",
    "match_rate": f"Share of bags that matched a landmark {_BAGS}",
    "coherency_violation_rate": f"Share of bags that two landmarks claimed {_BAGS}",
    "input_novelty": f"Distance from 0 to 1 to the nearest remembered bag, {_BAGS}",
    "landmark_match_rate": f"Share of bags that matched the landmark {_BAGS}",
    "landmark_precision": f"The landmark's precision {_LABELS}",
    "landmark_recall": f"The landmark's recall {_LABELS}",
    "landmark_novelty": f"Novelty of the bags that looked like the landmark, {_BAGS}",
}
_COUNTED = (
    "last_label_mistakes",
    "coherency_violations",
    "label_delay_bags",
    "early_labels",
    "unlearned_labels",
    "shed_bags",
    "expired_bags",
    "reshapes",
)

Sample = tuple[str, dict[str, str], float | None]


def model_series(views: Iterable[ModelView]) -> Iterable[Metric]:
    families = {name: _family(name, text) for name, text in _HELP.items()}
    for number, view in enumerate(views):
        for name, labels, value in _samples(view, detailed=number < DETAILED_MODELS):
            if value is not None:
                families[name].add_sample(f"stream_gp_{name}", {"model": view.name} | labels, value)
    return families.values()


def _family(name: str, text: str) -> Metric:
    kind = "counter" if name.endswith("_total") else "gauge"
    return Metric(f"stream_gp_{name.removesuffix('_total')}", text, kind)


def _samples(view: ModelView, detailed: bool) -> Iterator[Sample]:
    with view.locked() as site:
        rolling, raised, known = Rolling(site.drift), alarms(site), tuple(site.landmarks)
        tracker, robots = site.tracker, view.log.robots(site, time.time())
        fill = None if tracker is None else max(tracker.fill, tracker.full)
        gauges = {
            "waiting_bags": site.waiting_bags,
            "waiting_labels": site.waiting_labels,
            "model_bytes": site.nbytes,
        }
    moved = view.moved()
    for outcome in ("match", "no_match"):
        yield "predictions_total", {"outcome": outcome}, moved[outcome]
    for name in ("labels", "late_labels", "expired_labels"):
        yield f"{name}_total", {}, moved[name]
    for kind in MISTAKES:
        yield "mistakes_total", {"kind": kind}, moved[kind]
    yield "cumulative_mistakes", {}, mistakes(view.lifetime)
    for signal in (*TUNINGS, CHANGE) if fill is not None else TUNINGS:
        yield "drift_alarms_total", {"signal": signal}, moved[f"{signal}_alarms"]
        yield from _alarm_samples(signal, [alarm for alarm in raised if alarm.signal == signal])
    if fill is not None:
        yield "site_fill_ratio", {}, fill
        yield from _robot_samples(robots)
        yield from _site_samples(raised, moved)
    if detailed:
        yield from ((f"{name}_total", {}, moved[name]) for name in _COUNTED)
        yield from ((name, {}, value) for name, value in gauges.items())
        is_known = knows_precision(view.lifetime)
        yield "precision_known", {}, is_known if rolling.labels else None
        # While false matches go uncounted, any figure for the precision would flatter the model.
        samples = _rolling_samples(rolling, known)
        yield from (each for each in samples if is_known or "precision" not in each[0])


def _alarm_samples(signal: str, raised: Sequence[Alarm]) -> Iterator[Sample]:
    """The newest alarm, and any other that is active.

    The newest stays when it has ended, so that a rule can name one that fell between two scrapes.
    """
    shown = {(alarm.symptom, alarm.landmark): False for alarm in raised[-1:]}
    shown |= {(alarm.symptom, alarm.landmark): True for alarm in raised if alarm.active}
    for (symptom, landmark), active in shown.items():
        about = {"signal": signal, "symptom": symptom, "landmark": landmark_name(landmark) or ""}
        yield "drift_active", about, active
    if not shown:
        yield "drift_active", {"signal": signal}, False


def _robot_samples(robots: Sequence[Robot]) -> Iterator[Sample]:
    """Only a robot in trouble has a series, so a healthy fleet of any size costs the same."""
    for state in STATES:
        yield "robots", {"state": state}, sum(robot.state == state for robot in robots)
    troubled: dict[str, list[str]] = {trouble: [] for trouble in TROUBLES}
    for robot in robots:
        for trouble in robot.troubles():
            troubled[trouble].append(robot.name)
    for trouble, names in troubled.items():
        yield "troubled_robots", {"trouble": trouble}, len(names)
        for name in names[:NAMED_ROBOTS]:
            yield "robot_trouble", {"robot": name, "trouble": trouble}, 1


def _site_samples(raised: Sequence[Alarm], moved: Mapping[str, int]) -> Iterator[Sample]:
    for event in EVENTS:
        yield "events_total", {"event": event}, moved[f"{event}_events"]
    yield "forgotten_robots_total", {}, moved["forgotten_robots"]
    changed = {alarm.landmark: alarm.time for alarm in raised if alarm.signal == CHANGE}
    for landmark, at in list(changed.items())[-MAX_LANDMARKS:]:
        about = {"landmark": landmark_name(landmark) or ""}
        yield "landmark_changed_timestamp_seconds", about, at


def _rolling_samples(rolling: Rolling, known: Iterable[Label]) -> Iterator[Sample]:
    rates = {
        "error_rate": rolling.error(),
        "precision": rolling.precision(),
        "recall": rolling.recall(),
    }
    for name, rate in rates.items():
        if rate:
            yield name, {}, rate.value
            yield f"{name}_limit", {"side": "lower"}, rate.low
            yield f"{name}_limit", {"side": "upper"}, rate.high
    yield "last_label_error_rate", {}, rolling.last_label_error()
    yield "match_rate", {}, rolling.match_rate()
    yield "coherency_violation_rate", {}, rolling.violation_rate()
    yield "input_novelty", {}, rolling.novelty()
    for landmark in rolling.landmarks(known)[:MAX_LANDMARKS]:
        about = {"landmark": display(landmark.label)}
        for name in ("match_rate", "precision", "recall", "novelty"):
            yield f"landmark_{name}", about, getattr(landmark, name)
