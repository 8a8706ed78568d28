"""Tracked sites on real drives.

python -m benchmarks.drives DATA_FOLDER [quality] [ablation] [events] [speed] [growth]
"""

import statistics
import tracemalloc

import msgspec
import numpy as np

from benchmarks import fleets, peers, tasks
from benchmarks.places import WARM_UP, replay, score
from benchmarks.report import run_sections, seconds, show
from stream_gp import SiteClassifier, datasets
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import Pipeline, Prediction
from stream_gp._site.landmarks.learner import Claim, RegionLearner
from stream_gp._site.site import TrackedSite
from stream_gp._site.tuning import Tuning

SEEDS = (0, 1, 2)
DENSE = ("Intel", "Freiburg")
SEEDED = (fleets.carried, fleets.zones, fleets.cluttered, fleets.sightings, fleets.moved)
SPARSE_TASKS = (fleets.fleet, fleets.carried, fleets.cluttered)


class PapersRule(RegionLearner):
    """Auer and Warmuth's shift-tolerant Winnow over the same regions: it learns a disjunction of
    them, from its mistakes alone.
    """

    factor, beta = 2.7, 0.4

    def _claim(self, nearby, x, y, name):
        table, _, examples = self._train(nearby, x, y, name)
        cx, cy, ux, uy, vx, vy, is_round = table[:7, None]
        dx, dy = np.r_[examples[:, 0], -x][:, None] - cx, np.r_[examples[:, 1], -y][:, None] - cy
        u, v = (dx * ux + dy * uy) ** 2, (dx * vx + dy * vy) ** 2
        *held, asked = (u + is_round * v < 1) & (v + is_round * u < 1)
        factor, floor = self.factor, self.beta / table.shape[1]
        threshold = (factor * np.log(factor) + (factor - 1) * self.beta) / (factor**2 - 1)
        weights = np.full(table.shape[1], floor)
        for holds, positive in zip(held, examples[:, 2], strict=True):
            if (weights @ holds > threshold) != positive:
                weights = np.maximum(
                    weights * np.where(holds, factor ** (2 * positive - 1), 1), floor
                )
        total = weights @ asked
        return Claim(total / (total + threshold), int(name), x, y, self.extents[int(name)].size)


def with_the_papers_rule():
    site = TrackedSite()
    site._state.tracker.landmarks.learner = PapersRule(Tuning.floor)
    return site


ABLATIONS = {
    "Default": TrackedSite,
    "The paper's Winnow over the regions": with_the_papers_rule,
    "No floor under the regions' weights": lambda: TrackedSite(tuning=Tuning(floor=1000)),
    "One hypothesis": lambda: TrackedSite(tuning=Tuning(hypotheses=1)),
    "No probation": lambda: TrackedSite(tuning=Tuning(probation=0)),
}


def feeds(folder, log, task):
    seeds = SEEDS if task in SEEDED else SEEDS[:1]
    return [task(fleets.drive(folder, log), np.random.default_rng(seed)) for seed in seeds]


def records(shots, first=0):
    """The feed as the service would get it."""
    delay = fleets.delay_of(shots)
    for t, shot in enumerate(shots):
        yield msgspec.json.encode(shot.message(first + t))
        if t >= delay and shots[t - delay].told:
            yield msgspec.json.encode({"id": first + t - delay, "label": shots[t - delay].label})


def serve(values, pipeline=None):
    pipeline = pipeline or Pipeline(ModelSettings())
    outcomes = (pipeline.process(b"site", value) for value in values)
    return [each.value for each in outcomes if isinstance(each, Prediction)]


def answers(shots):
    return [msgspec.json.decode(answer) for answer in serve(records(shots))]


def scored(shots):
    return score([shot.label for shot in shots], [each["prediction"] for each in answers(shots)])


def quality(folder):
    rows = {}
    for log, (_, radius, _, _) in fleets.LOGS.items():
        for task in fleets.TASKS if log in DENSE else SPARSE_TASKS:
            runs, forgets = feeds(folder, log, task), task in (fleets.renamed, fleets.moved)
            ours = np.mean([scored(shots) for shots in runs], axis=0)
            best = np.mean([fleets.oracle(shots, radius, forgets) for shots in runs], axis=0)
            never = np.mean([sum(bool(s.label) for s in shots[WARM_UP:]) for shots in runs])
            cells = [f"{f1:.2f} ({mistakes:.0f})" for f1, mistakes in (ours, best, (0, never))]
            rows[f"{log}, {task.__name__}"] = [*cells, f"{ours[0] / best[0]:.2f}"]
    show(["stream_gp", "Oracle", "Never match", "Share of the oracle"], rows)


def ablation(folder):
    def both(task):
        return [feeds(folder, log, task)[0] for log in DENSE]

    def run(site, shots):
        delay, said = fleets.delay_of(shots), []
        for t, shot in enumerate(shots):
            said.append(site.observe(shot.robot, shot.points, shot.wheels))
            if t >= delay:
                site.learn(said[t - delay].fix, shots[t - delay].label)
        return score([shot.label for shot in shots], [each.label for each in said])

    tasks = {
        "Fleet": both(fleets.fleet),
        "Moved": both(fleets.moved),
        "ACES, carried": feeds(folder, "ACES", fleets.carried),
    }
    rows = {}
    for name, new_site in ABLATIONS.items():
        means = (np.mean([run(new_site(), each) for each in runs], 0) for runs in tasks.values())
        rows[name] = [f"{f1:.2f} ({mistakes:.0f})" for f1, mistakes in means]
    show(tasks, rows)


def events(folder):
    """A false entry is over half a radius from every scan that was taken in its landmark."""
    rows = {}
    for log in DENSE:
        shots = fleets.fleet(fleets.drive(folder, log))
        pairs = list(zip(shots, answers(shots), strict=True))
        steps = zip(shots[:-3], shots[3:], strict=True)  # each robot has every third scan
        visits = sum(bool(b.label) and a.label != b.label for a, b in steps)
        gaps = [
            min(abs(other.at - shot.at) for other in shots if other.label == said["entered"])
            for shot, said in pairs
            if "entered" in said
        ]
        sure, right = np.array([(a["probability"], a["prediction"] == s.label) for s, a in pairs]).T
        excess = np.histogram(sure, bins=10, range=(0, 1), weights=sure - right)[0]
        false = sum(gap > fleets.LOGS[log].radius / 2 for gap in gaps)
        rows[log] = [visits, len(gaps), false, f"{abs(excess).sum() / len(sure):.3f}"]
    show(["Visits", "Entries", "False entries", "Calibration error"], rows)


def speed(folder):
    """From a record's bytes to its answer's, beside the forest on 90 beams of the same log."""
    rows = {}
    for log in DENSE:
        shots = fleets.fleet(fleets.drive(folder, log))
        values, task = list(records(shots)), tasks.lasers(folder, log)[f"{log}, driven"]
        serve(values)  # compile
        rounds = [
            (
                seconds(serve, values) / len(shots),
                seconds(replay, peers.random_forest(task.labels), *task) / len(task.bags),
            )
            for _ in range(3)
        ]
        each = statistics.median(ours for ours, _ in rounds)
        ratio = statistics.median(theirs / ours for ours, theirs in rounds)
        rows[log] = [f"{1e6 * each:.0f}", f"{ratio:.2f}"]
    show(["µs a scan", "Times the forest's speed"], rows)
    shots = simulated(15_000, 0, beams=1080, rate=15, robots=10)
    each = seconds(serve, list(records(shots))) / len(shots)
    print(
        f"1,080 beams at 15 Hz: {1e6 * each:.0f} µs a scan, {1 / (15 * each):.0f} robots a core\n"
    )


def growth(folder):
    shots, model, rows = fleets.drive(folder, "Intel"), SiteClassifier(), {}
    replay(SiteClassifier(), [s.message(0) for s in shots], [s.label for s in shots])  # compile
    tracemalloc.start()
    for tour in range(1, 21):
        for number, shot in enumerate(shots[tour % 2 :: 2]):
            model.learn_one(shot.message(number), shot.label)
        if tour in (2, 20):
            held, stored = (
                tracemalloc.get_traced_memory()[0],
                sum(map(len, model._parts().values())),
            )
            rows[f"{tour} tours"] = [f"{held / 1e6:.1f}", f"{stored / 1e6:.1f}"]
    tracemalloc.stop()
    show(["MB in memory", "MB saved"], rows)


def simulated(count, seed, **shape):
    shots = []
    for x, label, truth in datasets.Fleet(count, seed=seed, **shape).with_truth():
        ranges = np.nan_to_num(np.array(x["scan"]["ranges"], float))
        angles = x["scan"]["start"] + x["scan"]["step"] * np.arange(len(ranges))
        at, odometry = complex(*truth.pose[:2]), tuple(x["odometry"])
        shots.append(fleets.Shot(ranges, angles, at, truth.pose[2], odometry, label, x["robot"]))
    return shots


if __name__ == "__main__":
    run_sections(__doc__, quality, ablation, events, speed, growth)
