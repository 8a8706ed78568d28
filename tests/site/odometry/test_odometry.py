"""The kernels of scans and local maps, each beside a slow and obvious version of itself."""

import cmath
import math

import numpy as np
import pytest

from stream_gp._site.odometry import correlation, grid, mapping, matching, poses, scans
from stream_gp._site.odometry.grid import SIDE
from stream_gp._site.odometry.matching import Surfaces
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
    """A scan of the room, and of a post that stands in it."""
    scan = scans.orient(scans.outline(scan_of_room(at[0], at[1], poses.heading_of(at))), CELL)
    return np.vstack([scan, matching.moved(np.float32([[-3, 1, 0, 0, 1]]), poses.inverse(at))])


@pytest.fixture
def seen(random):
    """A map from one pose, with its free cells; and a scan from another, with its pose."""
    first, second = somewhere(random), somewhere(random)
    scan = oriented(first)
    points = grid.index(matching.moved(scan, first), CELL)[0]
    return points, mapping.trace(scan, first, CELL), oriented(second), second


def test_poses(random):
    for heading in random.uniform(-50, 50, 100):
        turn = cmath.exp(1j * heading)
        assert complex(*pose(0, 0, heading)[2:]) == pytest.approx(turn, abs=1e-10)
        assert poses.heading_of(pose(0, 0, heading)) == pytest.approx(cmath.phase(turn), abs=1e-9)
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


def test_far_apart_points_are_a_wall_if_they_line_up_and_posts_if_they_stand_clear():
    wall = scans.orient(scans.outline(np.array([[x, 1.0] for x in (8, 9, 10.5, 12)])), CELL)
    assert numbers(wall[:3, 2:]) == pytest.approx([-1j] * 3)
    trees = np.array([[8.0, 0], [8, 0.2], [3, 4], [0, 9]])
    posts = scans.orient(scans.outline(trees), CELL)
    assert posts[:, :4] == pytest.approx(np.array([[8, 0.1, 0, 0], [3, 4, 0, 0], [0, 9, 0, 0]]))


def slow_nearest(target, position, normal):
    """The row of the nearest like-facing point in reach, its distance, and that of any point."""
    distances, reach = abs(numbers(target) - position), 3 * CELL
    normals = numbers(target[:, 2:])
    alike = np.where((dot(normals, normal) > 0.7) | (normals * normal == 0), distances, np.inf)
    row = alike.argmin() if alike.min() < reach else -1
    return row, min(alike.min(), reach), min(distances.min(), reach)


def slow_in_the_open(free, position, normal):
    return free[cells(np.array([position, position - 1.5 * CELL * normal]))].all()


def test_nearest(seen):
    target, _, scan, at = seen
    ordered, starts = grid.index(target[::-1].copy(), CELL)
    assert sorted(ordered.tolist()) == sorted(target.tolist())
    for position, normal in zip(*placed(scan, (at[0] + 0.3, *at[1:])), strict=True):
        query = position.real, position.imag, normal.real, normal.imag
        row, alike, anyhow = grid.nearest(ordered, starts, CELL, query, 3 * CELL)
        slow = slow_nearest(ordered, position, normal)
        assert (row, alike**0.5, anyhow**0.5) == pytest.approx(slow, abs=1e-5)
        assert grid.cell_of(*query[:2], CELL) == cells(position)
    assert grid.cell_of(15.0, 0.0, CELL) == grid.cell_of(np.nan, 0.0, CELL) == -1


def test_verdicts_and_their_tally(seen, random):
    target, free, scan, at = seen
    expected, offsets = [], (0.0, 0.09, 0.2, 0.9, -0.9, 40)
    points = np.vstack([matching.moved(scan, (at[0] + offset, *at[1:])) for offset in offsets])
    points[:, scans.HITS] = random.integers(1, 3, len(points))
    for position, normal in zip(*placed(points, poses.IDENTITY), strict=True):
        row, alike, anyhow = slow_nearest(target, position, normal)
        facing = complex(*target[row, 2:4]) or normal
        across = (
            abs(dot(complex(*target[row, :2]) - position, facing)) if facing else alike / 2**0.5
        )
        if position.real > CELL * SIDE / 2:
            expected.append(matching.BEYOND)
        elif anyhow >= 1.5 * CELL:
            is_open = slow_in_the_open(free, position, normal)
            expected.append(matching.CONFLICTS if is_open else matching.UNSEEN)
        elif alike >= 1.5 * CELL or across >= 0.6 * CELL:
            expected.append(matching.NEAR)
        else:
            expected.append(matching.AGREES if across < 0.3 * CELL else matching.ROUGH)
    surfaces, said = Surfaces(target, np.packbits(free), CELL), np.array(expected)
    assert surfaces.verdicts(points, poses.IDENTITY).tolist() == expected
    assert len(set(expected)) == 6
    conflicts = said == matching.CONFLICTS
    assert surfaces.conflicts(points, poses.IDENTITY, CELL).tolist() == conflicts.tolist()

    normals = points[np.isin(said, [matching.AGREES, matching.ROUGH]), 2:4].astype(float)
    posts, tally = (~normals.any(axis=1)).sum(), surfaces.tally(points, poses.IDENTITY)
    assert tally[:7] == (
        expected.count(matching.UNSEEN),
        len(normals),
        conflicts.sum(),
        expected.count(matching.NEAR),
        (conflicts & (points[:, scans.HITS] > 1)).sum(),
        posts,
        expected.count(matching.ROUGH),
    )
    assert tally.support == pytest.approx(np.linalg.eigvalsh(normals.T @ normals)[0] + posts)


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
    found = Surfaces(target, np.zeros(0, np.uint8), CELL).align(scan, guess, 0.01, 1000)
    assert rigid(found) == pytest.approx((origin, turn), abs=0.02)
    assert rigid(found) == pytest.approx(rigid(at), abs=0.03)


def test_posts_alone_fix_a_pose(random):
    posts, at = np.zeros((12, 5), np.float32), pose(0.2, -0.15, 0.02)
    posts[:, :2] = random.uniform(-10, 10, (12, 2))
    trees = Surfaces(matching.moved(posts, at), np.zeros(0, np.uint8), CELL)
    assert trees.align(posts, poses.IDENTITY, 0.01, 100) == pytest.approx(at, abs=0.01)


def slow_trace(scan, at):
    passed, (ends, normals) = np.zeros(SIDE * SIDE, np.uint8), placed(scan, at)
    for beam, normal in zip(ends - rigid(at)[0], normals, strict=True):
        steps = max(abs(beam.real), abs(beam.imag)) / CELL
        share = max(1 - 1.2 * CELL / abs(dot(beam, normal) if normal else beam), 0)
        passed[cells(rigid(at)[0] + beam * np.arange(int(share * steps) + 1) / steps)] = 1
    passed[cells(ends)] = 0
    return passed


def test_insert(seen, random):
    points, free, scan, at = seen
    ghosts = [[at[0] + at[2] * k, at[1] + at[3] * k, 1, 0, 1] for k in (0.5, 0.8, 1.1)]
    points = np.float32(np.insert(np.vstack([points, ghosts]), 5, 3, axis=1))
    points[:, scans.HITS] = random.integers(1, 7, len(points))
    points, starts = grid.index(points, CELL)
    passed = slow_trace(scan, at)
    assert mapping.trace(scan, at, CELL).tolist() == passed.tolist()
    through = passed[cells(numbers(points))] > 0
    assert through.sum() >= 3
    assert mapping.seen_through(points, CELL, scan, at) == (through & (points[:, 4] >= 2)).sum()

    expected, seen_as = [], {}
    for position, normal in zip(*placed(scan, at), strict=True):
        row, distance, _ = slow_nearest(points, position, normal)
        if distance < 0.9 * CELL:
            seen_as[row] = position, normal
        else:
            expected.append((position, normal, 1, mapping.LIFETIME))
    for j, (old, facing) in enumerate(zip(*placed(points, poses.IDENTITY), strict=True)):
        hits = int(points[j, scans.HITS])
        if j in seen_as:
            step, mean = (seen_as[j][0] - old) / (hits + 1), hits * facing + seen_as[j][1]
            if facing:
                step, mean = facing * dot(step, facing), mean / abs(mean)
            mean = mean if facing or hits == 1 else 0
            expected.append((old + step, mean, min(hits + 1, 6), mapping.LIFETIME))
        elif hits > 2 * through[j]:
            expected.append((old, facing, hits - 2 * through[j], 3))
    ages = free.copy()
    merged = mapping.insert(points, starts, ages, CELL, scan, at)
    found = np.column_stack([numbers(merged), numbers(merged[:, 2:]), merged[:, 4:]])
    assert found == pytest.approx(np.array(expected), abs=1e-5)
    assert ages.tolist() == np.maximum(free, passed * mapping.LIFETIME).tolist()

    everywhere = np.ones(SIDE * SIDE, np.uint8)
    lasting = merged[(merged[:, 4] > 1) & (merged[:, 5] >= 4), :5]
    assert mapping.settled(merged, np.packbits(everywhere), CELL, 4).tolist() == lasting.tolist()
    assert len(mapping.settled(merged, np.packbits(0 * everywhere), CELL, 0)) == len(merged)


def test_a_map_is_moved_to_another_frame(seen):
    points, free, _, at = seen
    moved = matching.moved(points, at)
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
    bins, facing = np.arange(72), sectors(numbers(scan[:, 2:]), 72)
    apart = abs((facing[:-1, None] - bins + 36) % 72 - 36)  # the last is a post
    histogram = correlation.directions(scan)
    assert histogram**2 == pytest.approx(np.maximum(1 - apart, 0).sum(axis=0), abs=1e-4)

    theirs = correlation.directions(target)
    fits = np.array([histogram @ np.roll(theirs, -shift) for shift in bins])
    peaks = bins[(fits > np.roll(fits, 1)) & (fits >= np.roll(fits, -1))]
    angles = correlation.turns(histogram, theirs, 4)
    assert angles * 72 / math.tau == pytest.approx(peaks[np.argsort(-fits[peaks])][:4], abs=0.51)
    assert min(poses.gap(pose(*at[:2], angle), at)[1] for angle in angles) < 0.04

    weights = 1 / (1 + histogram[np.round(facing).astype(int) % 72].astype(float))
    weights[-1], chosen = 0.5, []
    for row, due in enumerate(0.5 + np.cumsum(weights) * 48 / weights.sum()):
        chosen += [row] if due >= len(chosen) + 1 else []
    assert correlation.sample(scan, histogram, 48).tolist() == scan[chosen].tolist()


def test_correlation_scores_each_shift_as_a_loop_would(seen):
    target, free, scan, at = seen
    voters, coarse = correlation.sample(scan, correlation.directions(scan), 48), 2 * CELL
    is_free = np.pad(free.reshape(SIDE // 2, 2, SIDE // 2, 2).min(axis=(1, 3)), 8)
    faces, middle = np.zeros((*is_free.shape, 7), bool), len(is_free) / 2
    for point, normal in zip(*placed(target, poses.IDENTITY), strict=True):
        column, row = (int(axis / coarse + middle - 0.5) for axis in (point.real, point.imag))
        first = math.floor(sectors([normal], 7)[0] - 0.5)
        for sector in (first, first + 1) if normal else range(7):
            faces[row : row + 2, column : column + 2, sector % 7] = True

    def score(x, y):
        total = 0
        for end, normal in zip(*placed(voters, (x, y, *at[2:])), strict=True):
            cell = int(end.imag / coarse + middle), int(end.real / coarse + middle)
            if faces[cell].any():
                total += faces[cell][int(sectors([normal], 7)[0])] if normal else 1
            else:
                total -= int(is_free[cell])
        return total

    table, shifts = correlation.score_table(target, np.packbits(free), CELL), np.arange(-6, 7)
    angles = np.array([poses.heading_of(at)])
    [(best, *found)] = correlation.correlate_at(voters, angles, table, CELL, 1.01, -0.51, 6)
    every = [score(1.01 + x * coarse, y * coarse - 0.51) for x in shifts for y in shifts]
    assert best == score(*found[:2]) == max(every)
    assert poses.gap(tuple(found), at)[0] < 1.5 * coarse
