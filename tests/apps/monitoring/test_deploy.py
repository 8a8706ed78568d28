"""The rules, against a real Prometheus."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from stream_gp._apps.kafka.vitals import Vitals
from stream_gp._io.files.records import to_records
from stream_gp.datasets import Robot
from tests.apps.monitoring.sites import blind
from tests.support import require
from tests.support.feeds import run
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
