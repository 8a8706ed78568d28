"""The status page's drawings, as a file. This needs matplotlib."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from math import dist
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Polygon

from stream_gp._apps.monitoring.alarms import Alarm, alarms
from stream_gp._apps.monitoring.picture import Picture, picture
from stream_gp._apps.monitoring.plan import Plan, plan
from stream_gp._base.keys import key_name
from stream_gp._engine import Pipeline
from stream_gp._engine.site import Site

_MODELS = 6
_INK, _BLUE, _GREEN, _RED = "#1b2230", "#1d56d8", "#08704c", "#c01f14"
_AMBER, _GREY = "#945000", "#7d8799"
_HUES = ("#12a594", "#e2a300", "#8e4ec6", "#5bb030", "#e5509a", "#00a2e0", "#f07020", "#6e72e0")
_REGIONS = {
    "required": ("required", _GREEN),
    "empty": ("required but empty", _AMBER),
    "forbidden": ("forbidden", _GREY),
}
_ARROW = [(10, 0), (-7, 7), (-3, 0), (-7, -7), (10, 0)]
_LONGEST_NAME = 24


def save_plot(pipeline: Pipeline, path: Path) -> None:
    """One row for each of the busiest models."""
    sites = sorted(pipeline.models.items(), key=lambda item: -item[1].drift.bags)[:_MODELS]
    heights = [4.8 if site.tracker is None else 7.5 for _, site in sites]
    with rc_context({"text.parse_math": False}):  # a name may hold dollar signs
        figure = Figure(figsize=(12, sum(heights)), layout="constrained")
        rows = figure.subfigures(len(sites), squeeze=False, height_ratios=heights)
        for (key, site), row in zip(sites, rows[:, 0], strict=True):
            left, right = row.subplots(1, 2, width_ratios=[1, 1 if site.tracker is None else 2.4])
            _draw_curve(left, _short(key_name(key)), site)
            if site.tracker is not None:
                left.set_box_aspect(1.2)
                _draw_plan(right, plan(site.tracker.floor_plan()), alarms(site))
            elif drawing := picture(site.learner, site.newest):
                _draw_picture(right, drawing)
        figure.savefig(path, dpi=120, bbox_inches="tight")


def _draw_curve(axes: Axes, name: str, site: Site) -> None:
    bags, ours, baseline = np.transpose(site.drift.curve_to_date(site.counts))
    axes.plot(bags, ours, color=_BLUE, linewidth=2, label="this model")
    axes.plot(bags, baseline, color=_GREY, label="last-label baseline")
    for alarm in alarms(site):
        axes.axvline(alarm.bag, color=_RED, ls="--", lw=1, label="alarm")
    top = 1.08 * max(ours[-1], min(baseline[-1], 2 * ours[-1]), 4)
    axes.set(
        title=f"Cumulative mistakes\nof the model {name!r}",
        xlabel="bags",
        xlim=(0, None),
        ylim=(0, top),
    )
    _legend(axes)


def _draw_plan(axes: Axes, floor: Plan, raised: Sequence[Alarm]) -> None:
    for region, hue in zip(floor.landmarks, cycle(_HUES)):
        boxes = [
            [(x, y), (x + length, y), (x + length, y + floor.cell), (x, y + floor.cell)]
            for x, y, length in region.strips
        ]
        shading = PolyCollection(boxes, fc=(hue, 0.4), lw=0, antialiased=False)
        axes.add_collection(shading)
        _write(axes, region.label, region.centre, _INK, rise=0)
    axes.scatter(*_columns(floor.walls), s=1.5, color=_INK, lw=0, label="linked scans")
    for alarm in raised:
        for spot in (spot for spot in floor.changes if spot.id == alarm.id):
            label, colour = ("change", _RED) if alarm.active else ("change taken in", _GREY)
            axes.scatter(spot.x, spot.y, s=400, fc="none", ec=colour, lw=2, label=label)
    for robot in floor.robots:
        label, colour = ("robot and its scan", _BLUE) if robot.placed else ("lost robot", _AMBER)
        arrow = MarkerStyle(_ARROW).rotated(rad=robot.heading)
        axes.scatter(*_columns(robot.scan), s=5, color=colour, lw=0)
        axes.scatter(robot.x, robot.y, s=220, marker=arrow, fc=colour, ec="white", label=label)
        at = robot.x, robot.y
        nearest = min(
            (region.centre for region in floor.landmarks), key=partial(dist, at), default=at
        )
        _write(axes, robot.name, at, colour, rise=14 if robot.y >= nearest[1] else -14)
    xlim, ylim = zip(*floor.bounds, strict=True)
    axes.set(title="Floor plan, with the learned landmarks", xlabel="metres", ylabel="metres")
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")
    _legend(axes)


def _draw_picture(axes: Axes, drawing: Picture) -> None:
    shade = 0.07 if drawing.dimension <= 2 else 0  # shadows from more axes would fill the picture
    for role, corners in drawing.outlines:
        label, colour = _REGIONS[role]
        axes.add_patch(Polygon(corners, fc=(colour, shade), ec=(colour, 0.7), label=label))
    size = 10 if len(drawing.bag) > 30 else 40
    layers = [(view, "stored view", _GREY, 2 * size) for view in drawing.views]
    layers += [(drawing.bag, "last bag", _BLUE, size), (drawing.strays, "strays", _RED, size)]
    for points, label, colour, area in layers:
        if points:
            axes.scatter(*_columns(points), s=area, color=colour, lw=0, label=label)
    title = "What was learned" if drawing.landmark else "The last bag, which matches no landmark"
    if drawing.landmark and drawing.landmark != "true":
        title += f" of {_short(drawing.landmark)}"
    if drawing.dimension > 2:
        title += f" (first 2 of {drawing.dimension} axes)"
    xlim, ylim = zip(*drawing.bounds, strict=True)
    axes.set(title=title, xlim=xlim, ylim=ylim, xlabel="first axis", ylabel="second axis")
    _legend(axes)


def _columns(points: Sequence[tuple[float, float]]) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]


def _short(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}…"


def _write(axes: Axes, name: str, at: tuple[float, float], colour: str, rise: int) -> None:
    text = axes.annotate(_short(name), at, (0, rise), textcoords="offset points", color=colour)
    backing = {"boxstyle": "round,pad=0.15", "fc": ("white", 0.8), "lw": 0}
    text.set(ha="center", va="center", weight="bold", size=9, bbox=backing)


def _legend(axes: Axes) -> None:
    """One entry for each label, however many shapes carry it."""
    handles, labels = axes.get_legend_handles_labels()
    if entries := dict(zip(labels, handles, strict=True)):
        axes.legend(
            handles=entries.values(),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=4,
            ncols=3,
        )
