"""Compiles or loads the kernels, so that the first real records do not wait for them."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from stream_gp._base.events import Bag, Points, Scan
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.core import Pipeline

_BAGS = 600  # enough for the drift monitor to start comparing them
_WILD = 301  # this bag lies far out, so that the frame is checked in full
_VIEWS = 40  # scans with no `false` label, which are judged in a way of their own
_SCANS = 150  # two laps of the room, so that the second finds the first
_BEAMS = 180
_OBJECTS = 50_000  # new ones between collections of garbage


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """The compiler makes millions of objects, and a tenth of its time would go on sweeping them."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


@_collecting_seldom()
def warm_up(settings: ModelSettings) -> None:
    pipeline, random = Pipeline(settings), np.random.default_rng(0)
    for number in range(_BAGS):
        match = number % 2 == 0
        bag = Bag(number, _pattern(number, match, random), match, odometry=(0.0, 0.0, 0.0))
        pipeline.apply(b"bags", bag)
    for number in range(_VIEWS):
        pose = number / _VIEWS, 0.0, 0.0
        pipeline.apply(b"views", Bag(number, _scan_of_room(pose), True, odometry=pose))
    Pipeline.restore({name: data for name, data in pipeline.changed_parts() if data})
    if (site := pipeline.models.get(b"bags")) and site.newest is not None:
        site.learner.explain(site.newest)  # as the status page does, while the worker waits
    if settings.allows_tracking:
        warm_up_tracking(settings)


@_collecting_seldom()
def warm_up_tracking(settings: ModelSettings) -> None:
    pipeline = Pipeline(settings)
    for number in range(_SCANS):
        turn = 4 * np.pi * number / _SCANS
        pose = 3 * float(np.cos(turn)), 2 * float(np.sin(turn)), turn
        robot = "first" if 2 * number < _SCANS else "second"
        label = pose[0] > 2 and robot  # the landmark's name changes between the laps
        pipeline.apply(b"scans", Bag(number, _scan_of_room(pose), label, robot, None, pose))
    if (site := pipeline.models.get(b"scans")) and site.tracker is not None:
        site.tracker.floor_plan().outlines()


def _pattern(number: int, match: bool, random: np.random.Generator) -> Points:
    """A stray point shows the patterns to be better than the views. They change near the end."""
    centres = np.array([[0.1, 0.1], [0.1, 0.7], [0.7, 0.1 if number < _BAGS - 50 else 0.7]])
    points: Points = np.tile(centres, (4, 1)) + 0.2 * random.random((12, 2))
    points[0] += 0.0 if match else 9.0 if number == _WILD else 0.25
    return points


def _scan_of_room(pose: tuple[float, float, float]) -> Scan:
    angles = pose[2] + np.linspace(0, 2 * np.pi, _BEAMS, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    walls = np.where(directions > 0, (6.0, 4.0), (-5.0, -3.0))
    with np.errstate(divide="ignore"):
        return Scan(np.abs((walls - pose[:2]) / directions).min(axis=1))
