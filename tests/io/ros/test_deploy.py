"""What can be checked of the relay's deployment with no Docker engine and no cluster."""

import re
import shutil
import subprocess

import pytest
import yaml
from prometheus_client import CollectorRegistry, generate_latest
from typer.testing import CliRunner

from stream_gp._apps.cli import app
from stream_gp._apps.relay.metrics import Metrics
from stream_gp._apps.relay.relay import Relay
from stream_gp._apps.relay.settings import ProcessSettings, RelaySettings
from stream_gp._base.settings import flag
from tests.support import require
from tests.support.manual import ROOT


def output(program, *arguments):
    require(shutil.which(program), f"install {program}")
    return subprocess.check_output([program, *arguments], cwd=ROOT / "deploy", text=True)


@pytest.fixture
def route(monkeypatch):
    """What `stream-gp relay` would relay in this environment."""
    routes = []
    monkeypatch.setattr(Relay, "run", lambda relay, stop: routes.append(relay._route))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr("stream_gp._apps.logs.configure", lambda _: None)

    def route(environment):
        assert (
            CliRunner().invoke(app, ["relay", "--metrics-port=0"], env=environment).exit_code == 0
        )
        return routes[0].sources, routes[0].key

    return route


@pytest.mark.slow
def test_the_kubernetes_manifests(route):
    objects = {o["kind"]: o for o in yaml.safe_load_all(output("kustomize", "build", "relay"))}
    assert route(objects["ConfigMap"]["data"]) == (["labels", "ros.odom", "ros.scan"], b"depot")
    pod = objects["Deployment"]["spec"]["template"]
    assert objects["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    assert (
        pod["spec"]["containers"][0]["ports"][0]["containerPort"] == ProcessSettings().metrics_port
    )


@pytest.mark.slow
def test_the_compose_profile(route):
    stack = yaml.safe_load(output("docker-compose", "--profile", "relay", "config"))
    assert route(stack["services"]["relay"]["environment"])[1] == b"depot"


@pytest.mark.slow
def test_the_alerts_pass_their_tests():
    assert "SUCCESS" in output("promtool", "test", "rules", "prometheus/relay.rules.test.yml")


def test_the_manual_and_the_alerts_name_the_real_metrics_and_settings():
    Metrics(registry := CollectorRegistry(), [])
    names = set(re.findall(r"# TYPE (\w+)(?<!_created) ", generate_latest(registry).decode()))
    manual, rules = (ROOT / name for name in ("docs/ros.md", "deploy/prometheus/relay.rules.yml"))
    assert set(re.findall(r"stream_gp_relay_\w+", manual.read_text())) == names
    assert set(re.findall(r"stream_gp_\w+", rules.read_text())) <= names
    settings = RelaySettings.__struct_fields__ + ProcessSettings.__struct_fields__
    assert [name for name in settings if flag(name) not in manual.read_text()] == []
