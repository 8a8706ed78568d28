"""What is exported and served of a tracked site's robots, events and map."""

import io
import json
import time
import urllib.error
import urllib.request
import zipfile
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from matplotlib.path import Path
from PIL import Image

from stream_gp._apps.monitoring import backdrop, plan, series
from stream_gp._apps.monitoring.plot import save_plot
from stream_gp._apps.monitoring.site_files import SITE_FILES
from stream_gp._base.floor import FREE, OCCUPIED, UNKNOWN, OccupancyMap, Polygons
from stream_gp._engine import Pipeline
from stream_gp._io.maps import read_map, read_places
from stream_gp._site.plan.floor_plan import FloorPlan
from stream_gp._site.site import TrackedSite
from tests.apps.monitoring.sites import Yard, blind, building, silent
from tests.apps.monitoring.test_status import status
from tests.support.feeds import SQUARE, new_pipeline, save, scrape, send
from tests.support.prometheus import fetch


def troubles(monitor):
    families = {family.name: family for family in monitor.collect()}
    named = families["stream_gp_robot_trouble"].samples
    return {(sample.labels["robot"], sample.labels["trouble"]) for sample in named}


def download(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
        return answer.read()


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The worker's clock stands still, so that a slow machine makes no robot silent."""
    clock = SimpleNamespace(now=time.time(), time=lambda: clock.now)
    for module in ("monitor", "series", "status"):
        monkeypatch.setattr(f"stream_gp._apps.monitoring.{module}.time", clock)
    return clock


def test_only_a_robot_in_trouble_has_a_series(yard, monitor):
    assert troubles(monitor) == set()
    assert 0 < scrape(monitor)("site_fill_ratio")[0] < 0.1

    def astray(message):
        return message | {"reported_pose": np.add(yard.poses["r3"], (3, 0, 0)).tolist()}

    yard.drive(45, r1=blind, r2=silent, r3=astray)
    assert troubles(monitor) - {("r1", "lost")} == {
        ("r1", "scanner_blind"),
        ("r2", "silent"),
        ("r3", "mislocalised"),
    }
    metric = scrape(monitor)
    assert metric("troubled_robots", trouble="silent") == [1]
    assert metric("events_total", event="mislocalised") == [1]


def test_when_the_whole_feed_stops_every_robot_grows_silent(yard, monitor, clock, monkeypatch):
    clock.now += 120
    yard.drive(2, r1=silent)
    clock.now += 480
    fleet = status(monitor)["detail"]["fleet"]
    assert [robot["silence"] for robot in fleet] == pytest.approx([600, 480, 480], abs=1)
    monkeypatch.setattr(series, "NAMED_ROBOTS", 2)
    assert troubles(monitor) == {("r1", "silent"), ("r2", "silent")}
    assert scrape(monitor)("troubled_robots", trouble="silent") == [3]


def test_a_robot_whose_own_clock_stands_still_is_not_silent(pipeline, monitor, clock):
    for number in range(3):
        clock.now += 60
        send(pipeline, id=number, robot="r", time=0, points=SQUARE)
        monitor.committed(0)
    assert not status(monitor)["detail"]["fleet"][0]["silent"]


def test_a_robot_that_has_gone_stays_through_a_restart_until_it_is_dismissed(monitor):
    monitor.attach(0, pipeline := new_pipeline(robot_silence=2))
    yard = Yard(pipeline, monitor, ["r1", "r2"])
    yard.settle()
    last = yard.poses["r2"]
    yard.drive(12, r2=silent)
    assert troubles(monitor) == {("r2", "gone")}
    events = status(monitor)["detail"]["events"]
    save(pipeline, store := {})
    monitor.attach(0, restored := Pipeline.restore(store))
    detail = status(monitor)["detail"]
    assert (detail["fleet"][1]["state"], detail["events"]) == ("gone", events)
    assert detail["fleet"][1]["pose"][:2] == pytest.approx(last[:2], abs=0.3)
    send(restored, b"yard", dismiss_robot="r2")
    assert [robot["name"] for robot in status(monitor)["detail"]["fleet"]] == ["r1"]


def test_the_timeline_is_narrowed_and_outlasts_what_the_site_stores(yard, monitor):
    def told(**query):
        return [event["text"] for event in status(monitor, **query)["detail"]["events"]]

    yard.send(place="{here}", robot="r1")
    yard.drive(4)
    yard.send(**{"rename": "{here}", "as": "there"})
    for _ in range(250):
        yard.send(place="dock", at=[3, 10])
    assert told(landmark="there", events="site") == ["{here} was renamed to there"]
    assert told(robot="r1", events="visits")[:2] == [
        "r1 entered there (renamed)",
        "r1 left {here} (renamed)",
    ]
    assert told(robot="r2", events="health")[0] == "r2 is placed"


def test_the_downloads_read_back(yard, url, tmp_path):
    zipfile.ZipFile(io.BytesIO(download(f"{url}/map.zip?model=yard"))).extractall(tmp_path)
    (tmp_path / "places.geojson").write_bytes(download(f"{url}/places.geojson?model=yard"))
    grid = read_map(tmp_path / "map.yaml")
    assert np.array_equal(grid.cells, building().cells)
    assert read_places(tmp_path / "places.geojson", grid).keys() == {"dock", "packing"}


@pytest.mark.parametrize("path", SITE_FILES)
def test_the_worker_does_not_wait_while_a_site_is_drawn(yard, pipeline, url, monkeypatch, path):
    held = []

    def watched(draw):
        return lambda floor: held.append(pipeline.lock.locked()) or draw(floor)

    monkeypatch.setattr(backdrop, "_drawn", {})
    for name in ("walls", "outlines", "occupancy"):
        monkeypatch.setattr(FloorPlan, name, watched(getattr(FloorPlan, name)))
    download(f"{url}{path}?model=yard")
    assert set(held) == {False}


def test_a_plan_is_sent_again_only_when_it_has_changed(yard, pipeline, monitor, url):
    first = json.loads(fetch(f"{url}/plan.json?model=yard"))
    again = f"{url}/plan.json?model=yard&have={first['digest']}"
    assert json.loads(fetch(again))["plan"] is None
    yard.send(forget="dock")
    assert [each["label"] for each in json.loads(fetch(again))["plan"]["landmarks"]] == ["packing"]
    send(pipeline, b"untracked", id=0, points=SQUARE)
    monitor.committed(0)
    for model in ("untracked", "absent"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            fetch(f"{url}/plan.json?model={model}")


def test_a_large_turned_map_is_cropped_and_shrunk_with_its_thin_walls_in_place(monkeypatch):
    monkeypatch.setattr(backdrop, "_LONGEST_SIDE", 50)
    cells = np.full((300, 400), UNKNOWN, np.int8)
    cells[100:200, 40:240] = FREE
    cells[100:120, 141] = OCCUPIED
    drawn = backdrop.backdrop(OccupancyMap(cells, 0.1, (5, 7, np.pi / 2)))
    assert drawn.corners() == pytest.approx(np.array([(-5, 11), (-5, 31), (-15, 11), (-15, 31)]))
    walls = np.argwhere(np.asarray(Image.open(io.BytesIO(drawn.png))) == 2)
    assert walls.tolist() == [[row, 25] for row in range(20, 25)]


def test_a_plan_thins_the_walls_evenly_and_names_a_landmark_inside_itself(monkeypatch):
    walls = np.random.default_rng(0).uniform(-40, 40, (100_000, 2))
    horseshoe = [(0, 0), (9, 0), (9, 9), (6, 9), (6, 1), (2, 1), (2, 9), (0, 9)]
    site = TrackedSite()
    site.place("dock", Polygons([[horseshoe]]))
    monkeypatch.setattr(floor := site.floor_plan(), "walls", lambda: walls)
    drawn = plan.plan(floor)
    assert Path(horseshoe).contains_point(drawn.landmarks[0].centre)
    assert len(drawn.walls) <= plan._WALL_POINTS
    assert np.histogram2d(*np.transpose(drawn.walls), bins=40)[0].all()


def test_the_plot_has_the_imported_map_the_outlines_and_the_drive(yard, pipeline, tmp_path):
    trail = [(7, 7), (12, 7), None, (18, 7), (18, 15)]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_plot(pipeline, tmp_path / "plot.svg", {b"yard": {"r1": trail}})
    drawn = (tmp_path / "plot.svg").read_text()
    for words in ("imported map", "tracked drive", "dock", "packing", "r1"):
        assert f">{words}<" in drawn
    assert ("<image" in drawn, "mistakes" in drawn) == (True, False)
