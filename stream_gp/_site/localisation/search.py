"""The search of many submaps for the poses that a view may have been taken from. It only reads."""

import numpy as np

from stream_gp._base.compiled import Floats, Ints, Singles, kernel, lean_kernel
from stream_gp._site.localisation.evidence import View
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.odometry.correlation import (
    WINDOW,
    as_ballots,
    correlate,
    correlate_at,
    sweep,
    turns,
)
from stream_gp._site.odometry.grid import Bytes
from stream_gp._site.odometry.matching import AGREES, CONFLICTS, ROUGH
from stream_gp._site.odometry.poses import Pose, compose, heading_of, pose_of

_TURNS = 5  # headings to try in each submap
_LEAST_VOTE = 0.3  # the mean vote that earns an alignment
_ALIGNED, _ONE_MORE_EVERY = 24, 16  # poses that are aligned, and the submaps that add one


def search(atlas: Atlas, view: View, slots: Ints) -> list[tuple[int, Pose]]:
    """Slots, and poses of the view's frame in them, the likeliest first."""
    voters = view.voters
    angles = sweep(voters, view.surfaces.cell)
    index = atlas.tables, atlas.directions, atlas.cells
    rows = _correlate_all(voters, view.directions, angles, *index, slots, _TURNS, WINDOW)
    rows = rows[rows[:, 0] >= _LEAST_VOTE * len(voters)]
    best = np.argsort(-rows[:, 0], kind="stable")[: _ALIGNED + len(slots) // _ONE_MORE_EVERY]
    found = []
    for _, x, y, cos, sin, slot in rows[best].tolist():
        submap = atlas.submaps[int(slot)]
        pose = submap.align(voters, (x, y, cos, sin), 0.1, len(voters) + 1)
        found.append((_merit(submap.verdicts(voters, pose)), int(slot), pose))
    return [(slot, _uncentred(pose, view)) for _, slot, pose in sorted(found, reverse=True)]


def search_near(atlas: Atlas, view: View, slot: int, pose: Pose, turn: float) -> Pose:
    """The best pose within a few metres of the given one, and within `turn` of its heading."""
    x, y, _, _ = compose(pose, view.pose)
    steps = int(turn / 0.06)
    angles = heading_of(pose) + 0.06 * np.array(sorted(range(-steps, steps + 1), key=abs))
    table, cell = atlas.tables[slot], atlas.submaps[slot].cell
    rows = correlate_at(view.voters, angles, table, cell, x, y, WINDOW)
    _, x, y, cos, sin = rows[rows[:, 0].argmax()].tolist()
    return _uncentred((x, y, cos, sin), view)


def _uncentred(pose: Pose, view: View) -> Pose:
    return compose(pose, (-view.pose[0], -view.pose[1], 1.0, 0.0))


@lean_kernel
def _merit(said: Bytes) -> int:
    total = 0
    for verdict in said:
        total += 2 * (verdict == AGREES) + (verdict == ROUGH) - 2 * (verdict == CONFLICTS)
    return total


@kernel
def _correlate_all(
    voters: Singles,
    histogram: Singles,
    angles: Floats,
    tables: Bytes,
    directions: Singles,
    cells: Floats,
    slots: Ints,
    most: int,
    reach: int,
) -> Floats:
    """The two best turns in each submap, as rows of the score, the pose and the slot."""
    rows, ballots = np.zeros((2 * len(slots), 6)), as_ballots(voters)
    for k, slot in enumerate(slots):
        tried = angles if len(angles) else turns(histogram, directions[slot], most)
        for angle in tried:
            guess = pose_of(0.0, 0.0, angle)
            score, pose = correlate(ballots, tables[slot], cells[slot], guess, reach)
            row = rows[2 * k + (rows[2 * k + 1, 0] < rows[2 * k, 0])]
            if score > row[0]:
                row[0], row[5] = score, slot
                row[1], row[2], row[3], row[4] = pose
    return rows
