"""The series that each model exports."""

from collections.abc import Iterable, Iterator, Sequence

from prometheus_client import Metric

from stream_gp._monitoring.rolling import Rolling, display
from stream_gp._monitoring.view import ModelView
from stream_gp._pipeline.counts import MISTAKES, mistakes
from stream_gp._pipeline.drift.watch import ROLLING, TUNINGS

DETAILED_MODELS = 1000  # further models export the core series only

_LABELS, _BAGS = f"over the last {ROLLING} labels.", f"over the last {ROLLING} bags."
_HELP = {
    "predictions_total": "Bags predicted.",
    "labels_total": "Labels joined to their bags.",
    "mistakes_total": "Published predictions that their labels proved wrong.",
    "cumulative_mistakes": "Mistakes in the model's whole life, across restarts.",
    "drift_alarms_total": "Drift alarms raised.",
    "drift_active": "Whether the last alarm is recent, with its landmark and symptom.",
    "last_label_mistakes_total": "Mistakes that repeating the last label would have made.",
    "coherency_violations_total": "Bags that two landmarks claimed.",
    "label_delay_bags_total": "Bags that came between each bag and its label, summed.",
    "early_labels_total": "Labels that were held because their bag had not come.",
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
    "expired_labels",
    "expired_bags",
    "reshapes",
)

Sample = tuple[str, dict[str, str], float | None]


def model_series(views: Sequence[ModelView]) -> Iterable[Metric]:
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
    moved, rolling = view.moved(), view.rolling()
    for outcome in ("match", "no_match"):
        yield "predictions_total", {"outcome": outcome}, moved[outcome]
    yield "labels_total", {}, moved["labels"]
    for kind in MISTAKES:
        yield "mistakes_total", {"kind": kind}, moved[kind]
    yield "cumulative_mistakes", {}, mistakes(view.lifetime)
    for signal in TUNINGS:
        yield "drift_alarms_total", {"signal": signal}, moved[f"{signal}_alarms"]
        mark, about = rolling.last_alarm(signal), {"signal": str(signal)}
        if mark:
            about["symptom"] = mark.symptom
            about["landmark"] = "" if mark.landmark is False else display(mark.landmark)
        yield "drift_active", about, bool(mark and view.model.watch.is_recent(mark))
    if detailed:
        yield from ((f"{name}_total", {}, moved[name]) for name in _COUNTED)
        yield "waiting_bags", {}, view.model.waiting_bags
        yield "waiting_labels", {}, view.model.waiting_labels
        yield from _rolling_samples(rolling)


def _rolling_samples(rolling: Rolling) -> Iterator[Sample]:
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
    for landmark in rolling.landmarks():
        about = {"landmark": display(landmark.label)}
        for name in ("match_rate", "precision", "recall", "novelty"):
            yield f"landmark_{name}", about, getattr(landmark, name)
