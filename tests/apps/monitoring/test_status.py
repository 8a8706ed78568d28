"""The status page's JSON, and the drawings behind it."""

import json
import threading
import time
import urllib.error
from contextlib import suppress
from types import SimpleNamespace

import matplotlib
import msgspec
import numpy as np
import pytest

from stream_gp._apps.cli.tour import tour
from stream_gp._apps.monitoring import evidence, throttle, view
from stream_gp._apps.monitoring.plot import save_plot
from stream_gp._apps.monitoring.probes import HttpError
from stream_gp._apps.monitoring.status import status as report
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Patterns, Robot
from tests.support.feeds import SQUARE, new_pipeline, run, send
from tests.support.prometheus import fetch


def status(monitor, **query):
    return json.loads(msgspec.json.encode(report(monitor.view(), query)))


def test_the_released_fields_keep_their_shape(pipeline, monitor, url):
    run(pipeline, to_records(Robot(1500, move_sensor_at=1200), 25, b"z"))
    for number in range(101):
        send(pipeline, b"%d" % number, id=0, points=SQUARE)
    send(pipeline, b"z", nonsense=1)
    monitor.committed(0)
    answer = json.loads(fetch(f"{url}/status.json"))
    assert (answer["ready"], answer["rejected"], answer["model_count"]) == (True, 1, 102)
    assert [row["name"] for row in answer["models"]] == ["z", *sorted(map(str, range(101)))[:99]]
    detail = answer["detail"]
    assert (detail["name"], detail["bags"], detail["labels"]) == ("z", 1500, 1500)
    assert (detail["alarm"], detail["waiting"]) == (True, 0)
    assert detail["curve"][-1][:2] == [1500, detail["mistakes"]]
    for value, low, high in (detail[name] for name in ("error", "precision", "recall")):
        assert low <= value <= high
    for name in ("last_label_error", "match_rate", "violation_rate", "novelty"):
        assert 0 <= detail[name] <= 1
    assert detail["marks"][0].keys() >= {"signal", "bag", "text"}
    assert detail["landmarks"][0].keys() >= {"label", "mistakes", "precision", "recall", "novelty"}
    assert detail["picture"].keys() == {
        *("dimension", "prediction", "landmark", "bounds", "bag", "strays", "views", "outlines")
    }


@pytest.mark.parametrize(
    "query", [{"offset": "-4"}, {"offset": "9" * 30}, {"limit": "x"}, {"sort": "?"}, {"rows": "[1"}]
)
def test_a_senseless_query_gives_the_first_page(pipeline, monitor, query):
    send(pipeline, id=0, points=SQUARE)
    monitor.committed(0)
    assert [row["name"] for row in status(monitor, **query)["models"]] == ["default"]


@pytest.mark.parametrize("dimensions", [1, 2, 6])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"classifier": "pattern"},
        {"classifier": "pattern", "shape": "ellipsoid", "regions": 512},
        {"classifier": "multi-instance"},
    ],
    ids=str,
)
def test_every_kind_of_model_is_drawn_and_left_unchanged(monitor, settings, dimensions):
    monitor.attach(0, pipeline := new_pipeline(**settings))
    run(pipeline, to_records(Patterns(400, dimensions=dimensions)))
    monitor.committed(0)
    before = pipeline.export(None)
    newest = status(monitor)["detail"]["picture"]
    assert newest["bag"]
    learned = status(monitor, landmark="true")["detail"]["picture"]
    assert learned["outlines"] or learned["views"]
    assert "null" not in json.dumps(learned)
    assert pipeline.export(None) == before


def test_a_bag_is_drawn_only_over_the_landmark_that_it_matches(pipeline, monitor):
    run(pipeline, to_records(Robot(400)))
    send(pipeline, id="strange", points=[[90, 90], [91, 95]])
    monitor.committed(0)
    alone = status(monitor)["detail"]["picture"]
    assert (alone["prediction"], alone["landmark"], alone["views"]) == ("false", None, [])
    chosen = status(monitor, landmark="lab")["detail"]["picture"]
    assert (chosen["landmark"], chosen["bag"], len(alone["bag"])) == ("lab", [], 2)


def test_a_landmark_that_is_not_seen_stays_in_the_table(pipeline, monitor):
    send(pipeline, id="first", points=[[50, 50], [60, 70]], label="attic")
    for number in range(600):
        send(pipeline, id=number, points=SQUARE, label="dock")
    monitor.committed(0)
    rows = status(monitor)["detail"]["landmarks"]
    assert {row["label"]: row["match_rate"] for row in rows} == {"attic": 0, "dock": 1}


@pytest.mark.parametrize(
    "message",
    [
        {"label": True},
        {"points": []},
        {"points": [[0, 0]]},
        {"robot": "r", "points": []},
        {"robot": "r", "points": [[1, 1]]},
    ],
    ids=str,
)
def test_a_model_that_knows_nothing_is_shown(pipeline, monitor, message, tmp_path):
    send(pipeline, id=0, **message)
    monitor.committed(0)
    assert status(monitor)["detail"]["error"] is None
    save_plot(pipeline, tmp_path / "plot.svg")


def test_a_tracked_site_is_plotted_and_left_unchanged(depot, change, monitor, tmp_path):
    before = depot.export(b"depot")
    regions = json.loads(monitor.document("/plan.json", {"model": "depot"}).body)["plan"][
        "landmarks"
    ]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        save_plot(depot, tmp_path / "plot.svg")
    drawn = (tmp_path / "plot.svg").read_text()
    for words in ("Floor plan", "change", "r2", *(region["label"] for region in regions)):
        assert f">{words}" in drawn
    assert depot.export(b"depot") == before


def test_two_bags_are_compared_whatever_their_shift():
    angles = np.linspace(0, 2 * np.pi, 200)
    room = np.column_stack([4 * np.cos(angles), 3 * np.sin(angles)])
    before, now = np.vstack([room, [[1, 1]]]), np.vstack([room, [[-2, 0]]]) + np.array([0.9, 0.4])
    shown = evidence.drawn(evidence.Evidence(before, now))
    assert np.allclose(shown["appeared"], [[-1.1, 0.4]])
    assert np.allclose(shown["vanished"], [[1.9, 1.4]], atol=0.1)


def test_looking_at_a_busy_worker_changes_no_prediction(pipeline, monitor):
    records = [(b"site", record) for step in tour(400) for record in step.records]
    records += to_records(Robot(300), 25)
    done, looks = threading.Event(), []

    def look():
        while not done.wait(0.01):
            looks.extend(status(monitor, model=name) for name in ("site", "default"))
            for path in (
                ("/plan.json", "/places.geojson", "/map.zip") if looks[-2]["detail"] else ()
            ):
                with suppress(HttpError):  # there is no map before the first walls
                    monitor.document(path, {"model": "site"})

    looker = threading.Thread(target=look)
    looker.start()
    try:
        watched = []
        for record in records:
            watched += run(pipeline, [record])
            monitor.committed(0)
    finally:
        done.set()
        looker.join()
    assert watched == run(new_pipeline(), records)
    assert any(answer["detail"] for answer in looks)


def test_a_costly_answer_is_repeated_for_a_while(monkeypatch):
    clock = [0.0]
    fake = SimpleNamespace(monotonic=lambda: clock[0], thread_time=lambda: clock[0])
    monkeypatch.setattr(throttle, "time", fake)

    def work():
        clock[0] += 0.1
        return b"%f" % clock[0]

    answers, seen = throttle.Throttle(60), set()
    while clock[0] < 20:
        seen.add(answers.answer("question", work))
        clock[0] += 0.01
    assert len(seen) * 0.1 == pytest.approx(0.05 * 20, abs=0.1)


def test_a_worker_stuck_in_a_record_gives_an_error_not_a_hang(pipeline, monitor, url, monkeypatch):
    monkeypatch.setattr(view, "_LOCK_SECONDS", 0.01)
    send(pipeline, id=0, points=SQUARE)
    monitor.committed(0)
    with pipeline.lock, pytest.raises(urllib.error.HTTPError, match="503"):
        fetch(f"{url}/status.json")
    assert json.loads(fetch(f"{url}/status.json"))["now"] <= time.time()
