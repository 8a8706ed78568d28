"""The tracker's kernels, each beside a slow and obvious version of itself."""

import cmath
import math

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from stream_gp._site.localisation import signatures
from stream_gp._site.map.graph import COST, Graph, shortest_link
from stream_gp._site.odometry import grid, mapping, matching, poses, scans, search
from stream_gp._site.odometry.grid import SIDE
from tests.site.drives import pose, scan_of_room

CELL = 0.2


def numbers(rows):
    return rows[:, 0].astype(float) + 1j * rows[:, 1]


def rigid(at):
    return complex(*at[:2]), complex(*at[2:])


def placed(points, at):
    origin, turn = rigid(at)
    return origin + turn * numbers(points), turn * numbers(points[:, 2:])


def dot(a, b):
    return (a * np.conj(b)).real


def cells(positions):
    columns, rows = (np.floor(axis / CELL + SIDE / 2) for axis in (positions.real, positions.imag))
    return (rows * SIDE + columns).astype(int)


def somewhere(random):
    return pose(*random.uniform(-1, 1, 2), random.uniform(-3, 3))


def oriented(at):
    heading = math.atan2(at[3], at[2])
    return scans.orient(scans.outline(scan_of_room(at[0], at[1], heading)), CELL)


@pytest.fixture
def seen(random):
    """A map of the room from one pose, and a scan from another with its pose."""
    first, second = somewhere(random), somewhere(random)
    scan = oriented(first)
    return mapping.moved(scan, first), mapping.trace(scan, first, CELL), oriented(second), second


def test_poses(random):
    for heading in random.uniform(-50, 50, 100):
        turn = cmath.exp(1j * heading)
        assert complex(*pose(0, 0, heading)[2:]) == pytest.approx(turn, abs=1e-10)
        turns = poses.bearing(3 * turn.real, 3 * turn.imag)
        assert 0 <= turns < 1
        assert cmath.exp(1j * math.tau * turns) == pytest.approx(turn, abs=2e-4)
    a, b = somewhere(random), somewhere(random)
    (p, u), (q, v) = rigid(a), rigid(b)
    assert rigid(poses.compose(a, b)) == pytest.approx((p + u * q, u * v))
    assert rigid(poses.inverse(a)) == pytest.approx((-p / u, 1 / u))
    assert rigid(poses.between(a, b)) == pytest.approx(((q - p) / u, v / u))
    assert poses.gap(a, b) == pytest.approx((abs(q - p), abs(cmath.phase(v / u))), abs=2e-4)
    assert complex(*poses.transform(a, 2.0, 3.0)) == pytest.approx(p + u * (2 + 3j))
    assert complex(*poses.rotate(a, 2.0, 3.0)) == pytest.approx(u * (2 + 3j))


def test_an_outline_is_the_nearest_point_at_each_bearing(random):
    points = np.vstack([random.normal(0, 5, (3000, 2)), [[0, 0], [1e30, 1], [np.nan, 1]]])
    nearest = {}
    for x, y in sorted(points[:-3].tolist(), key=lambda point: -math.hypot(*point)):
        if math.hypot(x, y) > 0.05:
            nearest[(int(poses.bearing(x, y) * 1024) + 512) % 1024] = x, y, math.hypot(x, y)
    ring = scans.outline(points)
    assert ring == pytest.approx(np.array([nearest[slot] for slot in sorted(nearest)]))
    assert scans.typical_range(ring) == pytest.approx(np.sqrt(np.mean(ring[:, 2] ** 2)))


def test_a_normal_is_the_least_axis_of_the_neighbours_and_faces_the_sensor(random):
    ring = scans.outline(scan_of_room(*random.uniform(-1, 1, 3), beams=700))
    ring[:, :2] += random.normal(0, 0.005, (len(ring), 2))
    points, kept = numbers(ring), [0]
    for i, point in enumerate(points):
        kept += [i] if abs(point - points[kept[-1]]) >= 0.75 * CELL else []
    found = scans.orient(ring, CELL)
    assert numbers(found) == pytest.approx(points[kept], abs=1e-6)
    for i, normal in zip(kept, numbers(found[:, 2:]), strict=True):
        far = np.flatnonzero(abs(points - points[i]) >= 1.3 * CELL)
        run = ring[far[far < i].max(initial=-1) + 1 : far[far > i].min(initial=len(ring)), :2]
        assert dot(normal, points[i]) <= 0
        if math.dist(run[0], run[-1]) > CELL / 2:
            axis = complex(*np.linalg.eigh(np.cov(run.T))[1][:, 0])
            assert abs(dot(normal, axis)) == pytest.approx(1, abs=1e-5)


def test_far_apart_points_are_a_wall_only_if_they_line_up():
    wall = scans.orient(scans.outline(np.array([[x, 1.0] for x in (8, 9, 10.5, 12)])), CELL)
    assert numbers(wall[:, 2:]) == pytest.approx([-1j] * 4)
    posts = scans.orient(scans.outline(np.array([[8.0, 0], [3, 4], [0, 9]])), CELL)
    assert numbers(posts[:, 2:]) == pytest.approx([-1, -0.6 - 0.8j, -1j])


def slow_nearest(target, position, normal):
    """The row of the nearest like-facing point in reach, its distance, and that of any point."""
    distances, reach = abs(numbers(target) - position), grid.REACH * CELL
    alike = np.where(dot(numbers(target[:, 2:]), normal) > 0.7, distances, np.inf)
    row = alike.argmin() if alike.min() < reach else -1
    return row, min(alike.min(), reach), min(distances.min(), reach)


def slow_in_the_open(free, position, normal):
    return free[cells(np.array([position, position - 1.4 * CELL * normal]))].all()


def test_nearest(seen):
    target, _, scan, at = seen
    for position, normal in zip(*placed(scan, (at[0] + 0.3, *at[1:])), strict=True):
        query = position.real, position.imag, normal.real, normal.imag
        row, alike, anyhow = grid.nearest(target, *grid.index(target, CELL), CELL, query)
        slow = slow_nearest(target, position, normal)
        assert (row, alike**0.5, anyhow**0.5) == pytest.approx(slow)
        assert grid.cell_of(*query[:2], CELL) == cells(position)
    assert grid.cell_of(15.0, 0.0, CELL) == grid.cell_of(np.nan, 0.0, CELL) == -1


def test_verdicts_and_their_tally(seen):
    target, free, scan, at = seen
    expected, offsets = [], (0.0, 0.2, 0.9, -0.9)
    wrong = [(at[0] + offset, *at[1:]) for offset in offsets]
    points = np.vstack([mapping.moved(scan, each) for each in wrong])
    for position, normal in zip(*placed(points, poses.IDENTITY), strict=True):
        row, alike, anyhow = slow_nearest(target, position, normal)
        across = dot(complex(*target[row, :2]) - position, complex(*target[row, 2:]))
        if anyhow >= 1.5 * CELL:
            is_open = slow_in_the_open(free, position, normal)
            expected.append(matching.CONFLICTS if is_open else matching.UNSEEN)
        else:
            agrees = alike < 1.5 * CELL and abs(across) < 0.6 * CELL
            expected.append(matching.AGREES if agrees else matching.NEAR)
    said = matching.verdicts(points, poses.IDENTITY, target, free, CELL)
    assert said.tolist() == expected
    assert len(set(expected)) == 4
    is_open = [
        slow_in_the_open(free, *p) for p in zip(*placed(points, poses.IDENTITY), strict=True)
    ]
    assert matching.open_to_view(points, free, CELL).tolist() == is_open

    normals, firm = points[said == matching.AGREES, 2:].astype(float), 3 * len(scan)
    counts = len(normals), expected[:firm].count(matching.CONFLICTS), expected.count(matching.NEAR)
    least = np.linalg.eigvalsh(normals.T @ normals)[0]
    assert matching.tally(points, said, firm) == pytest.approx((*counts, least))


def test_align_ends_where_plain_least_squares_does(seen):
    target, _, scan, at = seen
    guess = poses.compose(at, pose(0.2, -0.15, 0.05))
    origin, turn = rigid(guess)
    for _ in range(30):
        rows, residuals = [], []
        moved = placed(scan, (origin.real, origin.imag, turn.real, turn.imag))
        for position, normal in zip(*moved, strict=True):
            if (j := slow_nearest(target, position, normal)[0]) >= 0:
                residual = dot(complex(*target[j, :2]) - position, normal)
                weight = 1 / math.hypot(1, residual / 0.07)
                lever = dot(1j * (position - origin), normal)
                rows.append(weight * np.array([normal.real, normal.imag, lever]))
                residuals.append(weight * residual)
        dx, dy, angle = np.linalg.lstsq(rows, residuals)[0]
        origin, turn = origin + complex(dx, dy), turn * cmath.exp(1j * angle)
    found = matching.align(scan, target, CELL, guess, 0.01, 1)
    assert rigid(found) == pytest.approx((origin, turn), abs=0.02)
    assert rigid(found) == pytest.approx(rigid(at), abs=0.03)


def slow_trace(scan, at):
    passed, (ends, normals) = np.zeros(SIDE * SIDE, np.uint8), placed(scan, at)
    for beam, normal in zip(ends - rigid(at)[0], normals, strict=True):
        steps = max(abs(beam.real), abs(beam.imag)) / CELL
        share = max(1 - 1.2 * CELL / abs(dot(beam, normal)), 0)
        passed[cells(rigid(at)[0] + beam * np.arange(int(share * steps) + 1) / steps)] = 1
    passed[cells(ends)] = 0
    return passed


def test_insert(seen, random):
    points, free, scan, at = seen
    ghosts = np.float32([[at[0] + at[2] * k, at[1] + at[3] * k, 1, 0] for k in (0.5, 0.8, 1.1)])
    points = np.vstack([points, ghosts])
    counts = np.column_stack([random.integers(1, 7, len(points)), [3] * len(points)]).astype("u1")
    passed = slow_trace(scan, at)
    assert mapping.trace(scan, at, CELL).tolist() == passed.tolist()
    through = passed[cells(numbers(points))] > 0
    assert through.sum() >= 3
    settled = (through & (counts[:, 0] >= 2)).sum()
    assert mapping.seen_through(points, counts, CELL, scan, at) == settled

    expected, seen_as = [], {}
    for position, normal in zip(*placed(scan, at), strict=True):
        row, distance, _ = slow_nearest(points, position, normal)
        if distance < 0.9 * CELL:
            seen_as[row] = position, normal
        else:
            expected.append((position, normal, 1, mapping.LIFETIME))
    for j, (old, facing) in enumerate(zip(*placed(points, poses.IDENTITY), strict=True)):
        hits = int(counts[j, 0])
        if j in seen_as:
            mean = hits * facing + seen_as[j][1]
            shifted = old + facing * dot(seen_as[j][0] - old, facing) / (hits + 1)
            expected.append((shifted, mean / abs(mean), min(hits + 1, 6), mapping.LIFETIME))
        elif hits > 2 * through[j]:
            expected.append((old, facing, hits - 2 * through[j], 3))
    now_free = free.copy()
    merged, tallies = mapping.insert(points, counts, now_free, CELL, scan, at)
    found = np.column_stack([numbers(merged), numbers(merged[:, 2:]), tallies])
    assert found == pytest.approx(np.array(expected), abs=1e-5)
    assert now_free.tolist() == np.maximum(free, passed * mapping.LIFETIME).tolist()


def test_a_map_is_moved_to_another_frame(seen):
    points, free, _, at = seen
    moved = mapping.moved(points, at)
    assert np.array(placed(moved, poses.IDENTITY)) == pytest.approx(
        np.array(placed(points, at)), abs=1e-5
    )
    steps = (np.arange(SIDE) + 0.5 - SIDE / 2) * 0.1
    centres = rigid(at)[0] + rigid(at)[1] * (steps + 1j * steps[:, None]).ravel()
    assert mapping.resampled(free, CELL, at, 0.1).tolist() == free[cells(centres)].tolist()


def sectors(normals, count):
    return np.array([poses.bearing(n.real, n.imag) * count for n in normals])


def test_directions_turns_and_the_sample(seen):
    target, _, scan, at = seen
    bins, facing = np.arange(search.DIRECTIONS), sectors(numbers(scan[:, 2:]), search.DIRECTIONS)
    apart = abs((facing[:, None] - bins + 36) % 72 - 36)
    histogram = search.directions(scan)
    assert histogram**2 == pytest.approx(np.maximum(1 - apart, 0).sum(axis=0), abs=1e-4)

    theirs = search.directions(target)
    fits = np.array([histogram @ np.roll(theirs, -shift) for shift in bins])
    peaks = bins[(fits > np.roll(fits, 1)) & (fits >= np.roll(fits, -1))]
    angles = search.turns(histogram, theirs, 4)
    assert angles * 72 / math.tau == pytest.approx(peaks[np.argsort(-fits[peaks])][:4], abs=0.51)
    assert min(poses.gap(pose(*at[:2], angle), at)[1] for angle in angles) < 0.04

    weights = 1 / (1 + histogram[np.round(facing).astype(int) % 72].astype(float))
    chosen = []
    for row, due in enumerate(0.5 + np.cumsum(weights) * search.SAMPLE / weights.sum()):
        chosen += [row] if due >= len(chosen) + 1 else []
    assert search.sample(scan, histogram).tolist() == scan[chosen].tolist()


def test_correlation_scores_each_shift_as_a_loop_would(seen):
    target, free, scan, at = seen
    voters, coarse = search.sample(scan, search.directions(scan)), 2 * CELL
    blocks = free.reshape(SIDE // 2, 2, SIDE // 2, 2).min(axis=(1, 3))
    table = np.repeat(np.pad(-2 * blocks.astype(int), search.WINDOW)[None], 8, axis=0)
    middle = table.shape[1] / 2
    for point, sector in zip(numbers(target), sectors(numbers(target[:, 2:]), 8), strict=True):
        column, row = (
            int(point.real / coarse + middle - 0.5),
            int(point.imag / coarse + middle - 0.5),
        )
        for layer in (math.floor(sector - 0.5), math.floor(sector + 0.5)):
            table[layer % 8, row : row + 2, column : column + 2] = 2
    fast = search.score_table(target, free, CELL)
    assert fast.tolist() == table.ravel().tolist()

    def score(x, y):
        ends, normals = placed(voters, (x, y, *at[2:]))
        rows, columns = ((axis / coarse + middle).astype(int) for axis in (ends.imag, ends.real))
        return table[sectors(normals, 8).astype(int), rows, columns].sum()

    heading, shifts = math.atan2(at[3], at[2]), np.arange(-6, 7) * coarse
    [(best, found)] = search.locate(voters, np.array([heading]), fast, CELL, (1.01, -0.51), 2.1)
    assert (
        best == score(*found[:2]) == max(score(1.01 + x, y - 0.51) for x in shifts for y in shifts)
    )
    assert poses.gap(found, at)[0] < 1.5 * coarse


def test_signatures(seen, random):
    target = seen[0].copy()
    facing = np.exp(1j * random.uniform(0, 7, len(target)))  # square walls lie on the bins' edges
    target[:, 2], target[:, 3] = facing.real, facing.imag
    histogram, counts = search.directions(target), np.zeros((16, 4, 4))

    def quadrant(turned):
        return 2 * (turned.real + turned.imag > 0) + (turned.real - turned.imag > 0)

    pairs = list(zip(*placed(search.sample(target, histogram), poses.IDENTITY), strict=True))
    for a, facing in pairs:
        for b, other in pairs:
            if a != b and (ring := int(4 * abs(b - a) ** 0.5)) < 16:
                counts[ring, quadrant(other / facing), quadrant((b - a) / facing)] += 1
    found = signatures.signature(target, histogram)
    assert found == pytest.approx(np.sqrt(counts / counts.sum()).ravel(), abs=1e-6)
    others = random.random((5, signatures.SIGNATURE), np.float32)
    assert signatures.likeness(others, found) == pytest.approx(others @ found, rel=1e-5)


def test_a_walk_takes_the_cheapest_paths(random):
    truth, graph, costs = [somewhere(random) for _ in range(40)], Graph(), np.zeros((40, 40))
    graph.reserve(39)
    for _ in range(70):
        a, b = random.choice(40, 2, replace=False).tolist()
        costs[a, b] = costs[b, a] = random.uniform(1, 5)
        graph.link(a, b, poses.between(truth[a], truth[b]), costs[a, b])
    start = int(costs.sum(axis=0).argmax())
    walk, cheapest = graph.walk(start), dijkstra(costs, indices=start)
    assert walk.slots.tolist() == cheapest.argsort()[: np.isfinite(cheapest).sum()].tolist()
    assert walk.paths[:, COST] == pytest.approx(cheapest[walk.slots])
    for row, slot in enumerate(walk.slots):
        assert walk.pose(row) == pytest.approx(poses.between(truth[start], truth[slot]))
    numbers, reach = random.permutation(40), random.uniform(0, 1.5, 40)
    lengths = {(a, b): poses.gap(truth[a], truth[b])[0] for a, b in np.argwhere(costs).tolist()}
    short = [(d, a, b) for (a, b), d in lengths.items() if numbers[b] < numbers[a] and d < reach[a]]
    assert shortest_link(graph.ends, graph.links, numbers, reach) == min(short)[1:]
    assert graph.walk(start, 5).slots.tolist() == walk.slots[:5].tolist()
