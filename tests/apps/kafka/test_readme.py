"""The README's walk from a laser log to Prometheus, as typed but for the port numbers."""

import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from kafka import KafkaConsumer

from tests.support import require
from tests.support.broker import HOW_TO_GET, available
from tests.support.manual import ROOT, activated, blocks
from tests.support.ports import reserve_port
from tests.support.workers import until


def test_a_real_laser_log_goes_through_kafka_to_prometheus(data, tmp_path):
    require(available(), HOW_TO_GET)
    require(shutil.which("prometheus"), "install Prometheus (apt install prometheus)")
    ports = {usual: str(reserve_port()) for usual in ("9092", "9090", "9464")}
    variables = activated(
        KAFKA_PORT=ports["9092"], STREAM_GP_METRICS_PORT=ports["9464"], STREAM_GP_DATA=str(data)
    )

    def moved(text):
        return re.sub("|".join(ports), lambda match: ports[match[0]], text)

    def shell(text, **options):
        return subprocess.Popen(
            ["sh", "-ec", text], cwd=tmp_path, env=variables, text=True, **options
        )

    def output(text):
        return shell(text, stdout=subprocess.PIPE).communicate()[0]

    config = (
        shutil.copytree(ROOT / "deploy/prometheus", tmp_path / "deploy/prometheus") / "local.yml"
    )
    config.write_text(moved(config.read_text()))
    servers, feed, query = (
        moved(t) for _, t in blocks(ROOT / "README.md", "sh") if "127.0.0.1" in t
    )
    make_kafka, *others = servers.splitlines()
    installed = f"--silent -C '{ROOT}' --old-file .venv/.dev BIN='{Path(sys.executable).parent}'"

    with ExitStack() as stack:

        def start(command, **options):
            process = stack.enter_context(shell(f"exec {command}", **options))
            stack.callback(process.terminate)
            return process

        assert (
            "is ready"
            in start(f"{make_kafka} {installed}", stdout=subprocess.PIPE).stdout.readline()
        )
        for command in others:
            start(command)
        summary = output(f"{feed.rstrip()} --predictions expected.jsonl")
        mistakes = re.search(r"^mistakes +([\d,]+)", summary, re.MULTILINE)[1].replace(",", "")
        until(lambda: f"=> {mistakes} @" in output(query))
        counted = query.replace("stream_gp_cumulative_mistakes", "'sum(stream_gp_mistakes_total)'")
        assert f"=> {mistakes} @" in output(counted)

        expected = (tmp_path / "expected.jsonl").read_bytes().splitlines()
        consumer = KafkaConsumer(
            "scans.predictions",
            bootstrap_servers=f"127.0.0.1:{ports['9092']}",
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            consumer_timeout_ms=5000,
        )
        stack.callback(consumer.close)
        assert [record.value for record in consumer] == expected
        assert len(expected) == 2672
        never = re.search(r"^never matching +(\d+)", summary, re.MULTILINE)[1]
        assert 0 < int(mistakes) < int(never) / 2
