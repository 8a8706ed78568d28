"""A tracked site's floor plan, drawn with matplotlib."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import MarkerStyle
from matplotlib.patches import Circle, PathPatch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D
from PIL import Image

from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._apps.monitoring.backdrop import Backdrop
from stream_gp._apps.monitoring.plan import Region, plan
from stream_gp._engine import Site
from stream_gp._site.types import RobotMark

Point: TypeAlias = tuple[float, float]
Trails: TypeAlias = Mapping[str, Sequence[Point | None]]  # by robot; None while it was not placed

INK, BLUE, GREEN, RED = "#1b2230", "#1d56d8", "#08704c", "#c01f14"
AMBER, GREY = "#945000", "#7d8799"
_HUES = ("#12a594", "#e2a300", "#8e4ec6", "#5bb030", "#e5509a", "#00a2e0", "#f07020", "#6e72e0")
_MAP_SHADES = np.array([(236, 238, 242), (255, 255, 255), (70, 80, 100)], np.uint8)
_ARROW = [(10, 0), (-7, 7), (-3, 0), (-7, -7), (10, 0)]
_LONGEST_NAME = 24
_MOST_NAMES = 40  # of landmarks, or of robots; more would hide the plan


def draw_floor(axes: Axes, site: Site, trails: Trails) -> None:
    assert site.tracker is not None
    floor, robots = plan(site.tracker.floor_plan()), site.tracker.robot_marks()
    if floor.backdrop:
        _draw_map(axes, floor.backdrop)
    else:
        axes.scatter(*columns(floor.walls), s=1.5, color=INK, lw=0, label="walls")
    for region, hue in zip(floor.landmarks, cycle(_HUES)):
        _draw_region(axes, region, hue, named=len(floor.landmarks) <= _MOST_NAMES)
    for trail in trails.values():
        points = [point or (np.nan, np.nan) for point in trail]
        axes.plot(*columns(points), color=BLUE, lw=1, alpha=0.8, label="tracked drive")
    for alarm in alarms(site):
        if alarm.at and alarm.status == "open":
            axes.scatter(*alarm.at, s=250, fc="none", ec=RED, lw=1.5, label="change")
    for robot in robots:
        _draw_robot(axes, robot, named=len(robots) <= _MOST_NAMES)
    xlim, ylim = zip(*floor.bounds, strict=True)
    axes.set(title="Floor plan", xlabel="metres", ylabel="metres")
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")


def _draw_map(axes: Axes, backdrop: Backdrop) -> None:
    (x, y, yaw), (width, height) = backdrop.origin, backdrop.size
    pixels = _MAP_SHADES[np.asarray(Image.open(io.BytesIO(backdrop.png)))]
    placing = Affine2D().rotate(yaw).translate(x, y) + axes.transData
    axes.imshow(pixels, extent=(0, width, 0, height), transform=placing)
    axes.set_facecolor(tuple(_MAP_SHADES[0] / 255))
    axes.plot([], [], "s", color=_MAP_SHADES[2] / 255, label="imported map")


def _draw_region(axes: Axes, region: Region, hue: str, named: bool) -> None:
    style = {"fc": (hue, 0.35), "ec": hue, "ls": "-" if region.drawn else "--", "zorder": 2}
    if region.disc:
        axes.add_patch(Circle(region.disc[:2], region.disc[2], **style))
    for outer, *holes in region.parts or ():
        rings = [_wound(outer, 1), *(_wound(hole, -1) for hole in holes)]
        axes.add_patch(PathPatch(Path.make_compound_path(*rings), **style))
    if named:  # a small landmark would be hidden by its own name
        at = (region.centre[0], region.bounds[1][1]) if region.drawn else region.centre
        _write(axes, region.label, at, INK, rise=9 if region.drawn else 0)


def _wound(ring: Sequence[Point], way: int) -> Path:
    """matplotlib leaves a hole unfilled only if it winds against its outer ring."""
    x, y = np.transpose(ring)
    corners = list(ring if way * (x @ np.roll(y, -1) - y @ np.roll(x, -1)) > 0 else ring[::-1])
    return Path([*corners, corners[0]], closed=True)


def _draw_robot(axes: Axes, robot: RobotMark, named: bool) -> None:
    if robot.pose is None:
        return
    x, y, heading = robot.pose
    label, colour = ("robot", BLUE) if robot.state == "placed" else ("tentative robot", AMBER)
    arrow = MarkerStyle(_ARROW).rotated(rad=heading)
    axes.scatter(x, y, s=220, marker=arrow, fc=colour, ec="white", label=label, zorder=4)
    if named:
        _write(axes, robot.name, (x, y), colour, rise=-15)


def columns(points: Sequence[Point]) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]


def short(name: str) -> str:
    """Names in a series differ at their ends, so it is the middle that goes."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[-half:]}"


def _write(axes: Axes, name: str, at: Point, colour: str, rise: int) -> None:
    text = axes.annotate(short(name), at, (0, rise), textcoords="offset points", color=colour)
    backing = {"boxstyle": "round,pad=0.15", "fc": ("white", 0.8), "lw": 0}
    text.set(ha="center", va="center", weight="bold", size=9, bbox=backing)
