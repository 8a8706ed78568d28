import time

import pytest

from stream_gp._apps.cli.tour import tour
from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.monitoring import Monitor, serve_http
from stream_gp._apps.monitoring.alarms import CHANGE, alarms
from stream_gp._engine import Pipeline
from tests.apps.monitoring.sites import TOKEN, Yard
from tests.support.browser import Page
from tests.support.feeds import new_pipeline, save


@pytest.fixture
def pipeline():
    return new_pipeline()


@pytest.fixture
def monitor(pipeline):
    monitor = Monitor()
    monitor.attach(0, pipeline)
    return monitor


@pytest.fixture
def url(monitor):
    with serve_http(monitor, MetricsSettings(metrics_port=0, operator_token=TOKEN)) as url:
        yield url


@pytest.fixture
def page(browser, url):
    """No test may leave an error in the console, other than that a server has gone."""
    page = Page(browser)
    page.emulate(1400)
    yield page
    browser.get("about:blank")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def patient(monkeypatch):
    """A feed stops while the test looks at it, and that must not make its robots silent."""
    monkeypatch.setattr("stream_gp._apps.monitoring.fleet.SILENT_SECONDS", 600)


@pytest.fixture
def yard(pipeline, monitor):
    """An imported map with two landmarks and three placed robots. It takes edits."""
    yard = Yard(pipeline, monitor, ["r1", "r2", "r3"])
    yard.send(place="dock", at=[3, 10], radius=2)
    yard.send(place="packing", outline=[[20, 1], [26, 1], [26, 5], [20, 5]])
    yard.settle()
    return yard


@pytest.fixture(scope="session")
def stored_depot():
    """The demo's feed on the key `depot`, up to its first change at a landmark."""
    pipeline = new_pipeline()
    for records, _ in tour(12_000):
        for record in records:
            pipeline.process(b"depot", record, time.time())
        newest = alarms(pipeline.models[b"depot"])[-1:]
        if any(alarm.signal == CHANGE and alarm.landmark for alarm in newest):
            save(pipeline, parts := {})
            return parts
    pytest.fail("no rebuild raised an alarm")


@pytest.fixture
def depot(stored_depot):
    return Pipeline.restore(stored_depot)


@pytest.fixture
def change(monitor, depot):
    """Puts the depot on the monitor, and gives its alarm."""
    monitor.attach(1, depot)
    return alarms(depot.models[b"depot"])[-1]
