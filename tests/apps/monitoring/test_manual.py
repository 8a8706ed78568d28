"""The manual names everything that an operator can meet."""

import re
from pathlib import Path

from prometheus_client import generate_latest

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._base.events import REASONS
from stream_gp._base.settings import ModelSettings

ROOT = Path(__file__).parents[3]


def missing(page, names):
    assert names
    return {name for name in names if f"`{name}`" not in (ROOT / "docs" / page).read_text()}


def test_every_setting_and_refusal_is_documented():
    settings = ModelSettings.__struct_fields__ + MetricsSettings.__struct_fields__
    assert not missing("service.md", settings + REASONS)


def test_every_metric_and_alert_is_documented(monitor):
    metrics = re.findall(r"# TYPE stream_gp_(\w+)", generate_latest(monitor.registry).decode())
    alerts = re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/rules.yml").read_text())
    assert not missing("monitoring.md", metrics + alerts)
