"""When a pose is believed in a site that repeats itself."""

import pytest

from stream_gp._site.localisation import lookalikes
from stream_gp._site.localisation.hypothesis import Hypothesis
from stream_gp._site.odometry.poses import IDENTITY
from tests.site.drives import pose, scan_of_room
from tests.site.localisation.test_search import view_of


def test_the_likeness_is_the_runner_up_in_the_best_pose_s_part_and_fades_slowly():
    assert lookalikes.likeness(-10, [(3, 1), (20, 1), (19, 2), (5, 1)]) == 5
    assert 4 < lookalikes.likeness(5, [(20, 1), (19, 2)]) < 5
    assert lookalikes.likeness(-10, []) == -10


@pytest.mark.parametrize(
    ("correction", "imported", "score", "clutter", "likeness", "believed"),
    [
        (None, False, 2, 0.5, -8, True),  # nothing else looks like it
        (None, False, 4, 0.0, -1, True),
        (None, False, 4, 0.4, -1, False),
        (None, False, 10, 0.0, 5, False),
        (None, False, 15, 0.0, 5, True),
        (None, False, 15, 0.3, 5, False),
        (None, False, 20, 0.3, 5, True),
        (None, True, 10, 0.3, 5, True),
        (1.0, False, 10, 0.3, 5, True),  # odometry bears it out
        (6.0, False, 15, 0.0, 5, True),
        (6.0, False, 20, 0.3, 5, False),
        (6.0, True, 10, 0.0, 5, False),
    ],
)
def test_a_pose_stands_out_by_its_score_its_clutter_and_its_loop(
    correction, imported, score, clutter, likeness, believed
):
    atlas = view_of(scan_of_room(0, 0, 0))[1]
    atlas.floor_area = 100.0 * imported
    best = Hypothesis(atlas.number(0), IDENTITY, score=score, clutter=clutter)
    anchor = correction and Hypothesis(atlas.number(0), pose(correction, 0, 0))
    assert lookalikes.stands_out(atlas, best, anchor, IDENTITY, likeness) == believed
