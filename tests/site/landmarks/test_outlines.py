import numpy as np
import pytest
from matplotlib.path import Path

from stream_gp._base.floor import Disc, Polygons
from stream_gp._site.landmarks import outlines

ELL = [(0, 0), (6, 0), (6, 2), (3, 2), (3, 5), (0, 5)]
HOLE = [(1, 1), (2, 1), (2, 3), (1, 3)]


def along(ring):
    corners = np.array([*ring, ring[0]]) @ [1, 1j]
    return np.linspace(corners[:-1], corners[1:], 2000).ravel()


@pytest.mark.parametrize("way", [1, -1])
def test_depth_is_the_signed_distance_to_the_edge(random, way):
    index = outlines.OutlineIndex([Polygons([[ELL[::way], HOLE]]), Disc(5, 4, 1.5)])
    edge = np.r_[along(ELL), along(HOLE)]
    for x, y in random.uniform(-2, 8, (200, 2)).tolist():
        inside = Path(ELL).contains_point((x, y)) and not Path(HOLE).contains_point((x, y))
        depths = abs(edge - complex(x, y)).min() * (2 * inside - 1), 1.5 - np.hypot(x - 5, y - 4)
        expected = {row: depth for row, depth in enumerate(depths) if depth > -1}
        assert dict(index.depths(x, y, 1.0)) == pytest.approx(expected, abs=0.003)


def test_outlines_that_are_merged_hold_the_ground_that_they_share():
    both = outlines.union([Disc(0, 0, 2), Disc(1, 0, 2)])
    assert outlines.OutlineIndex([both]).depths(0.5, 0.0, 0.0)
    assert outlines.area(Polygons([[ELL, HOLE]])) == 19
