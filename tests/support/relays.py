"""Relays to test, in this process or in their own."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from prometheus_client import generate_latest

from stream_gp._apps.monitoring import Probes
from stream_gp._apps.relay.relay import Relay
from stream_gp._apps.relay.route import Route
from stream_gp._apps.relay.settings import RelaySettings
from stream_gp._apps.relay.translator import Translator
from stream_gp._io.ros.readings import Mountings
from tests.support import ros
from tests.support.ros import T0
from tests.support.workers import STREAM_GP, Process, series


class Thread:
    """A relay in this process."""

    def __init__(self, site, *suffixes, key=b"depot", group=None, **options):
        self.probes, self._stop = Probes(), threading.Event()
        sources = [site.topic + each for each in suffixes]
        route = Route(sources, key, group or site.group, 6, **options)
        translator = Translator(RelaySettings(), Mountings([]), None)
        relay = Relay(site.settings, route, translator, self.probes)
        self.outcome = ThreadPoolExecutor(1).submit(relay.run, self._stop)
        site.workers.append(self)

    def total(self, name):
        if self.outcome.done():
            self.outcome.result()
        return series(generate_latest(self.probes.registry).decode(), name).get(None, 0)

    def close(self):
        self._stop.set()
        self.outcome.exception(120)

    def stop(self):
        self._stop.set()
        self.outcome.result(120)


class Command(Process):
    """`stream-gp relay`, for signals."""

    def __init__(self, site, *arguments):
        self.log = site.folder / f"relay-{len(site.workers)}.log"
        command = [*STREAM_GP, "relay", "--metrics-port=0", *site.arguments, *arguments]
        with self.log.open("w") as out:
            self.process = subprocess.Popen(command, stdout=out, stderr=out)
        site.workers.append(self)

    def total(self, name):
        return series(self.metrics(), name).get(None, 0)


def scans(robots, steps):
    return [(robot, ros.as_json(ros.scan(T0 + n / 10))) for n in steps for robot in robots]


def messages(site, key=None):
    return [json.loads(each.value) for each in site.read(site.topic) if key in (None, each.key)]


def times(site, robot, key=None):
    own = (each for each in messages(site, key) if each.get("robot") == robot)
    return [round(10 * (each["time"] - T0)) for each in own]
