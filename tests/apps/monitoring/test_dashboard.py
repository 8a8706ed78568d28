"""The Grafana dashboard's queries, against a real Prometheus."""

import json
import re
from pathlib import Path

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.kafka.vitals import Vitals
from stream_gp._apps.monitoring import Monitor, serve_http
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Robot
from tests.apps.monitoring.sites import Yard, blind
from tests.support.feeds import run

DEPLOY = Path(__file__).parents[3] / "deploy"
DASHBOARD = (DEPLOY / "grafana/dashboards/stream-gp.json").read_text()


def query(target, group):
    values = {"topic": "scans", "group": group, "model": ".+", "__rate_interval": "1m"}
    return re.sub(r"\$(\w+)", lambda match: values[match[1]], target["expr"])


def test_the_data_source_is_the_readers_choice():
    assert set(re.findall(r'"prometheus", "uid": "(.*?)"', DASHBOARD)) == {"${datasource}"}
    variable = json.loads(DASHBOARD)["templating"]["list"][0]
    assert (variable["name"], variable["type"]) == ("datasource", "datasource")


def test_every_panel_finds_its_own_deployments_data(pipeline, depot, change, prometheus):
    monitor = Monitor(topic="scans", group="blue")
    Vitals(monitor.registry)
    monitor.attach(0, pipeline)
    monitor.attach(1, depot)
    Yard(pipeline, monitor, ["r1"]).drive(12, r1=blind)
    dashboard = json.loads(DASHBOARD)
    panels = {panel["title"]: panel for panel in dashboard["panels"] if panel["type"] != "row"}
    [annotation] = dashboard["annotations"]["list"]
    with serve_http(monitor, MetricsSettings(metrics_port=0)) as url:
        server = prometheus(url, [DEPLOY / "prometheus/rules.yml"])
        records = list(to_records(Robot(900), 25, b"robot"))
        run(pipeline, records[:1000])
        monitor.committed(0, [0.01])
        monitor.set_lag(0, 3)
        server.wait_for('stream_gp_cumulative_mistakes{model="robot"}')
        run(pipeline, records[1000:])
        monitor.committed(0, [0.02])

        for target in (target for panel in panels.values() for target in panel["targets"]):
            server.wait_for(f"({query(target, 'blue')}) >= 0")  # NaN is no data
            assert not server.query(query(target, "green"))
        for target in annotation, *panels["Changed landmarks"]["targets"]:
            named = [
                (each["model"], each.get("landmark"))
                for each, _ in server.wait_for(query(target, "blue"))
            ]
            assert ("depot", change.landmark) in named
