import math
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from stream_gp import datasets
from stream_gp._base.floor import OCCUPIED, OccupancyMap
from stream_gp.datasets._depot import Depot
from tests.support import ros
from tests.support.live import World
from tests.support.ros import T0


@pytest.fixture
def world(request, tmp_path):
    """ROS 1, unless the test asks for another."""
    with closing(World(getattr(request, "param", 1), tmp_path)) as opened:
        yield opened


@pytest.fixture(scope="session")
def wean(data):
    """A real drive in Wean Hall. The laser is 0.25 m ahead of the robot's origin."""
    run = np.load(data / "wean/run1.npz")
    angles, times = run["angles"], [round(T0 + time, 6) for time in run["time"].tolist()]
    beams = float(angles[0]), float(angles[1] - angles[0])
    ranges = np.where(run["centimetres"] > 0, run["centimetres"] / 100, math.inf)
    return SimpleNamespace(
        times=times,
        scans=[ros.scan(time, each, *beams) for time, each in zip(times, ranges, strict=True)],
        odometry=run["odometry"].tolist(),
    )


@pytest.fixture(scope="session")
def depot():
    """A simulated drive, with the building's map and the true poses."""
    walls = Depot(np.random.default_rng(0).spawn(1)[0]).walls
    shares = np.linspace(0, 1, 2000)[:, None, None]
    points = (walls[:, :2] + shares * (walls[:, 2:] - walls[:, :2])).reshape(-1, 2)
    corner = points.min(axis=0) - 1.05
    columns, rows = ((points - corner) / 0.1).astype(int).T
    cells = np.zeros((rows.max() + 10, columns.max() + 10), np.int8)
    cells[rows, columns] = OCCUPIED
    messages, _, truths = zip(*datasets.Fleet(300, robots=1).with_truth(), strict=True)
    return SimpleNamespace(
        grid=OccupancyMap(cells, 0.1, (*corner.tolist(), 0.0)),
        times=[each["time"] for each in messages],
        scans=[ros.scan(each["time"], *list(each["scan"].values())[:3]) for each in messages],
        odometry=[each["odometry"] for each in messages],
        poses=[each.pose for each in truths],
    )
