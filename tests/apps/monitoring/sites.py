"""A site made from the simulated building's own map, so that its frame is the simulator's."""

import itertools
import json

import numpy as np

from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap
from stream_gp._site.site import TrackedSite
from stream_gp._storage.model_files import ModelFile
from stream_gp.datasets import Fleet
from stream_gp.datasets._depot import Depot
from tests.support.feeds import send

TOKEN = "open sesame"
CELL, CORNER = 0.1, (-6.0, -6.0)


def building():
    cells = np.full((360, 520), UNKNOWN, np.int8)
    cells[40:305, 45:475] = FREE
    for start, end in Depot(np.random.default_rng(0).spawn(1)[0]).walls.reshape(-1, 2, 2):
        columns, rows = ((np.linspace(start, end, 600) - CORNER) / CELL).astype(int).T
        cells[rows, columns] = OCCUPIED
    return OccupancyMap(cells, CELL, (*CORNER, 0.0))


def model_file():
    return ModelFile(TrackedSite.from_map(building()).parts()).dumps()


def rounds(names, **options):
    """Each robot's next scan and true pose, by its name, four times a second."""
    scenes, ids = Fleet(robots=len(names), **options).with_truth(), itertools.count()
    while True:
        yield {
            name: (scan | {"id": next(ids), "robot": name}, truth.pose)
            for name, (scan, _, truth) in zip(names, scenes, strict=False)
        }


class Yard:
    """The key `yard` of a pipeline, fed by the test itself."""

    def __init__(self, pipeline, monitor, names, **options):
        self.pipeline, self.monitor, self.names = pipeline, monitor, names
        self.poses, self._rounds = {}, rounds(names, **options)
        self.edits = []  # that came through the page
        assert pipeline.seed(b"yard", model_file()) is None
        monitor.editor = self._edit

    @property
    def site(self):
        return self.pipeline.models[b"yard"].tracker

    def _edit(self, key, message):
        self.edits.append(json.loads(message))
        refusal = self.pipeline.process(key, message)
        self.monitor.committed(0)
        return refusal

    def send(self, **message):
        assert send(self.pipeline, b"yard", **message) is None
        self.monitor.committed(0)

    def drive(self, count, hinted=False, **mishaps):
        """`mishaps` has, by robot, a function that alters its message, or gives None to drop it."""
        for scans in itertools.islice(self._rounds, count):
            for name, (scan, pose) in scans.items():
                self.poses[name] = pose
                if hinted:
                    self.send(robot=name, initial_pose=pose)
                if message := mishaps.get(name, dict)(scan):
                    assert isinstance(send(self.pipeline, b"yard", **message), dict)
            self.monitor.committed(0)

    def settle(self):
        self.drive(1, hinted=True)
        for _ in range(60):
            self.drive(1)
            if all(robot.state == "placed" for robot in self.site.robots.values()):
                return
        raise AssertionError(self.site.robots)


def silent(_):
    return None


def blind(message):
    return message | {"scan": message["scan"] | {"ranges": [None] * 270}}


def elsewhere(message):
    """A round room, which the building does not have."""
    ranges = 6 + np.random.default_rng(message["id"]).normal(0, 0.02, 270)
    return message | {"scan": message["scan"] | {"ranges": ranges.tolist()}}
