"""How time and memory grow with the stream, the points, the dimensions and the landmarks.

python -m benchmarks.scaling
"""

import subprocess
import sys
import time

import numpy as np

from benchmarks import tasks
from benchmarks.places import replay
from benchmarks.report import seconds, show
from stream_gp import LandmarkClassifier, PatternClassifier
from stream_gp._storage.model_files import dumps


def cost(model, task):
    """Microseconds a bag, and the model's size in memory, as river counts it, and when saved."""
    each = 1e6 * seconds(replay, model, *task) / len(task.bags)
    return each, model._raw_memory_usage / 1e6, len(dumps(model)) / 1e6


def places(landmarks=10, points=90, dimensions=2):
    """Noisy sightings of point clouds."""
    rng = np.random.default_rng(0)
    clouds = rng.random((landmarks, points, dimensions))
    seen = rng.integers(landmarks, size=5000)
    bags = [clouds[k] + rng.normal(0, 0.02, (points, dimensions)) for k in seen]
    return tasks.Task(bags, [f"L{k}" for k in seen])


def row(figures, usual):
    each, memory, saved = figures
    return f"{each:.0f}", f"{each / usual[0]:.1f}", f"{memory:.2f}", f"{saved:.2f}"


def growth_table():
    def pattern(**shape):
        return tasks.patterns(1, 5000, **shape)

    cases = {
        PatternClassifier: {
            "up to 10 points, 2-D": pattern(),
            "up to 100 points": pattern(max_points=100),
            "20-D": pattern(dimensions=20),
        },
        LandmarkClassifier: {
            "10 landmarks, 90 points, 2-D": places(),
            "900 points": places(points=900),
            "20-D": places(dimensions=20),
            "100 landmarks": places(landmarks=100),
        },
    }
    rows = {}
    for kind, named in cases.items():
        usual = None
        for name, task in named.items():
            model = kind()
            replay(model, *task)  # fills its memory
            figures = cost(model, task)
            usual = usual or figures
            rows[f"{kind.__name__}, {name}"] = row(figures, usual)
    show(["µs a bag", "Times the usual", "MB in memory", "MB saved"], rows)


def length_table():
    task, rows = tasks.patterns(1, 50_000, drift="sudden", moved=1, noise=0.01), {}
    for kind in (PatternClassifier, LandmarkClassifier):
        model = kind()
        replay(kind(), task.bags[:300], task.labels[:300])
        figures = [cost(model, task) for _ in range(20)]
        rows[f"{kind.__name__}, the first 50,000 bags"] = row(figures[0], figures[0])
        rows[f"{kind.__name__}, the last 50,000 of a million"] = row(figures[-1], figures[0])
    show(["µs a bag", "Times the first", "MB in memory", "MB saved"], rows)


def start_table():
    def wall(code):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", code], check=True)
        return time.perf_counter() - start

    first = "import stream_gp; m = stream_gp.{}(); m.learn_one([[1]], True); m.predict_one([[1]])"
    programs = {f"Importing `river.{name}`": f"import river.{name}" for name in ("base", "forest")}
    programs |= {
        f"A {name}'s first prediction": first.format(name)
        for name in ("PatternClassifier", "LandmarkClassifier")
    }
    rows = {name: [f"{min(wall(code) for _ in range(5)):.2f}"] for name, code in programs.items()}
    show(["Seconds from the start of a process"], rows)


if __name__ == "__main__":
    growth_table()
    length_table()
    start_table()
