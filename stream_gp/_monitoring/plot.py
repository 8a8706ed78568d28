"""The status page's two drawings, as a file. This needs matplotlib."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from stream_gp._monitoring.picture import Picture, picture
from stream_gp._pipeline import Pipeline
from stream_gp._pipeline.site import Site

_MODELS = 6
_BLUE, _GREEN, _RED, _AMBER, _GREY = "#2563eb", "#0d8a5f", "#d92d20", "#c26a00", "#98a1b2"
_ALARMS = {"error": _RED, "coherency": "#7c3aed", "recognition": "#0d9488", "novelty": _AMBER}
_REGIONS = {
    "required": ("required", _GREEN),
    "empty": ("required but empty", _AMBER),
    "forbidden": ("forbidden", _GREY),
}


def save_plot(pipeline: Pipeline, path: Path) -> None:
    """One row for each of the busiest models."""
    models = sorted(pipeline.models.items(), key=lambda item: -item[1].watch.bags)[:_MODELS]
    with rc_context({"text.parse_math": False}):  # a name may hold dollar signs
        figure = Figure(figsize=(12, 4.8 * len(models)), layout="constrained")
        rows = figure.subplots(len(models), 2, squeeze=False)
        for (key, model), (left, right) in zip(models, rows, strict=True):
            _draw_curve(left, key.decode(), model)
            if drawing := picture(model):
                _draw_picture(right, drawing)
        figure.savefig(path, dpi=120)


def _draw_curve(axes: Axes, name: str, model: Site) -> None:
    bags, ours, baseline = np.transpose(model.watch.curve_to_date(model.counts))
    axes.plot(bags, ours, color=_BLUE, linewidth=2, label="this model")
    axes.plot(bags, baseline, color=_GREY, label="repeating the last label")
    for mark in model.watch.marks:
        axes.axvline(mark.bag, color=_ALARMS[mark.signal], ls="--", label=f"{mark.signal} alarm")
    top = 1.08 * max(ours[-1], min(baseline[-1], 2 * ours[-1]), 4)
    axes.set(title=f"Cumulative mistakes of {name}", xlabel="bags", xlim=(0, None), ylim=(0, top))
    _legend(axes)


def _draw_picture(axes: Axes, drawing: Picture) -> None:
    for role, corners in drawing.outlines:
        label, colour = _REGIONS[role]
        axes.add_patch(Polygon(corners, fc=(colour, 0.07), ec=(colour, 0.7), label=label))
    size = 10 if len(drawing.bag) > 30 else 40
    layers = [(view, "stored view", _GREY, 2 * size) for view in drawing.views]
    layers += [(drawing.bag, "last bag", _BLUE, size), (drawing.strays, "strays", _RED, size)]
    for points, label, colour, area in layers:
        if points:
            x, y = np.transpose(points)
            axes.scatter(x, y, s=area, color=colour, lw=0, label=label)
    title = "What was learned"
    if drawing.landmark not in (None, "true"):
        title += f" of {drawing.landmark}"
    if drawing.dimension > 2:
        title += f" (first 2 of {drawing.dimension} axes)"
    xlim, ylim = zip(*drawing.bounds, strict=True)
    axes.set(title=title, xlim=xlim, ylim=ylim)
    _legend(axes)


def _legend(axes: Axes) -> None:
    """One entry for each label, however many shapes carry it."""
    handles, labels = axes.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        axes.legend(
            handles=entries.values(), loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=3
        )
