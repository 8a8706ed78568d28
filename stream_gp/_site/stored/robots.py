"""A robot's track to its stored form, and back."""

import zlib
from dataclasses import astuple
from typing import Any

import msgspec
import numpy as np

from stream_gp._site.landmarks.presence import Presence
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.localisation.localiser import Localiser
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.health import MirrorCheck, NameCheck, ScannerCheck, WheelCheck
from stream_gp._site.odometry.local_map import LocalMap
from stream_gp._site.odometry.odometer import MotionStats, Odometer
from stream_gp._site.odometry.scans import COLUMNS
from stream_gp._site.odometry.trajectory import Trajectory
from stream_gp._site.stored.checks import cell, finite, inflated, rows
from stream_gp._site.track import Pass, Track
from stream_gp._storage.schemas import expect, sites


def store_track(track: Track) -> sites.Robot:
    run, localiser, odometer = track.trajectory, track.localiser, track.trajectory.odometer
    local, checks = odometer.local, list[Any]((run.scanner, run.wheel_check, run.mirror, run.name))
    return sites.Robot(
        odometer=sites.Odometer(
            local.points,
            zlib.compress(local.ages.tobytes(), 1),
            local.cell,
            astuple(odometer.usual),
            odometer.pose,
            odometer.motion,
            odometer.kept_at,
            odometer.idle,
        ),
        wheels=run.wheels,
        scan=run.scan,
        misfit=run.misfit,
        jolt=run.jolt,
        health=sites.Health(*(astuple(check) for check in checks)),
        hypotheses=[sites.Hypothesis(*astuple(each)) for each in localiser.hypotheses],
        confirmation=(localiser.belief, localiser.confirmed, localiser.held, localiser.leaving),
        anchor=sites.Hypothesis(*astuple(track.anchor)) if track.anchor else None,
        hint=sites.Hypothesis(*astuple(track.hint)) if track.hint else None,
        told=track.told,
        schedule=(track.fresh, track.doubt, track.updates, track.updated_at, track.unsearched),
        matched=track.matched,
        presence=astuple(track.presence),
        news=track.news,
        heard_at=track.heard_at,
        waiting=track.waiting,
        likeness=localiser.likeness,
    )


def restore_track(name: str, stored: sites.Robot) -> Track:
    expect(stored.hypotheses or not stored.confirmation[1], "a robot's hypotheses")
    finite([*(stored.told or ()), *stored.schedule[3], stored.likeness])
    hypotheses = [_hypothesis(each) for each in stored.hypotheses]
    return Track(
        name,
        _trajectory(stored),
        Localiser(hypotheses, *stored.confirmation, stored.likeness),
        _hypothesis(stored.anchor) if stored.anchor else None,
        _hypothesis(stored.hint) if stored.hint else None,
        stored.told,
        *stored.schedule,
        stored.matched and Pass(*stored.matched),
        Presence(*stored.presence),
        rows(stored.news, np.float64, 3, np.inf),
        stored.heard_at,
        stored.waiting,
    )


def _trajectory(stored: sites.Robot) -> Trajectory:
    own = stored.odometer
    finite([*own.usual, *own.pose, *own.motion, *own.kept_at, *(stored.wheels or ())])
    points, ages = rows(own.points, np.float32, COLUMNS + 1), inflated(own.ages, SIDE * SIDE)
    local, usual = LocalMap(points, ages, cell(own.cell)), MotionStats(*own.usual)
    odometer = Odometer(local, usual, own.pose, own.motion, own.kept_at, own.idle)
    scan = rows(stored.scan, np.float32, COLUMNS)
    run = Trajectory(odometer, stored.wheels, scan, stored.misfit, stored.jolt)
    if health := stored.health:
        run.scanner, run.wheel_check = ScannerCheck(*health.scanner), WheelCheck(*health.wheels)
        run.mirror, run.name = MirrorCheck(*health.mirror), NameCheck(*health.name)
        for scan, _ in run.name.left:
            rows(scan, np.float32, COLUMNS)
    return run


def _hypothesis(stored: sites.Hypothesis) -> Hypothesis:
    finite(stored.pose)
    return Hypothesis(*msgspec.structs.astuple(stored))
