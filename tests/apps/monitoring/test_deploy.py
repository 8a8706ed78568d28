"""The rules, against a real Prometheus."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stream_gp._apps.kafka.vitals import Vitals
from stream_gp._apps.monitoring import fleet
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Robot
from tests.apps.monitoring.sites import Yard, blind, elsewhere
from tests.support import require
from tests.support.feeds import new_pipeline, run, send
from tests.support.prometheus import fetch

DEPLOY = Path(__file__).parents[3] / "deploy"
RULES = DEPLOY / "prometheus/rules.yml"


def promtool(*arguments, text=None):
    require(shutil.which("promtool"), "install Prometheus (apt install prometheus)")
    done = subprocess.run(
        ["promtool", *arguments], cwd=RULES.parent, input=text, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_the_rules_pass_their_own_tests():
    promtool("check", "config", "prometheus.yml")
    promtool("test", "rules", "rules.test.yml")
    for alert in re.findall(r"alert: (\w+)", RULES.read_text()):
        assert alert in RULES.with_suffix(".test.yml").read_text()


def test_the_rules_find_data(pipeline, yard, monitor, url, prometheus):
    Vitals(monitor.registry)
    yard.drive(12, r1=blind)
    server = prometheus(url, [RULES])
    records = list(to_records(Robot(1600, move_sensor_at=1200), 25, b"robot"))
    run(pipeline, records[:2000])
    monitor.committed(0, [0.01])
    monitor.set_lag(0, 3)
    server.wait_for("stream_gp_cumulative_mistakes")
    run(pipeline, records[2000:])
    monitor.committed(0, [0.02])

    promtool("check", "metrics", text=fetch(f"{url}/metrics"))
    for name in set(re.findall(r"[\w:]*stream_gp_[\w:]+", RULES.read_text())):
        server.wait_for(name)
    server.wait_for('ALERTS{alertname="StreamGPDrift", model="robot", signal="novelty"}')


def test_a_real_sites_troubles_reach_their_alerts(monitor, url, prometheus, monkeypatch):
    monkeypatch.setattr(fleet, "SILENT_SECONDS", 600)
    monitor.attach(0, pipeline := new_pipeline(window=2))
    yard = Yard(pipeline, monitor, ["r1", "r2"])
    monitor.committed(0)
    server = prometheus(url, [RULES])
    server.wait_for("stream_gp_late_labels_total", 0)
    yard.drive(12, r1=blind, r2=elsewhere)
    for number in range(0, 10, 2):
        send(pipeline, b"yard", id=number, robot="r1", label="dock")
    monitor.committed(0)
    for alert in ("FleetLost", "RobotLost", "RobotFaulty", "LabelsLate", "RobotSilent"):
        if alert == "RobotSilent":
            monkeypatch.setattr(fleet, "SILENT_SECONDS", 0)
        server.wait_for(f'ALERTS{{alertname="StreamGP{alert}", model="yard"}}')
