"""What a robot sees now that earlier passes did not, and the other way round."""

from typing import NamedTuple

import numpy as np

from stream_gp._base.compiled import Floats, Singles
from stream_gp._site.localisation.tracker import Track
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import COST, TRIAL
from stream_gp._site.odometry.mapping import moved
from stream_gp._site.odometry.matching import AGREES, CONFLICTS, NEAR
from stream_gp._site.odometry.poses import IDENTITY, between, inverse

_WITNESSES = 5  # earlier submaps that are asked
_STEADY = 3  # kept scans that must have seen a point, which a passer-by does not manage
_WITHIN = 3.0  # spacings from the robot; farther off, a small turn looks like a change


class Difference(NamedTuple):
    """Four sets of positions, in the frame of the robot's newest submap."""

    before: Floats
    now: Floats
    appeared: Floats
    vanished: Floats


def difference(atlas: Atlas, track: Track) -> Difference | None:
    """A point counts only if no earlier submap explains it, so a change is reported once."""
    now, walk = atlas.submaps[track.recent[-1]], atlas.graph.walk(track.recent[-1], 48)
    distance = np.sqrt(np.square(walk.paths[:, :2]).sum(axis=1))
    usable = (distance < _WITHIN * now.spacing) & (walk.paths[:, COST] < 6 * now.spacing)
    rows = [
        row
        for row in distance.argsort(kind="stable").tolist()
        if usable[row] and walk.slots[row] not in track.recent and not walk.paths[row, TRIAL]
    ]
    earlier = [(atlas.submaps[walk.slots[row]], walk.pose(row)) for row in rows[:_WITNESSES]]
    if not earlier:
        return None
    steady = _close(track.odometer.local.seen(_STEADY), now.spacing)
    said = np.array([submap.says(steady, inverse(pose)) for submap, pose in earlier])
    new = (said == CONFLICTS).any(axis=0) & ~((said == AGREES) | (said == NEAR)).any(axis=0)
    before = moved(earlier[0][0].firm_points, earlier[0][1])
    gone = _close(before, now.spacing)
    gone = gone[now.says(gone, IDENTITY) == CONFLICTS]
    for submap, pose in earlier[1:]:
        gone = gone[submap.says(gone, between(pose, IDENTITY)) != CONFLICTS]
    return Difference(*(p[:, :2].astype(float) for p in (before, now.points, steady[new], gone)))


def _close(points: Singles, spacing: float) -> Singles:
    near: Singles = points[np.square(points[:, :2]).sum(axis=1) < (_WITHIN * spacing) ** 2]
    return near
