"""Digests of every probability that the classifiers give while they learn.

After a deliberate change of arithmetic, raise LEARNER_VERSION and record its traces with
`python -m tests.bags.classifiers.traces`. A recorded version never changes.
"""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np

from stream_gp import (
    LandmarkClassifier,
    MultiInstanceClassifier,
    PatternClassifier,
)
from stream_gp._storage.model_files import LEARNER_VERSION, dumps, loads
from stream_gp.regions import Regions

FIXTURES = Path(__file__).parent / "fixtures"
STRETCH = 100  # bags a digest, so that a failure says where the traces part
UNTRAINED = 25  # bags that are left out, as a model may know no landmark yet


@cache
def patterns(dimension=2, length=1500, seed=None):
    """A noisy pattern of three boxes. One box moves, and later the sensor is replaced."""
    random = np.random.Generator(np.random.PCG64(dimension if seed is None else seed)).random
    centres, stream = random((3, dimension)), []
    for t in range(length):
        if t == 600:
            centres[0] = random(dimension)
        points = np.tile(centres, (2, 1)) + 0.1 * random((6, dimension))
        match = bool(random() < 0.5)
        if not match:
            points[t % 3 :: 3] = random((2, dimension))
        stream.append((points * (10 if t >= 1000 else 1), match ^ bool(random() < 0.03)))
    return stream


@cache
def tours(shuffled=False, length=1500):
    """Large bags from a sensor that passes along a row of posts again and again."""
    random = np.random.Generator(np.random.PCG64(0)).random
    posts, stream = random((400, 2)) * [40, 8], []
    for t in range(length):
        at = 40 * random() if shuffled else t % 200 / 5
        seen = posts[np.abs(posts[:, 0] - at) < 4.5] - [at, 4]
        place = int(at // 4)
        name = "annex" if place == 3 and t > 900 else f"room {place}"
        stream.append((seen + 0.05 * random(seen.shape), place % 2 == 1 and name))
    return stream


def interleaved(stream):
    return [pair for turn in zip(stream, stream[130:600], strict=False) for pair in turn]


def shifts():
    """Three patterns that take turns."""
    turns = [patterns(seed=seed)[:600] for seed in range(3)]
    return [pair for turn in range(12) for pair in turns[turn % 3][turn // 3 * 150 :][:150]]


CASES = {
    "pattern": (PatternClassifier, {}, patterns),
    "pattern, static": (PatternClassifier, {"rule": "static"}, patterns),
    "pattern, shifting": (PatternClassifier, {"rule": "shifting"}, patterns),
    "pattern, randomised": (PatternClassifier, {"rule": "randomised", "seed": 3}, patterns),
    "pattern, ellipsoids": (PatternClassifier, {"regions": Regions("ellipsoid", 256)}, patterns),
    "pattern, 200 dimensions": (PatternClassifier, {}, lambda: patterns(200, 300)),
    "multi-instance": (MultiInstanceClassifier, {}, lambda: patterns(5)),
    "multi-instance, union": (MultiInstanceClassifier, {"rule": "union"}, patterns),
    "landmark, patterns": (LandmarkClassifier, {}, patterns),
    "landmark, 200 dimensions": (LandmarkClassifier, {}, lambda: patterns(200, 100)),
    "landmark, tours": (LandmarkClassifier, {}, tours),
    "landmark, two sources": (LandmarkClassifier, {}, lambda: interleaved(tours())),
    "landmark, no background": (LandmarkClassifier, {}, lambda: [p for p in tours() if p[1]]),
    "landmark, full": (LandmarkClassifier, {"max_views": 300}, lambda: tours(shuffled=True)),
    "pattern, shifts": (PatternClassifier, {}, shifts),
    "landmark, shifts": (LandmarkClassifier, {}, shifts),
}


def trace(case, reloads=False):
    kind, parameters, make_stream = CASES[case]
    model, said = kind(**parameters), []
    for bag, label in make_stream():
        said.append(repr(model.predict_proba_one(bag)))
        model.learn_one(bag, label)
        if reloads and len(said) % 230 == 70:
            model = loads(dumps(model))
    stretches = ("".join(said[at : at + STRETCH]) for at in range(UNTRAINED, len(said), STRETCH))
    return " ".join(hashlib.sha256(text.encode()).hexdigest()[:8] for text in stretches)


def recorded(version):
    return json.loads((FIXTURES / f"traces-{version}.json").read_text())


if __name__ == "__main__":
    traces = json.dumps({case: trace(case) for case in CASES}, indent=1)
    with (FIXTURES / f"traces-{LEARNER_VERSION}.json").open("x") as file:
        print(traces, file=file)
