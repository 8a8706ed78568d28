"""The learner of regions: its kernels beside slow ones, and what it learns on true positions."""

import numpy as np
import pytest

from stream_gp._site.landmarks import majority, marks
from stream_gp._site.landmarks.landmarks import Landmarks
from stream_gp._site.landmarks.marks import BACKGROUND, Marks
from stream_gp._site.landmarks.regions import Family, scaled, unit_table
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import Walk
from stream_gp._site.map.submap import Source, Submap

UNIT = unit_table(0.1, Family(60, 1.0, 0.4), Family(60, 1.0, 0.4, aspect=0.6))
TABLE = scaled(UNIT, 61, 2.0, 1.5)


def scattered(random, count=200):
    stamps = random.permutation(count) + 1
    return np.column_stack(
        [random.uniform(-6, 6, (count, 2)), random.integers(0, 4, count), stamps]
    )


def slow_holds(x, y):
    centre_x, centre_y, ux, uy, vx, vy, is_round, _, _ = TABLE.astype(float)
    u, v = (x - centre_x) * ux + (y - centre_y) * uy, (x - centre_x) * vx + (y - centre_y) * vy
    return np.where(is_round, np.hypot(u, v), np.maximum(abs(u), abs(v))) < 1


def test_every_region_but_the_empty_one_holds_the_origin():
    assert slow_holds(0, 0).tolist() == [False] + [True] * 120


def test_each_family_is_scaled_to_its_size():
    sizes = np.repeat([2.0, 1.5], [61, 60])
    assert pytest.approx(UNIT * sizes ** np.c_[[1, 1, -1, -1, -1, -1, 0, 1, 0]], rel=1e-6) == TABLE


def test_integer_demotions_are_weighted_majority_with_a_floor(random):
    examples = random.uniform(-3, 3, (80, 3)).astype(np.float32)
    examples[:, 2] = np.hypot(examples[:, 0] - 1, examples[:, 1]) < 2
    weights = np.ones(TABLE.shape[1])
    for x, y, positive in examples.tolist():
        floor = weights.max() * 0.5**6
        weights = np.maximum(weights * np.where(slow_holds(x, y) == positive, 1, 0.5), floor)
    sizes = TABLE[majority.SIZE].astype(float)
    weights *= TABLE[majority.PRIOR] / sizes**2
    weights /= weights.sum()
    fast = majority.weigh(TABLE, majority.train(TABLE, examples, 6), 0.5, 2)
    assert fast == pytest.approx(weights, rel=1e-5)

    real = weights[1:] / weights[1:].sum()
    vote = weights @ slow_holds(1.5, 1), *(TABLE[:2, 1:] @ real)
    assert majority.vote(TABLE, fast, 1.5, 1.0) == pytest.approx(vote, rel=1e-4)
    moments = real @ sizes[1:], real @ (sizes[1:] - real @ sizes[1:]) ** 2
    assert majority.moments(TABLE, fast) == pytest.approx(moments, rel=1e-4)

    chance = 0.4
    for x, y, positive in examples.tolist():
        chance += 0.3 * max(1 - ((x - 1) ** 2 + y**2) / 4, 0) * (positive - chance)
    assert majority.refine(0.4, examples, 1.0, 0.0, 2.0, 0.3) == pytest.approx(chance)


def test_thinning_keeps_the_newest_of_each_kind_in_each_square(random):
    held, newest = scattered(random, 2000), {}
    for x, y, name, stamp in sorted(held.tolist(), key=lambda mark: mark[3]):
        u, v = (x - 1) * 3.5, (y - 2) * 3.5
        if u * u + v * v < 18**2 - 1:
            newest[u // 1, v // 1, name == 1] = stamp, x - 1, y - 2, name == 1
    expected = np.array(sorted(newest.values()))[:, 1:]
    assert majority.thin(held, 1.0, 1.0, 2.0, 2.0) == pytest.approx(expected, abs=1e-6)
    own = expected[expected[:, 2] > 0, :2]
    assert majority.positives(np.float32(expected)) == pytest.approx(
        (len(own), np.hypot(*own.T).max())
    )


def test_marks_are_gathered_and_ranked(random):
    held, pool = scattered(random, 192).reshape(3, 64, 4), Marks()
    for count in range(1, 65):  # so that the pool is moved as it grows
        for slot in range(3):
            pool.set(slot, held[slot, :count])
    paths, expected = np.array([[0, 0, 1, 0, 0], [4, 1, 0.6, 0.8, 0]]), []
    for slot, (x, y, cos, sin, _) in zip((2, 0), paths, strict=True):
        for u, v, name, stamp in held[slot]:
            at = complex(x - 1, y - 1) + complex(cos, sin) * complex(u, v)
            expected += [(at.real, at.imag, name, stamp)] if abs(at) < 5 else []
    nearby = pool.gather(Walk(np.array([2, 0]), paths), (-1.0, -1.0, 1.0, 0.0), 5.0)
    assert nearby == pytest.approx(np.array(expected))

    squares, nearest = np.square(nearby[:, :2]).sum(axis=1), {}
    for k in squares.argsort():
        near = np.hypot(*(nearby[:, :2] - nearby[k, :2]).T) < 1.2
        jury = nearby[near & (nearby[:, 3] >= nearby[k, 3]), 2] == nearby[k, 2]
        if jury.mean() >= 0.5:
            nearest.setdefault(nearby[k, 2], (*nearby[k, :3], squares[k]))
    del nearest[BACKGROUND]
    assert marks.nearest_of_each(nearby, 2, 1.2) == pytest.approx(np.array([*nearest.values()][:2]))
    assert marks.count_within(nearby, 3.0) == (squares < 9).sum()
    assert marks.strangeness(nearby, 2.0) == pytest.approx(squares.min() / (4 + squares.min()))


def test_a_mark_renews_a_like_one_and_then_clears_its_spot(random):
    held, slow = np.zeros((0, 4)), {}
    for stamp in range(1, 300):
        x, name = float(random.integers(6)), float(random.integers(3))
        held = marks.with_mark(held, x, 0.0, name, float(stamp), 0.5)
        if (x, name) in slow:
            slow = {mark: when for mark, when in slow.items() if mark[0] != x}
        slow[x, name] = stamp
        assert {(x, name): when for x, _, name, when in held.tolist()} == slow


@pytest.mark.parametrize(("start", "renamed"), [(-1.0, True), (2.2, False)])
def test_a_new_name_amid_an_old_one_takes_its_marks_and_a_neighbour_does_not(start, renamed):
    old = [(x, 0, 1, 1 + k) for k, x in enumerate(np.linspace(-2, 2, 20))]
    new = [(start + 0.2 * k, 0.1, 2, 100 + k) for k in range(5)]
    held = np.array(old + new, float)
    assert marks.follow_renaming(held, 1.0, 2.0, 2.0, 3) == renamed
    assert held[:, marks.NAME].tolist() == [2 if renamed else 1] * 20 + [2] * 5
    assert not marks.follow_renaming(np.array(old + new, float), 2.0, 1.0, 2.0, 3)


def test_labels_that_stray_over_a_border_rename_nothing():
    old = [(x, 0, 1, 21 + k) for k, x in enumerate(np.linspace(-2, 2, 20))]
    neighbour = [(x, 0, 2, 1 + k) for k, x in enumerate(np.linspace(2.1, 6, 20))]
    strays = [(1.9 - 0.2 * k, 0.1, 2, 100 + k) for k in range(5)]
    assert not marks.follow_renaming(np.array(old + neighbour + strays, float), 1.0, 2.0, 2.0, 3)


class Floor:
    """A learner on true positions, with a submap every five metres."""

    def __init__(self):
        self.atlas, self.landmarks = Atlas(), Landmarks(8)
        bare = Submap(np.zeros((0, 5), np.float32), np.zeros(2592, np.uint8), 0.2, Source("", 0))
        centre = self.atlas.found(bare)
        for x, y in [(5, 0), (5, 5), (0, 5), (-5, 5), (-5, 0), (-5, -5), (0, -5), (5, -5)]:
            self.atlas.extend(centre, bare, (float(x), float(y), 1.0, 0.0))

    def at(self, position):
        return self.atlas.place_of((position.real, position.imag, 1.0, 0.0))

    def learn(self, positions, names):
        for position, name in zip(positions, names, strict=True):
            self.landmarks.learn(self.atlas, self.at(position), int(name), replace=False)

    def predict(self, positions):
        best = (self.landmarks.claims(self.atlas, [self.at(p)])[0][:1] for p in positions)
        return np.array([c[0].name if c and c[0].chance >= 0.5 else BACKGROUND for c in best])


def spots(random, count, reach):
    return random.uniform(-reach, reach, (count, 2)) @ [1, 1j]


def f1(truth, said):
    return 2 * ((truth == said) & (truth > 0)).sum() / ((truth > 0).sum() + (said > 0).sum())


SHAPES = {
    "small disc": (lambda p: abs(p) < 0.7, 2),
    "large disc": (lambda p: abs(p) < 7, 10),
    "corridor": (lambda p: (abs(p.real) < 7) & (abs(p.imag) < 1), 8),
    "L": (lambda p: (abs(p.real) < 4) & (abs(p.imag) < 4) & ((p.real < -1) | (p.imag < -1)), 6),
    "two places": (lambda p: (abs(p - 4) < 2) | (abs(p + 4) < 2), 7),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_landmark_may_have_any_size_and_shape(shape):
    (inside, reach), random, floor = SHAPES[shape], np.random.default_rng(0), Floor()
    taught, asked = spots(random, 600, reach), spots(random, 400, reach)
    floor.learn(taught, inside(taught))
    assert f1(inside(asked).astype(int), floor.predict(asked)) > 0.8


def gain_over_the_nearest_label(taught, labels, asked, truth):
    floor = Floor()
    floor.learn(taught, labels)
    nearest = labels[abs(asked[:, None] - taught).argmin(axis=1)]
    return f1(truth * 1, floor.predict(asked)) - f1(truth * 1, nearest * 1)


def test_wrong_labels_mislead_it_less_than_they_do_the_nearest_label():
    gains = []
    for random in map(np.random.default_rng, range(4)):
        taught, asked = spots(random, 600, 4), spots(random, 300, 4)
        labels = (abs(taught) < 2) ^ (random.random(600) < 0.1)
        gains.append(gain_over_the_nearest_label(taught, labels, asked, abs(asked) < 2))
    assert np.mean(gains) > 0.05


def test_positives_alone_give_a_region_that_stays_its_size(random):
    floor, taught, asked = Floor(), spots(random, 2000, 1.5), spots(random, 400, 6)
    taught = taught[abs(taught) < 1.5]
    floor.learn(taught, [1] * len(taught))
    said = floor.predict(asked)
    assert said[abs(asked) < 1.5].all()
    assert not said[abs(asked) > 3.2].any()


def test_a_landmark_that_moves_is_followed_on_a_fifth_of_the_labels(random):
    first, second, asked = (spots(random, count, 5) for count in (1000, 200, 400))
    taught, labels = np.r_[first, second], np.r_[abs(first + 1.5) < 2, abs(second - 1.5) < 2]
    assert gain_over_the_nearest_label(taught, labels, asked, abs(asked - 1.5) < 2) > 0.25


def test_parking_at_a_new_place_teaches_a_landmark_that_a_passing_robot_sees(random):
    floor, taught = Floor(), spots(random, 800, 3)
    floor.learn(taught, [BACKGROUND] * len(taught))
    floor.learn(spots(random, 150, 0.01), [1] * 150)
    assert floor.predict(np.array([0.08j, 0.3, -0.3j, 2.5])).tolist() == [1, 1, 1, BACKGROUND]
