"""The kernels of the shared map, each beside a slow and obvious version of itself."""

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN
from stream_gp._site import changes
from stream_gp._site.map import importing
from stream_gp._site.map.graph import COST, Graph, Node, nearest_row
from stream_gp._site.map.straightening import straighten
from stream_gp._site.odometry import poses
from stream_gp._site.odometry.matching import CONFLICTS, UNSEEN, moved
from tests.site.drives import atlas_of, pose, toured


def scattered_graph(random, error=0.0):
    truth, graph = [pose(*random.uniform(-9, 9, 3)) for _ in range(40)], Graph()
    for slot, at in enumerate(truth):
        start = poses.compose(at, pose(*random.normal(0, error, 3))) if slot else at
        graph.put(slot, Node(slot + 1, 1, start, slot == 0, {}))
    for a, b in [*((k, k + 1) for k in range(39)), *random.integers(40, size=(30, 2)).tolist()]:
        if a != b:
            seen = poses.compose(
                poses.between(truth[a], truth[b]), pose(*random.normal(0, error, 3))
            )
            graph.link(a, b, seen, random.uniform(1, 5))
    return truth, graph


def test_a_walk_takes_the_cheapest_paths(random):
    (truth, graph), costs = scattered_graph(random), np.zeros((40, 40))
    for a, node in graph.nodes.items():
        costs[a, list(node.links)] = [cost for _, cost in node.links.values()]
    walk, cheapest = graph.walk(7, 99), dijkstra(costs, indices=7)
    assert walk.slots.tolist() == cheapest.argsort().tolist()
    assert walk.paths[:, COST] == pytest.approx(cheapest[walk.slots])
    for row, slot in enumerate(walk.slots):
        assert walk.pose(row) == pytest.approx(poses.between(truth[7], truth[slot]))
    assert graph.walk(7, 5).slots.tolist() == walk.slots[:5].tolist()
    distances = np.hypot(*(walk.paths[:, :2] - (2, 3)).T)
    assert nearest_row(walk.paths, 2.0, 3.0) == pytest.approx((distances.argmin(), distances.min()))


def test_straightening_is_least_squares_on_headings_and_then_on_positions(random):
    _, graph = scattered_graph(random, 0.02)
    links = [
        (a, b, complex(*at[:2]), complex(*at[2:]), cost**-0.5)
        for a, node in graph.nodes.items()
        for b, (at, cost) in node.links.items()
    ]
    spots, turns = graph.poses[:40, :2] @ [1, 1j], graph.poses[:40, 2:] @ [1, 1j]
    system = np.array([weight * (np.eye(40)[b] - np.eye(40)[a]) for a, b, *_, weight in links])[
        :, 1:
    ]
    wanted = [w * np.angle(turns[a] * turn / turns[b]) for a, b, _, turn, w in links]
    turns[1:] *= np.exp(1j * np.linalg.lstsq(system, wanted)[0])
    wanted = [w * (spots[a] + turns[a] * step - spots[b]) for a, b, step, _, w in links]
    spots[1:] += np.linalg.lstsq(system, wanted)[0]
    straighten(graph, 1)
    assert graph.poses[:40, :2] @ [1, 1j] == pytest.approx(spots, abs=1e-3)
    assert graph.poses[:40, 2:] @ [1, 1j] == pytest.approx(turns, abs=1e-4)


def test_a_difference_sorts_a_later_pass_s_points():
    atlas, at = atlas_of(toured()), pose(1.0, 0.7, 0.3)
    old, new = atlas.submaps[3], atlas.submaps[9]
    found, points = old.difference(new, new.points, at), moved(new.points, at)
    said, gone = (
        old.verdicts(new.points, at),
        new.conflicts(old.points, poses.inverse(at), old.cell),
    )
    near, own_near = (np.hypot(*each[:, :2].T) < 30 * old.cell for each in (points, old.points))
    assert found.unseen.tolist() == points[said == UNSEEN].tolist()
    assert (
        found.appeared.tolist() == points[(said == CONFLICTS) & near & (points[:, 4] >= 3)].tolist()
    )
    assert found.vanished.tolist() == (gone & own_near).tolist()
    assert min(len(found.unseen), len(found.appeared), found.vanished.sum()) > 0


def test_news_of_changes_is_kept_once_and_only_while_it_is_near():
    news = np.array([[0, 0, 1], [20, 0, 1], [1, 1, 0.25]])
    points = np.float32([[0.05, 0], [2, 2], [2, 2.05], [20, 0]])
    expected = [[0, 0, 1], [1, 1, 0.25], [2, 2, 1], [20, 0, 1]]
    assert changes._with_news(news, points, 1.0, 0.0, 0.0, 0.2).tolist() == expected


def test_faces_and_free_cells_of_an_occupancy_map(random):
    pixels = random.choice(np.int8([FREE, FREE, FREE, UNKNOWN, OCCUPIED]), (30, 42))
    padded, expected, fat = (
        np.pad(pixels, 3, constant_values=UNKNOWN),
        np.zeros(pixels.shape, int),
        0,
    )
    for row, column in np.argwhere(pixels == OCCUPIED):
        for way, (du, dv) in enumerate([(1, 0), (0, 1), (-1, 0), (0, -1)]):
            behind, _, *ahead = (
                padded[3 + row + k * dv, 3 + column + k * du] for k in range(-1, 4)
            )
            if [*(each for each in ahead if each != UNKNOWN), None][0] == FREE:
                expected[row, column] += 1 << way
                fat += behind == OCCUPIED
    faces, floor, depths = importing._faces(pixels, 3, 2)
    assert faces.tolist() == expected.tolist()
    assert floor == (pixels == FREE).sum()
    assert depths.tolist() == [0, np.bitwise_count(expected).sum() - fat, fat]

    blocks = pixels.reshape(15, 2, 21, 2).swapaxes(1, 2).reshape(15, 21, 4)
    free = ((blocks == FREE).sum(axis=2) > 2) & (blocks != OCCUPIED).all(axis=2)
    assert importing._coarse(pixels, 2.0)[:15, :21].tolist() == free.tolist()


@pytest.mark.parametrize("angle", [0.0, 0.3, 0.8, 2.0, -1.3])
def test_a_map_s_surfaces_lie_on_its_walls_and_face_its_floor(angle):
    normal, (rows, columns) = np.exp(1j * angle), np.mgrid[:120, :120] + 0.5
    ahead = ((columns + 1j * rows - (60 + 60j)) / normal).real
    pixels = np.select([ahead > 1.5, ahead > -1.5], [FREE, OCCUPIED], UNKNOWN).astype(np.int8)
    post = 60 + 60j + 30 * normal
    pixels[int(post.imag), int(post.real)] = OCCUPIED
    points = importing._surfaces(pixels, importing._faces(pixels, 4, 6)[0], 4.0, 2.0)
    spots, normals = points[:, :2] @ [1, 1j], points[:, 2:4] @ [1, 1j]
    assert spots[normals == 0] == pytest.approx([post], abs=0.8)
    wall = (normals != 0) & (abs(spots - (60 + 60j)) < 50)
    assert 25 <= wall.sum() <= 60
    assert abs(((spots[wall] - (60 + 60j)) / normal).real).max() < 1
    assert abs(np.angle(normals[wall] / normal)).max() < 0.15
