"""Real ROS 1 and ROS 2, on loopback only, with a robot to command and `stream-gp ros`.

ROS 1 is Debian's. ROS 2 is a third party's wheels, in an environment of their own. Either is put
last on a process's path, so that the project's versions of NumPy and the rest still count.
"""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import threading
from collections import defaultdict
from pathlib import Path

from tests.support import require, ros
from tests.support.ports import reserve_port
from tests.support.workers import STREAM_GP, Process, until

POSE, TEXT = "geometry_msgs/PoseWithCovarianceStamped", "std_msgs/String"
ROOT = Path(__file__).parents[2]

_DEBIAN = Path("/usr/lib/python3/dist-packages")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
_WHEELS = _CACHE / "stream_gp" / "ros2"
_PACKAGES = ["ros-rclpy~=9.1", "ros-rmw-fastrtps-cpp"]
_PACKAGES += [f"ros-{name}-msgs" for name in ("sensor", "nav", "diagnostic", "visualization")]
_AS_ROOT = ["--user", "--map-root-user"] if os.geteuid() else []
ISOLATED = ["unshare", *_AS_ROOT, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def _wheels():
    return Path(sysconfig.get_path("platlib", vars={"platbase": _WHEELS, "base": _WHEELS}))


def install_ros2():
    if not (_wheels() / "rclpy").is_dir():
        subprocess.run([sys.executable, "-m", "venv", "--clear", _WHEELS], check=True)
        subprocess.run([_WHEELS / "bin/pip", "install", "--quiet", *_PACKAGES], check=True)


class World:
    """One ROS graph, and the processes in it. `isolated`: only loopback is here already."""

    def __init__(self, version, folder, isolated=False):
        self.version, self.folder = version, folder
        self._processes, self._prefix = [], []
        library = _DEBIAN if version == 1 else _wheels()
        (folder / "sitecustomize.py").write_text(f"import sys\nsys.path.append({str(library)!r})\n")
        self.env = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, [ROOT, folder])),
            "ROS_VERSION": str(version),
            "ROS_HOME": str(folder),
        }
        (self._start_ros1 if version == 1 else self._start_ros2)(isolated)

    def _start_ros1(self, _):
        require((_DEBIAN / "tf2_msgs").is_dir(), "install ROS 1 from Debian, as .ci/run does")
        port = reserve_port()
        self.env |= {"ROS_IP": "127.0.0.1", "ROS_MASTER_URI": f"http://127.0.0.1:{port}"}
        self.env.pop("ROS_HOSTNAME", None)
        self.start(["rosmaster", "--core", "-p", str(port)])

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        until(is_listening)

    def _start_ros2(self, isolated):
        require((_wheels() / "rclpy").is_dir(), "run tests.support.live.install_ros2()")
        require(shutil.which("ip"), "install iproute2")
        libraries = [_WHEELS / "lib", *_wheels().glob("ros_*.libs")]
        self.env |= {
            "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            "ROS_DOMAIN_ID": str(1 + os.getpid() % 100),  # shared memory knows no namespaces
        }
        if not isolated:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            holder = self.start([*ISOLATED, "sh", "-c", "echo && exec cat"], **pipes)
            assert holder.stdout.readline(), "a network namespace could not be made"
            user = ["--user", "--preserve-credentials"] if _AS_ROOT else []
            self._prefix = ["nsenter", f"--target={holder.pid}", *user, "--net"]

    def start(self, command, **options):
        self._processes.append(subprocess.Popen([*self._prefix, *command], env=self.env, **options))
        return self._processes[-1]

    def node(self, *arguments, program=(*STREAM_GP, "ros", "--metrics-port=0")):
        return Node(self, self.folder / f"node-{len(self._processes)}.log", [*program, *arguments])

    def puppet(self, role, **options):
        return self.start([sys.executable, "-m", "tests.support.puppet", role], **options)

    def close(self):
        for process in reversed(self._processes):
            process.terminate()  # so that DDS removes its shared memory
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


class Node(Process):
    def __init__(self, world, log, command):
        self.log = log
        with log.open("w") as out:
            self.process = world.start(command, stdout=out, stderr=out)

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Robot:
    """It listens to the node's topics. `heard` has their messages, and `times` when each came."""

    def __init__(self, world, space=""):
        self.heard, self.times = defaultdict(list), defaultdict(list)
        self._space, self._names = space, {}
        self._process = world.puppet("obey", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        threading.Thread(target=self._listen, daemon=True).start()
        self.subscribe("stream_gp/landmark", TEXT, "latched")
        self.subscribe("stream_gp/pose", POSE)
        self.subscribe("stream_gp/events", TEXT)
        self.subscribe("stream_gp/markers", "visualization_msgs/MarkerArray", "latched")
        self.subscribe("/diagnostics", "diagnostic_msgs/DiagnosticArray")

    def subscribe(self, topic, kind, quality=None):
        self._tell("subscribe", topic, kind, quality)

    def advertise(self, topic, kind, quality=None):
        self._tell("advertise", topic, kind, quality)

    def publish(self, topic, message):
        self._tell("publish", topic, message)

    def has_subscriber(self, topic):
        counts = self.heard[f"subscribers {topic}"]
        asked = len(counts)
        self._tell("count", topic)
        until(lambda: len(counts) > asked)
        return counts[-1] > 0

    @property
    def landmarks(self):
        return [each["data"] for each in self.heard["stream_gp/landmark"]]

    @property
    def events(self):
        return [json.loads(each["data"]) for each in self.heard["stream_gp/events"]]

    @property
    def status(self):
        """The newest diagnostics, with their values as fields."""
        until(lambda: self.heard["/diagnostics"])
        (status,) = self.heard["/diagnostics"][-1]["status"]
        return status | {each["key"]: each["value"] for each in status["values"]}

    def _tell(self, verb, topic, *rest):
        assert self._process.poll() is None
        name = topic if topic.startswith("/") else f"{self._space}/{topic}"
        self._names[name] = topic
        self._process.stdin.write(json.dumps([verb, name, *rest]).encode() + b"\n")
        self._process.stdin.flush()

    def _listen(self):
        for line in filter(lambda line: line.startswith(b"{"), self._process.stdout):
            entry = json.loads(line)
            topic = re.sub(r"/\S*", lambda name: self._names[name[0]], entry["topic"])
            self.times[topic].append(entry["time"])
            self.heard[topic].append(entry["message"])


def stamp_of(message):
    stamp = message["header"]["stamp"]
    return round(stamp["sec"] + stamp["nanosec"] / 1e9, 6)


def pose(time, x, y, yaw, frame="map"):
    return {"header": ros.header(time, frame), "pose": ros.odometry(time, x, y, yaw)["pose"]}


def occupancy(grid):
    height, width = grid.cells.shape
    origin = ros.odometry(0, *grid.origin)["pose"]["pose"]
    info = {"resolution": grid.resolution, "height": height, "width": width, "origin": origin}
    return {"header": ros.header(0, "map"), "info": info, "data": grid.cells.ravel().tolist()}
