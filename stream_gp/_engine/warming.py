"""Compiles or loads the kernels, so that the first real records do not wait for them."""

import numpy as np

from stream_gp._base.events import Bag, Scan
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.core import Pipeline

_BAGS = 600  # enough for the drift monitor to start comparing them
_VIEWS = 40  # scans with no `false` label, which are judged in a way of their own
_SCANS = 150  # two laps of the room, so that the second finds the first
_BEAMS = 180


def warm_up(settings: ModelSettings) -> None:
    pipeline, random = Pipeline(settings), np.random.default_rng(0)
    for number in range(_BAGS):
        bag = Bag(number, random.random((4, 2)), number % 2 == 0, odometry=(0.0, 0.0, 0.0))
        pipeline.apply(b"bags", bag)
    for number in range(_VIEWS):
        pose = number / _VIEWS, 0.0, 0.0
        pipeline.apply(b"views", Bag(number, _scan_of_room(pose), True, odometry=pose))
    Pipeline.restore({name: data for name, data in pipeline.changed_parts() if data})
    if (site := pipeline.models.get(b"bags")) and site.newest is not None:
        site.learner.explain(site.newest)  # as the status page does, while the worker waits
    if settings.allows_tracking:
        warm_up_tracking(settings)


def warm_up_tracking(settings: ModelSettings) -> None:
    pipeline = Pipeline(settings)
    for number in range(_SCANS):
        turn = 4 * np.pi * number / _SCANS
        pose = 3 * float(np.cos(turn)), 2 * float(np.sin(turn)), turn
        robot = "first" if 2 * number < _SCANS else "second"
        label = pose[0] > 2 and robot  # the landmark's name changes between the laps
        pipeline.apply(b"scans", Bag(number, _scan_of_room(pose), label, robot, None, pose))
    if (site := pipeline.models.get(b"scans")) and site.tracker is not None:
        site.tracker.floor_plan()


def _scan_of_room(pose: tuple[float, float, float]) -> Scan:
    angles = pose[2] + np.linspace(0, 2 * np.pi, _BEAMS, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    walls = np.where(directions > 0, (6.0, 4.0), (-5.0, -3.0))
    with np.errstate(divide="ignore"):
        return Scan(np.abs((walls - pose[:2]) / directions).min(axis=1))
