"""What the status page says, in a real browser."""

import re
import time

import numpy as np
import pytest

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring import serve_http
from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._engine import Pipeline
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Fleet, Patterns, Robot
from tests.apps.monitoring.sites import TOKEN
from tests.support.feeds import SQUARE, new_pipeline, run, save, send

MODEL = "<img src=x onerror=\"document.title='run'\">&amp;#"
LANDMARK = "</td><script>document.title='run'</script><b>"


def figures(page):
    """Each figure's value and note, by its title."""
    parts = "[...node.querySelectorAll('dt, b, small')].map(part => part.textContent)"
    return {title: tuple(rest) for title, *rest in page.each("#figures dl > div", parts)}


def test_the_page_is_live_and_keeps_names_as_text(pipeline, monitor, url, page):
    page.open(url)
    page.wait_for("#nothing", "No bag has arrived yet")

    robot = Robot(1500, move_sensor_at=1200)
    stream = ((bag, LANDMARK if label == "dock" else label) for bag, label in robot)
    run(pipeline, to_records(stream, 25, MODEL.encode()))
    run(pipeline, to_records(Patterns(300, dimensions=3), 0, b"cubes"))
    send(pipeline, MODEL.encode(), forget=f"{LANDMARK}!")
    monitor.committed(0)
    page.wait(lambda: page.texts("#models .name") == [MODEL, "cubes"])
    assert page.texts("#models .badge") == ["alarm"]
    assert page.texts("#heading bdi") == [MODEL]
    assert "Over the last 500 labels, the newest" in page.text("#figures")
    assert re.search("unknown_landmark.*<img.*<script>", page.text("#refusals"))
    assert len(page.texts("#curve .mark")) == len(page.texts("#alarms li"))
    assert re.search(r"activeUnfamiliar bags.*bag 1,\d\d\d", page.text("#alarms .novelty"))

    page.find("#landmarks [data-key^='</td>'] a").click()
    page.wait_for("#drawing-heading h2", LANDMARK)
    assert page.texts("#picture .view, #picture polygon")
    page.find("#models [data-key=cubes] a").click()
    page.wait_for("#caption", "first 2 of 3 axes")
    assert (page.driver.title, page.each("body img, body script", "1")) == ("stream_gp", [])


def test_a_tracked_site_is_a_floor_plan_to_equal_scale(depot, change, patient, url, page):
    page.open(url)
    site = depot.models[b"depot"].tracker
    page.wait(lambda: set(page.texts("#regions a")) == site.outlines.keys())
    for names in ("#marks text.tag", "#robots bdi"):
        assert sorted(page.texts(names)) == ["r1", "r2", "r3"]
    assert change.text in page.texts("#changes a")
    size = "[node.getBoundingClientRect().width, node.getBoundingClientRect().height]"
    [(width, height)] = page.each("#regions", size)
    corners = [ring for each in site.outlines.values() for part in each.parts for ring in part]
    across, up = np.ptp(np.concatenate(corners), axis=0)
    assert width / across == pytest.approx(height / up, rel=0.02)
    assert page.texts("#landmarks th")[0] == f"{change.landmark}changed"


def test_a_robot_that_has_fallen_silent_is_marked(pipeline, monitor, patient, url, page):
    for number, (scan, _) in enumerate(Fleet(60, robots=2, rate=0.02)):
        if scan["robot"] == "r1" or number < 20:
            send(pipeline, id=number, **scan)
    monitor.committed(0)
    page.open(url)
    assert "silent" not in page.text("#robots [data-key=r1]")
    assert "silent 16 min" in page.text("#robots [data-key=r2]")  # from 475 s to 1,450 s


def test_an_alarm_opens_at_its_own_address_and_holds_still(
    stored_depot, change, monitor, url, page
):
    page.open(url)
    page.find("#alarms a").click()
    page.find("#evidence figcaption")
    assert change.landmark in page.text("#evidence h2")
    assert page.texts("#evidence figcaption") == ["Before", "After", "After, over before"]
    drawn = page.each("#evidence path.dots", "[node.classList[1], node.getAttribute('d')]")
    before, now, (appeared, vanished) = change.evidence
    layers = {"before": before, "now": now, "appeared": appeared, "vanished": vanished}
    assert {layer: d.count("M") for layer, d in drawn} == {
        layer: len(points) for layer, points in layers.items() if len(points)
    }

    address = page.driver.current_url
    monitor.attach(1, Pipeline.restore(stored_depot))
    page.driver.get("about:blank")
    page.driver.get(address)
    page.find("#evidence figcaption")
    assert page.each("#evidence path.dots", "[node.classList[1], node.getAttribute('d')]") == drawn

    page.open(url)
    page.find("#landmarks a").click()  # the changed landmark leads there too
    page.wait_for("#evidence h2", change.landmark)


def test_an_open_alarm_goes_when_its_model_is_reset(depot, change, monitor, url, page):
    page.open(url, model="depot", alarm=change.id)
    page.find("#evidence figcaption")
    depot.reset(b"depot")
    send(depot, b"depot", id=0, robot="r1", points=SQUARE)
    monitor.committed(1)
    page.wait_for("#evidence h2", "Absent alarm")
    assert not page.texts("#evidence figcaption")


def test_a_stale_page_is_grey_has_no_controls_and_still_names_an_alarm(change, monitor, page):
    monitor.editor = print
    with serve_http(monitor, MetricsSettings(metrics_port=0, operator_token=TOKEN)) as url:
        page.open(url, token=TOKEN, sort="zzz")
        page.find("[data-action=add-circle]")
    assert page.each("#sort", "node.value") == ["alarm"]
    page.wait_for("#state", "stale")
    assert page.each("nav, main", "getComputedStyle(node).filter") == ["grayscale(1)"] * 2
    page.find("#alarms a").click()
    page.wait_for("#evidence", "Waiting for the worker")
    assert change.landmark in page.text("#evidence h2")
    assert not page.texts("[data-action=add-circle], [data-action=accept]")


def test_an_untracked_models_alarms_open_too(pipeline, monitor, url, page):
    stream = enumerate(Robot(2600, change_at=[1400]))
    run(pipeline, to_records((bag, y and (y if n < 2200 else f"{y}'")) for n, (bag, y) in stream))
    monitor.committed(0)
    raised = alarms(pipeline.models[b"default"])
    rebuilt = next(alarm for alarm in raised if alarm.evidence)
    page.open(url, model="default", alarm=rebuilt.id)
    page.wait_for("#evidence h2", rebuilt.landmark)
    page.find("#evidence figcaption")
    assert page.texts("#evidence .legend li") == ["before", "after", "vanished", "appeared"]

    renamed = next(alarm for alarm in raised if alarm.signal == "error" and alarm.bag > 2200)
    page.open(url, model="default", alarm=renamed.id)
    page.wait_for("#evidence", "Mistakes were found")
    earlier, lately = map(float, re.findall(r"([\d.]+)% of bags", page.text("#evidence")))
    assert earlier < lately


def test_what_is_absent_is_said_to_be(pipeline, monitor, url, page):
    send(pipeline, b"here", id=0, points=SQUARE, label="dock")
    monitor.committed(0)
    page.open(url, model="elsewhere")
    page.wait_for("#nothing", "The model elsewhere is absent")
    assert not page.texts("#detail, #models [aria-current]")
    page.open(url, model="here", landmark="attic")
    page.wait_for("#drawing", "no landmark attic")
    page.open(url, model="here", alarm="change-9")
    page.wait_for("#evidence", "no alarm change-9")


def test_the_worker_says_what_it_is_doing(monitor, url, page, monkeypatch):
    monitor.ready = lambda: False
    for state, words in {
        "compiling": "Compiling its kernels",
        "restoring": "Restoring its models",
        "unreachable": "Cannot reach Kafka",
    }.items():
        monitor.set_state(state, "<i>the cause</i>")
        page.open(url, model="mine")
        assert page.text("#state") == state
        assert re.match(rf"{words}.* for \d+ s so far: <i>the cause</i>", page.text("#summary"))
        assert words in page.text("#nothing")
    monitor.set_state("serving")
    page.wait_for("#state", "not ready")
    monkeypatch.setattr(monitor, "_beat_at", time.time() - 600)
    page.wait_for("#summary", "no progress for 10 min")


def test_a_figure_that_cannot_be_known_says_why(pipeline, monitor, url, page):
    for number in range(30):
        send(pipeline, b"unlabelled", id=number, points=SQUARE)
        send(pipeline, b"negative", id=number, points=SQUARE, label=False)
        send(pipeline, b"positive", id=number, points=SQUARE, label="dock" if number % 2 else None)
    monitor.committed(0)
    page.open(url, model="unlabelled")
    assert figures(page)["Error"][1] == "no labels"
    assert "mistake" not in page.text("#heading, #models")
    page.open(url, model="negative")
    assert figures(page)["Error"][0] == "0.0%"
    assert figures(page)["Recall"][1] == "every label is false"
    page.open(url, model="positive")
    assert figures(page)["Precision"][0] == "unknown"
    assert page.texts("#landmarks [data-title=Precision]") == ["unknown"]


def test_a_restored_model_shows_what_it_learned_and_its_age(monitor, url, page):
    stored, store = new_pipeline(), {}
    for key, value in to_records(Robot(300)):
        stored.process(key, value, time.time() - 3 * 3600)
    save(stored, store)
    monitor.attach(1, Pipeline.restore(store))
    page.open(url, model="default", landmark="lab")
    assert page.texts("#picture .view, #picture polygon")
    assert page.texts("#models .badge") == ["silent 3 h"]
    assert "all from before the restore" in page.text("#figures")


def test_far_coordinates_have_distinct_ticks_and_equal_scales(pipeline, monitor, url, page):
    send(pipeline, id=0, points=[[565_000 + 3 * x, 5_934_000 + 2 * y] for x, y in SQUARE])
    monitor.committed(0)
    page.open(url)
    ticks = page.texts("#drawing text")
    assert len(set(ticks)) == len(ticks) > 6
    [(width, height)] = page.each("#picture .bag", "[node.getBBox().width, node.getBBox().height]")
    assert width / height == pytest.approx(1.5, rel=0.01)
