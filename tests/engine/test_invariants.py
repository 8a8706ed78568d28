"""What holds over random feeds of bags, labels, intervals, restarts, edits and memory pressure.

A scan's fix is its serial number, and a label is its own name, so each lesson can be traced.
"""

import random
from collections import defaultdict
from contextlib import suppress

import pytest

from stream_gp._engine import MemoryLimits, PausedError, Pipeline
from tests.support.feeds import SQUARE, listen, new_pipeline, save, send
from tests.support.lessons import record_lessons

ROBOTS = ("r1", "r2", "r3")
LIMITS = [MemoryLimits(20_000), MemoryLimits(0, False, False)]


class Worker:
    """A pipeline that is restarted, paused and short of memory at random."""

    def __init__(self, dice, **settings):
        self.dice, self.pipeline, self.store = dice, new_pipeline(**settings), {}
        self.events, self.dropped = listen(self.pipeline)

    def send(self, **message):
        while True:
            old, dice = self.pipeline, self.dice
            if dice.random() < 0.01:
                old.limits = dice.choice(LIMITS)
            elif dice.random() < 0.03:
                old.limits = MemoryLimits()
            if dice.random() < 0.02:
                save(old, self.store)
                self.pipeline = Pipeline.restore(self.store)
                self.pipeline.limits, self.pipeline.listener = old.limits, old.listener
            self.pipeline.context.should_pause = lambda dice=dice: dice.random() < 0.3
            with suppress(PausedError):
                return send(self.pipeline, **message)


def fleet(dice, count):
    """Bags of robots that reboot now and then, and count their ids from zero again."""
    ids = dict.fromkeys(ROBOTS, 0)
    for serial in range(count):
        robot = dice.choice(ROBOTS)
        ids[robot] = 0 if dice.random() < 0.01 else ids[robot] + 1
        yield {"id": ids[robot], "robot": robot, "time": serial, "odometry": [serial, 0, 0]}


@pytest.mark.parametrize("seed", range(12))
def test_every_label_teaches_only_its_own_bag_or_is_refused(seed, monkeypatch):
    dice, lessons = random.Random(seed), record_lessons(monkeypatch)
    worker, bags = Worker(dice, window=dice.choice([40, 1000])), list(fleet(dice, 500))
    meant, refused, due = {}, set(), defaultdict(list)
    for serial, bag in enumerate(bags):
        name, way, robot = f"label-{serial}", dice.random(), bag["robot"]
        meant[name] = {serial}
        if way < 0.4:  # by id, some while later
            label = {"id": bag["id"], "robot": robot, "time": dice.choice([None, None, serial])}
            due[serial + dice.randint(1, 30)].append(label | {"label": name})
        elif way < 0.5:  # by time, from well before to long after, perhaps for no such robot
            end, robot = serial + dice.randint(0, 9), dice.choice([robot] * 9 + ["r0"])
            meant[name] = {b["time"] for b in bags[serial : end + 1] if b["robot"] == robot}
            label = {"robot": robot, "start": serial, "end": end, "label": name}
            due[max(serial + dice.randint(-20, 300), 0)].append(label)
        elif way < 0.6:
            bag["label"] = name
        else:
            del meant[name]
    for step in range(len(bags) + 301):
        messages = [*due[step], *(bag | {"points": SQUARE} for bag in bags[step : step + 1])]
        for message in messages:
            if isinstance(worker.send(**message), str):
                refused.add(message.get("label"))
    worker.pipeline.reset(None)

    refused |= {label["label"] for label, _ in worker.dropped}
    assert [(x, name) for x, name in lessons if x not in meant[name]] == []
    assert len({x for x, _ in lessons}) == len(lessons) > 50
    assert meant.keys() - refused - {name for _, name in lessons} == set()


@pytest.mark.parametrize("seed", range(8))
def test_a_landmark_comes_and_goes_only_when_someone_asks(seed):
    """The classifier is real. A name may return only by the label of a bag after its edit."""
    dice = random.Random(seed)
    worker, names = Worker(dice, window=50, regions=64), list("abcde")
    retired, labelled, due, known = {}, defaultdict(lambda: -1), defaultdict(list), set()
    for serial, bag in enumerate(fleet(dice, 300)):
        name, edit = dice.choice(names), None
        if dice.random() < 0.15:
            by_id = {"id": bag["id"], "time": serial}
            where = dice.choice([by_id, {"start": serial, "end": serial + 5}])
            due[serial + dice.randint(0, 40)].append(where | {"robot": bag["robot"], "label": name})
        if dice.random() < 0.08:
            edit = dice.choice([{"forget": name}, {"rename": name, "as": f"new-{serial}"}])
        for message in [
            *due[serial],
            bag | {"signature": [dice.random(), 1]},
            *filter(None, [edit]),
        ]:
            refusal = worker.send(**message)
            if "label" in message:
                last = message.get("end", message.get("time"))
                labelled[message["label"]] = max(labelled[message["label"]], last)
            if message is edit and refusal is None:
                retired[name], labelled[name] = serial, -1
                known.discard(name)
            now = {n for site in worker.pipeline.models.values() for n in site.landmarks}
            assert known <= now
            assert all(labelled[name] > retired[name] for name in now & retired.keys())
            known = now
    assert len(retired) > 2
