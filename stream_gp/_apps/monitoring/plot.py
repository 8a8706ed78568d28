"""The status page's drawings, as a file. This needs matplotlib."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Polygon

from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._apps.monitoring.picture import Picture, picture
from stream_gp._apps.monitoring.plot_floor import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    Trails,
    columns,
    draw_floor,
    short,
)
from stream_gp._base.keys import key_name
from stream_gp._engine import Pipeline
from stream_gp._engine.site import Site

_MODELS = 6
_REGIONS = {
    "required": ("required", GREEN),
    "empty": ("required but empty", AMBER),
    "forbidden": ("forbidden", GREY),
}


def save_plot(pipeline: Pipeline, path: Path, trails: Mapping[bytes, Trails] | None = None) -> None:
    """One row for each of the busiest models. `trails` has the robots' paths, by key."""
    sites = sorted(pipeline.models.items(), key=lambda item: -item[1].drift.bags)[:_MODELS]
    heights = [4.8 if site.tracker is None else 7.5 for _, site in sites]
    with rc_context({"text.parse_math": False}):  # a name may hold dollar signs
        figure = Figure(figsize=(12, sum(heights)), layout="constrained")
        rows = figure.subfigures(len(sites), squeeze=False, height_ratios=heights)
        for (key, site), row in zip(sites, rows[:, 0], strict=True):
            _draw_row(row, site, (trails or {}).get(key, {}))
            for axes in row.axes:
                _legend(axes)
        figure.savefig(path, dpi=120, bbox_inches="tight")


def _draw_row(row: SubFigure, site: Site, trails: Trails) -> None:
    if site.tracker is not None and not site.counts.get("labels"):  # so there are no mistakes
        return draw_floor(row.subplots(), site, trails)
    left, right = row.subplots(1, 2, width_ratios=[1, 1 if site.tracker is None else 2.4])
    _draw_curve(left, short(key_name(site.key)), site)
    if site.tracker is not None:
        left.set_box_aspect(1.2)
        draw_floor(right, site, trails)
    elif drawing := picture(site.learner, site.newest):
        _draw_picture(right, drawing)
    return None


def _draw_curve(axes: Axes, name: str, site: Site) -> None:
    bags, ours, baseline = np.transpose(site.drift.curve_to_date(site.counts))
    axes.plot(bags, ours, color=BLUE, linewidth=2, label="this model")
    axes.plot(bags, baseline, color=GREY, label="last-label baseline")
    for alarm in alarms(site):
        axes.axvline(alarm.bag, color=RED, ls="--", lw=1, label="alarm")
    top = 1.08 * max(ours[-1], min(baseline[-1], 2 * ours[-1]), 4)
    axes.set(
        title=f"Cumulative mistakes\nof the model {name!r}",
        xlabel="bags",
        xlim=(0, None),
        ylim=(0, top),
    )


def _draw_picture(axes: Axes, drawing: Picture) -> None:
    shade = 0.07 if drawing.dimension <= 2 else 0  # shadows from more axes would fill the picture
    for role, corners in drawing.outlines:
        label, colour = _REGIONS[role]
        axes.add_patch(Polygon(corners, fc=(colour, shade), ec=(colour, 0.7), label=label))
    size = 10 if len(drawing.bag) > 30 else 40
    layers = [(view, "stored view", GREY, 2 * size) for view in drawing.views]
    layers += [(drawing.bag, "last bag", BLUE, size), (drawing.strays, "strays", RED, size)]
    for points, label, colour, area in layers:
        if points:
            axes.scatter(*columns(points), s=area, color=colour, lw=0, label=label)
    title = "What was learned" if drawing.landmark else "The last bag, which matches no landmark"
    if drawing.landmark and drawing.landmark != "true":
        title += f" of {short(drawing.landmark)}"
    if drawing.dimension > 2:
        title += f" (first 2 of {drawing.dimension} axes)"
    xlim, ylim = zip(*drawing.bounds, strict=True)
    axes.set(title=title, xlim=xlim, ylim=ylim, xlabel="first axis", ylabel="second axis")


def _legend(axes: Axes) -> None:
    """One entry for each label, however many shapes carry it."""
    handles, labels = axes.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        axes.legend(
            handles=entries.values(),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4,
            ncols=2 if axes.get_box_aspect() else 4,
        )
