"""What the status page shows, as JSON."""

from typing import Any

import msgspec

from stream_gp._monitoring.monitor import Monitor
from stream_gp._monitoring.picture import picture
from stream_gp._monitoring.rolling import Rolling, describe, display
from stream_gp._monitoring.view import ModelView
from stream_gp._pipeline.counts import bags, mistakes

_LISTED_MODELS = 100


def status(monitor: Monitor, model: str | None, landmark: str | None) -> bytes:
    """The list of models, those in alarm first, and the detail of the chosen or the first one."""
    views, _ = monitor.views()
    rows = sorted(map(_row, views), key=lambda row: not row["alarm"])
    by_name = {view.name: view for view in views}
    chosen = by_name.get(model or "") or (by_name[rows[0]["name"]] if rows else None)
    return msgspec.json.encode(
        {
            "ready": monitor.ready(),
            "rejected": sum(monitor.refused().values()),
            "model_count": len(views),
            "models": rows[:_LISTED_MODELS],
            "detail": chosen and _detail(chosen, landmark),
        }
    )


def _row(view: ModelView) -> dict[str, Any]:
    watch = view.model.watch
    return {
        "name": view.name,
        "bags": bags(view.lifetime),
        "labels": view.lifetime.get("labels", 0),
        "mistakes": mistakes(view.lifetime),
        "alarm": any(map(watch.is_recent, watch.marks)),
    }


def _detail(view: ModelView, landmark: str | None) -> dict[str, Any]:
    model = view.model
    with view.lock:
        rolling, drawing = Rolling(model.watch), picture(model, landmark)
        curve = model.watch.curve_to_date(model.counts)
    return _row(view) | {
        "waiting": model.waiting_bags,
        "error": rolling.error(),
        "precision": rolling.precision(),
        "recall": rolling.recall(),
        "last_label_error": rolling.last_label_error(),
        "match_rate": rolling.match_rate(),
        "violation_rate": rolling.violation_rate(),
        "novelty": rolling.novelty(),
        "curve": curve,
        "marks": [
            {"signal": mark.signal, "bag": mark.bag, "text": describe(mark)}
            for mark in rolling.marks
        ],
        "landmarks": [row._asdict() | {"label": display(row.label)} for row in rolling.landmarks()],
        "picture": drawing and drawing._asdict(),
    }
