import math
from itertools import islice, pairwise, permutations

import numpy as np
import pytest

from stream_gp import LandmarkClassifier, datasets
from stream_gp.datasets._building import ROOMS, Building, cast
from stream_gp.datasets._patterns import Concept, _in_ball
from stream_gp.datasets._robot import _tour

NORMS = [1, 2, math.inf]


@pytest.mark.parametrize("make", [datasets.Patterns, datasets.Robot])
def test_a_seed_fixes_the_stream(make):
    stream = make(50, seed=1)
    assert len(list(stream)) == 50
    assert list(stream) == list(make(seed=1).take(50)) != list(make(50, seed=2))


@pytest.mark.parametrize(("norm", "corner"), [(1, False), (2, True), (math.inf, True)])
def test_a_match_fills_every_component_and_has_no_stray(norm, corner):
    concept = Concept(np.array([[0, 0], [10, 0]]), np.array([[1, 1], [2, 1]]), norm)
    assert concept.matches(np.array([[0, 0.9], [11.9, 0]]))
    assert not concept.matches(np.array([[0, 0.9], [0, 0]]))
    assert not concept.matches(np.array([[0, 0.9], [11.9, 0], [5, 0]]))
    assert concept.matches(np.array([[0.7, 0.7], [10, 0]])) == corner


@pytest.mark.parametrize("norm", NORMS)
def test_points_are_uniform_in_their_ball(norm):
    lengths = np.linalg.norm(_in_ball(20_000, 3, norm, np.random.default_rng(0)), norm, axis=1)
    assert lengths.max() <= 1
    assert np.mean(lengths < 0.5) == pytest.approx(1 / 8, abs=0.01)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("d", "k"), [(1, 4), (2, 1), (6, 4), (100, 7)])
def test_about_half_the_bags_match_in_any_dimension(norm, d, k):
    stream = list(datasets.Patterns(500, dimensions=d, components=k, norm=norm))
    assert 0.42 < np.mean([label for _, label in stream]) < 0.68
    assert {len(bag) for bag, _ in stream} == {d}
    assert {len(bag["x0"]) for bag, _ in stream} == set(range(k, 11))


def test_noise_flips_labels_and_nothing_else():
    pairs = list(zip(datasets.Patterns(2000), datasets.Patterns(2000, noise=0.1), strict=True))
    assert all(clean[0] == noisy[0] for clean, noisy in pairs)
    assert np.mean([clean[1] != noisy[1] for clean, noisy in pairs]) == pytest.approx(0.1, abs=0.02)


def concepts(**options):
    """For each of 400 bags, which concept is behind it, in order of first appearance."""
    seen = {}
    drawn = islice(datasets.Patterns(period=100, **options)._concepts(), 400)
    return np.array([seen.setdefault(concept.centres.tobytes(), len(seen)) for concept in drawn])


def test_the_kinds_of_drift():
    assert not concepts().any()
    assert (concepts(drift="sudden") == np.repeat([0, 1, 2, 3], 100)).all()
    assert (concepts(drift="recurring") == np.repeat([0, 1, 0, 1], 100)).all()
    gradual = concepts(drift="gradual")
    assert 0 == gradual[:100].max() < gradual[100:125].mean() < gradual[125:150].mean() < 1
    assert (gradual[150:200] == 1).all()


def test_layouts_come_one_by_one_and_then_take_turns_in_a_random_order():
    stream = datasets.Patterns(drift="recurring", period=1, layouts=4)
    turns = [concept.centres.tobytes() for concept in islice(stream._concepts(), 200)]
    assert len(set(turns[:4])) == len(set(turns)) == 4
    assert set(pairwise(turns)) == set(permutations(set(turns), 2))


def test_only_so_many_components_move():
    before, after = islice(datasets.Patterns(drift="sudden", period=1, moved=1)._concepts(), 2)
    assert (before.centres != after.centres).any(axis=1).sum() == 1


@pytest.mark.parametrize(
    "bad",
    [
        {"norm": 3},
        {"drift": "slow"},
        {"components": 11},
        {"noise": 2},
        {"moved": 5},
        {"period": 0},
        {"layouts": 3},
    ],
)
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        datasets.Patterns(**bad)


def test_the_ray_caster_agrees_with_solving_for_each_crossing():
    def reference(walls, origin, angle):
        hits = []
        for start, end in walls.reshape(-1, 2, 2):
            system = np.column_stack([[math.cos(angle), math.sin(angle)], start - end])
            distance, along = np.linalg.solve(system, start - origin)
            hits += [distance] if distance > 0 and 0 <= along <= 1 else []
        return min(hits, default=math.inf)

    rng = np.random.default_rng(0)
    walls = Building(rng).walls
    for origin in rng.uniform(-13, 13, (10, 2)):
        angles = rng.uniform(0, 7, 20)
        expected = [reference(walls, origin, angle) for angle in angles]
        assert cast(walls, *origin, angles) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_robot_visits_every_room_and_passes_through_no_wall(seed):
    rng = np.random.default_rng(seed)
    building = Building(rng)
    building.rebuild(3)
    route = np.array([position for position, _ in islice(_tour(building, rng), 1500)])
    assert {building.room_at(position) for position in route} == {False, *ROOMS}
    for here, (dx, dy) in zip(route, np.diff(route, axis=0), strict=False):
        assert cast(building.walls, *here, np.array([math.atan2(dy, dx)]))[0] > math.hypot(dx, dy)


def test_a_change_touches_three_rooms_and_a_moved_sensor_every_scan():
    steady = list(datasets.Robot(1000))
    rebuilt = list(datasets.Robot(1000, change_at=[200]))
    moved = list(datasets.Robot(1000, move_sensor_at=200))
    assert steady[:200] == rebuilt[:200] == moved[:200]
    assert [y for _, y in steady] == [y for _, y in rebuilt] == [y for _, y in moved]
    assert all(old != new for old, new in zip(steady[200:], moved[200:], strict=True))
    pairs = list(zip(steady[200:], rebuilt[200:], strict=True))
    assert len({old[1] for old, new in pairs if old == new} - {False}) == 3


def test_the_track_runs_each_stream_and_holds_back_the_robots_labels():
    class Echo(LandmarkClassifier):
        last = False

        def learn_one(self, x, y):
            self.last = y

        def predict_one(self, x):
            return self.last

    track = datasets.DriftTrack(n_samples=400)
    *patterns, robot = track
    for stream in track:
        *_, last = track.run(LandmarkClassifier(), stream, n_checkpoints=2)
        assert last["Step"] == 400
        assert last["Accuracy"].get() > 0.55
    assert {stream.drift for stream in patterns} == {None, "sudden", "gradual", "recurring"}
    labels = [label for _, label in robot]
    *_, last = track.run(Echo(), robot, n_checkpoints=1)
    late = [False] * 26 + labels[:-26]
    assert last["Accuracy"].get() == np.mean([a == b for a, b in zip(labels, late, strict=True)])
