"""A site's events and edits, with a robot in one room."""

import math

import numpy as np
import pytest

import stream_gp
from stream_gp._base.floor import FREE, OCCUPIED, OccupancyMap
from stream_gp._engine import Pipeline
from stream_gp._site.site import TrackedSite
from stream_gp._storage.model_files import ModelFile
from stream_gp.datasets._depot import sides
from tests.site.drives import ROOM, scan_of_room
from tests.support.feeds import count_visits, counts, listen, new_pipeline, send

SQUARE = [[-1, -1], [1, -1], [1, 1], [-1, 1]]


@pytest.fixture(scope="module")
def imported():
    cells = np.full((180, 260), FREE, np.int8)
    for start, end in ROOM.reshape(-1, 2, 2):
        columns, rows = ((np.linspace(start, end, 1000) + np.array([6, 4])) / 0.05).astype(int).T
        cells[rows, columns] = OCCUPIED
    site = TrackedSite.from_map(OccupancyMap(cells, 0.05, (-6.0, -4.0, 0.0)))
    return ModelFile(site.parts(), site_parameters={"threshold": 0.5}).dumps()


class Room:
    def __init__(self, model=None, **settings):
        self.pipeline, self.noise = new_pipeline(**settings), np.random.default_rng(0)
        self.events, _ = listen(self.pipeline)
        self.time = self.seen = 0
        self.walls = ROOM
        assert model is None or self.pipeline.seed(None, model) is None

    def send(self, **message):
        return send(self.pipeline, **message)

    def drive(self, xs, robot="r1", error=None, **fields):
        for x in xs:
            self.time += 1
            points = scan_of_room(x, 0, 0, walls=self.walls)
            points = (points + self.noise.normal(0, 0.005, points.shape)).tolist()
            bag = {"id": self.time, "robot": robot, "time": self.time, "odometry": [x, 0, 0]}
            reported = {} if error is None else {"reported_pose": [x + error[0], *error[1:]]}
            answer = self.send(**bag | {"points": points} | reported | fields)
        return answer

    def news(self, *fields):
        """The events since the last call, each as its kind and those of the fields that it has."""
        new, self.seen = self.events[self.seen :], len(self.events)
        fields = ("event", *(fields or ("edit", "landmark", "cause")))
        return [tuple(event[name] for name in fields if name in event) for event in new]


def parked(model=None, **settings):
    """The robot has driven from the origin, and stands at the dock."""
    room = Room(model, **settings)
    room.drive(np.arange(0, 3.1, 0.2))
    assert room.send(place="dock", robot="r1") is None
    assert room.drive([3] * 4)["prediction"] == "dock"
    assert room.news() == [("placed",), ("edited", "place", "dock"), ("entered", "dock")]
    return room


def test_a_robot_that_drives_out_leaves_with_no_cause():
    room = parked()
    answer = room.drive(np.arange(3, 0.9, -0.2))
    assert (answer["state"], answer["pose"]) == ("placed", pytest.approx([1, 0, 0], abs=0.1))
    assert room.news() == [("left", "dock")]


def test_edits_move_the_robot_at_their_landmark():
    room = parked()
    room.send(rename="dock", edit_id=7, **{"as": "bay"})
    assert room.events[-3] == {
        "event": "edited",
        "edit": "rename",
        "landmark": "dock",
        "as": "bay",
        "edit_id": 7,
        "time": 20,
    }
    assert room.news()[1:] == [("left", "dock", "renamed"), ("entered", "bay", "renamed")]
    room.send(place="bay", at=[3.2, 0], radius=2)
    assert room.news() == [("edited", "place", "bay")]
    room.send(place="bay", outline=SQUARE)
    assert room.news() == [("edited", "place", "bay"), ("left", "bay", "edited")]
    assert room.drive(np.arange(3, -0.1, -0.2))["prediction"] == "bay"
    room.send(forget="bay")
    room.drive([0] * 4)
    assert room.news() == [
        ("entered", "bay"),
        ("edited", "forget", "bay"),
        ("left", "bay", "forgotten"),
    ]


ENDINGS = {
    "silent": lambda room: [room.send(id=n, robot="r2", time=30 * n, points=[]) for n in range(45)],
    "displaced": lambda room: [
        room.send(id=n, robot=n, points=[], time=t) for n, t in ((2, 0), (2, 30), (3, 0))
    ],
    "dismissed": lambda room: room.send(dismiss_robot="r1"),
    "reset": lambda room: room.pipeline.seed(None, room.pipeline.export(None)),
}


@pytest.mark.parametrize("cause", ENDINGS)
def test_a_robot_that_is_forgotten_leaves_first(cause):
    room = parked(max_robots=2)
    ENDINGS[cause](room)
    own = [event for event in room.events if event.get("robot") == "r1"]
    assert [(e["event"], e["cause"]) for e in own[-2:]] == [("left", cause), ("lost", cause)]
    assert own[-2]["time"] >= room.time
    assert count_visits(own) == 1
    gone = room.pipeline.models[b"default"].robots.gone
    assert ("r1" in gone) == (cause in ("silent", "displaced"))


def test_a_fault_begins_and_ends_once():
    room = parked()
    answer = room.drive(np.linspace(3, -2, 30), points=[])
    assert (answer["state"], answer["fault"]) == ("lost", "scanner_blind")
    room.drive(np.arange(-2, 1, 0.1))
    news = room.news("fault", "active", "cause")
    assert [each for each in news if each[0] == "fault"] == [
        ("fault", "scanner_blind", True),
        ("fault", "scanner_blind", False),
    ]
    assert news.index(("left", "lost")) < news.index(("lost",)) < news.index(("placed",))


def test_a_robot_stored_before_there_were_events_enters_before_it_leaves():
    room = parked()
    room.pipeline.restate()
    room.pipeline = Pipeline.restore(room.pipeline.snapshot())
    events, _ = listen(room.pipeline)
    room.drive(np.arange(3, 0.9, -0.2))
    assert [event["event"] for event in events] == ["placed", "entered", "left"]


@pytest.mark.parametrize("error", [(1, 0, 0), (0, 0, 1)])
def test_a_localiser_that_is_off_is_named_once_for_each_time(imported, error):
    room = parked(imported)
    robot = room.pipeline.models[b"default"].robots.named["r1"]
    room.drive([3] * 3, error=error)
    room.drive([3] * 9, error=(0.2, 0.2, math.tau + 0.1))
    assert not room.news()
    for _ in range(2):
        answer = room.drive([3] * 12, error=error)
        assert (room.news(), robot.mislocalised) == ([("mislocalised",)], True)
        room.drive([3] * 5, error=(0, 0, 0))
        assert not robot.mislocalised
    assert answer["pose"] == pytest.approx([3, 0, 0], abs=0.1)
    assert counts(room.pipeline)["mislocalised_events"] == 2


def test_a_site_that_mapped_itself_judges_only_a_localiser_that_shares_its_frame():
    room = parked()
    room.drive([3] * 12, error=(40, 0, 0))
    assert not room.news()
    room.drive([3] * 5, error=(0, 0, 0))
    room.drive([3] * 5, error=(40, 0, 0))
    assert room.news() == [("mislocalised",)]


def test_a_hint_is_announced_and_its_robot_is_forgotten_like_any_other(imported):
    room = Room(imported)
    assert room.send(robot="r1", initial_pose=[0, 0, 0]) is None
    assert room.news("edit", "robot") == [("edited", "initial_pose", "r1")]
    ENDINGS["silent"](room)
    assert list(room.pipeline.models[b"default"].tracker.robots) == ["r2"]


def test_a_change_lies_in_the_site_s_frame_and_accepting_it_alters_the_map(imported):
    room = parked(imported)
    crate = sides(np.array([[(-1, 1.2), (2, 1.2), (2, 2.2), (-1, 2.2)]], float))
    room.walls = np.vstack([ROOM, crate])
    for _ in range(2):
        room.drive([*np.arange(3, -4, -0.1), *np.arange(-4, 3, 0.1)])
    change = next(event for event in room.events if event["event"] == "changed")
    appeared = np.array(change["appeared"])
    assert len(appeared) > 5
    assert (np.abs(appeared - (0.5, 1.7)) < (1.8, 0.8)).all()
    tracker = room.pipeline.models[b"default"].tracker
    walls = (tracker.floor_plan().occupancy().cells == OCCUPIED).sum()
    assert room.send(accept=change["change"]) is None
    assert (tracker.floor_plan().occupancy().cells == OCCUPIED).sum() > walls


def test_labels_that_contradict_an_outline_are_a_change_that_can_be_closed_once():
    room = parked()
    room.drive([3] * 12, label="hall")
    (change,) = [event for event in room.events if event["event"] == "changed"]
    assert (change["change"], change["landmark"], change["appeared"]) == (1, "dock", [])
    assert change["at"] == pytest.approx([3, 0], abs=0.2)
    assert room.send(dismiss=1) is None
    assert room.news("edit", "change")[-1] == ("edited", "dismiss", 1)
    assert room.send(accept=1) == room.send(accept=2) == "invalid_edit"


BAD_PLACES = {
    "off the map": {"at": [500, 0]},
    "no robot": {"robot": "r9"},
    "radius": {"at": [0, 0], "radius": 0},
    "three corners": {"outline": [[0, 0], [1, 1]]},
    "no area": {"outline": [[0, 0], [1, 1], [2, 2]]},
    "crosses itself": {"outline": [[0, 0], [3, 2], [3, 0], [0, 1]]},
}


@pytest.mark.parametrize("cause", BAD_PLACES)
def test_a_place_that_cannot_be_is_refused_alike_in_python(imported, cause, tmp_path):
    room = Room(imported)
    assert room.send(place="dock", **BAD_PLACES[cause]) == "invalid_edit"
    assert (room.events, room.pipeline.models[b"default"].landmarks) == ([], ())
    (tmp_path / "site").write_bytes(imported)
    with pytest.raises(ValueError, match=cause):
        stream_gp.load(tmp_path / "site").place("dock", **BAD_PLACES[cause])


def test_a_place_needs_tracking_room_and_a_placed_robot(imported):
    assert Room(classifier="pattern").send(place="dock", at=[0, 0]) == "invalid_edit"
    room = Room(imported, max_landmarks=1)
    room.send(id=0, robot="r1", points=[])
    assert room.send(place="dock", robot="r1") == "invalid_edit"
    assert room.send(place=False, at=[0, 0]) == "invalid_label"
    assert room.send(place="dock", at=[0, 0]) is None
    assert room.send(place="hall", at=[3, 0]) == "too_many_landmarks"
