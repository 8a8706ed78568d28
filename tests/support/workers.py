"""Workers to test, in this process or in their own, and ways to watch them."""

import contextlib
import json
import re
import subprocess
import sys
import threading
import time
import urllib.error
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from stream_gp._apps.kafka.session import connect
from stream_gp._apps.kafka.worker import Worker
from stream_gp._apps.monitoring import Monitor
from tests.support.prometheus import fetch

STREAM_GP = [sys.executable, "-c", "from stream_gp._apps.cli import main; main()"]
_CAP = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30)); "
CAPPED = [*STREAM_GP[:2], _CAP + STREAM_GP[2]]


def until(condition, timeout=180):
    """Poll until the condition is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


def value(worker, name):
    """A metric of a worker, summed over its series."""
    return sum(series(worker.metrics(), f"stream_gp_{name}").values())


def series(text, name):
    """A metric's values in a page of metrics, summed by model (under None if it has none)."""
    values = defaultdict(float)
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            if sample.name == name:
                values[sample.labels.get("model")] += sample.value
    return dict(values)


class Thread:
    """A worker in this process: quick to start, and open to monkeypatching."""

    def __init__(self, site, settings, model):
        self.monitor, self._stop = Monitor(), threading.Event()
        self.monitor.ready = lambda: False

        def run():
            with connect(site.settings, site.group) as session:
                self._worker = Worker(session, settings, model, self.monitor)
                self._worker.run(self._stop)

        self.outcome = ThreadPoolExecutor(1).submit(run)

    def ready(self):
        if self.outcome.done():
            self.outcome.result()
        return self.monitor.ready()

    def metrics(self):
        return generate_latest(self.monitor.registry).decode()

    def stop(self):
        self._stop.set()
        self.outcome.result(120)

    def healthy(self):
        return self.monitor.healthy()

    def crash(self):
        """Stop without the last snapshot."""
        for task in list(self._worker._tasks.values()):
            task.wants_snapshot = lambda _: False
        self.stop()

    def close(self):
        self._stop.set()
        self.outcome.exception(120)


class Process:
    """`stream-gp serve`, for signals."""

    def __init__(self, log, arguments, env=None, program=STREAM_GP):
        self.log = log
        with log.open("w") as out:
            command = [*program, "serve", "--metrics-port=0", *arguments]
            self.process = subprocess.Popen(command, stdout=out, stderr=out, env=env)

    def entries(self, message):
        """The log's entries that hold this text."""
        lines = self.log.read_text().splitlines(keepends=True)
        entries = [json.loads(line) for line in lines if line[0] == "{" and line[-1] == "\n"]
        found = [entry for entry in entries if message in entry["message"]]
        assert found or self.process.poll() is None, "".join(lines)
        return found

    @property
    def url(self):
        return until(lambda: self.entries("started"))[0]["url"]

    def ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with contextlib.suppress(urllib.error.HTTPError):
            return fetch(f"{self.url}/readyz")

    def healthy(self):
        with contextlib.suppress(urllib.error.HTTPError):
            return fetch(f"{self.url}/healthz")

    def peak_megabytes(self):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) >> 10

    def metrics(self):
        return fetch(f"{self.url}/metrics")

    def stop(self):
        self.process.terminate()
        assert self.process.wait(120) == 0, self.log.read_text()

    def close(self):
        self.process.kill()
        self.process.wait()
