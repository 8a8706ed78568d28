"""What can be checked of deploy/ with no Docker engine and no cluster."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._base.settings import resolve, variable
from tests.support import require
from tests.support.workers import series, until

DEPLOY = Path(__file__).parents[3] / "deploy"


def render(program, *arguments):
    require(shutil.which(program), f"install {program} (conda-forge has it)")
    return list(yaml.safe_load_all(subprocess.check_output([program, *arguments])))


@pytest.fixture(scope="module")
def services():
    return render("docker-compose", "--file", DEPLOY / "compose.yaml", "config")[0]["services"]


def assert_valid_settings(environment, monkeypatch):
    names = KafkaSettings.__struct_fields__ + MetricsSettings.__struct_fields__
    assert environment.keys() <= set(map(variable, names))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert resolve(KafkaSettings, {}, {}).topic


def test_the_compose_stack(services, monkeypatch):
    assert services.keys() == {"kafka", "worker", "feed", "prometheus", "grafana"}
    assert_valid_settings(services["worker"]["environment"], monkeypatch)
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        mounts = [each for each in service.get("volumes", []) if each["type"] == "bind"]
        assert all(Path(mount["source"]).exists() for mount in mounts)


def test_the_compose_feed_is_served(services, site):
    (command,) = services["feed"]["command"]
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
        "STREAM_GP_BOOTSTRAP_SERVERS": site.broker.address,
        "STREAM_GP_TOPIC": site.topic,
    }
    worker, command = site.serve(), command.replace("/opt/", "")
    with subprocess.Popen(
        command, shell=True, cwd=DEPLOY, env=environment, start_new_session=True
    ) as feed:
        try:
            until(lambda: series(worker.metrics(), "stream_gp_labels_total").get("robot"))
        finally:
            os.killpg(feed.pid, signal.SIGKILL)
    assert series(worker.metrics(), "stream_gp_robots")["robot"] == 6
    assert series(worker.metrics(), "stream_gp_rejected_total") == {None: 0}


def test_the_kubernetes_manifests(monkeypatch):
    objects = {each["kind"]: each for each in render("kustomize", "build", DEPLOY / "kubernetes")}
    assert_valid_settings(objects["ConfigMap"]["data"], monkeypatch)
    pod = objects["Deployment"]["spec"]["template"]
    assert objects["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    (worker,) = pod["spec"]["containers"]
    assert worker["envFrom"][0]["configMapRef"]["name"] == objects["ConfigMap"]["metadata"]["name"]
    assert worker["ports"][0]["containerPort"] == MetricsSettings().metrics_port
    assert worker["livenessProbe"]["httpGet"]["path"] == "/healthz"
    assert worker["readinessProbe"]["httpGet"]["path"] == "/readyz"
    assert worker["resources"]["limits"].keys() == {"cpu", "memory"}
    user = pod["spec"]["securityContext"]["runAsUser"]
    assert user and f"\nUSER {user}\n" in (DEPLOY / "Dockerfile").read_text()


@pytest.mark.slow
def test_the_script_that_warms_the_image_runs():
    subprocess.run([sys.executable, DEPLOY / "warm.py"], check=True)
