"""A real Apache Kafka on loopback, of one node or three, run from its Maven artifacts.

`python -m tests.support.broker` keeps one in the foreground, on port $KAFKA_PORT or 9092.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.ports import reserve_port

VERSION = "4.1.1"
HOW_TO_GET = "Kafka needs Java 17 and Maven (on Debian: apt-get install default-jre-headless maven)"

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>stream_gp</groupId><artifactId>broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId><version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.logging.log4j</groupId>
      <artifactId>log4j-slf4j-impl</artifactId><version>2.24.3</version>
    </dependency>
  </dependencies>
</project>
"""

_LOGGING = """
appender.out.type=Console
appender.out.name=out
appender.out.layout.type=PatternLayout
appender.out.layout.pattern=%d %p %c %m%n
rootLogger.level=WARN
rootLogger.appenderRef.out.ref=out
"""

_ONE_NODE = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "log.cleaner.dedupe.buffer.size": 16 << 20,
}

_THREE_NODES = {
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "auto.leader.rebalance.enable": "false",  # the tests move the leaders
    # A broker that is dead or frozen loses its partitions after this, and not after 9 s.
    "broker.session.timeout.ms": 4000,
    "broker.heartbeat.interval.ms": 500,
    "replica.lag.time.max.ms": 5000,
}


def available():
    return bool(shutil.which("java") and (_cache().is_dir() or shutil.which("mvn")))


def _cache():
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return root / "stream_gp" / f"kafka-{VERSION}"


def jars():
    """The folder of Kafka's jars. It appears whole or not at all."""
    cache = _cache()
    if not cache.is_dir():
        print(f"Fetching Apache Kafka {VERSION} with Maven into {cache}", file=sys.stderr)
        cache.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache.parent) as work:
            Path(work, "pom.xml").write_text(_POM)
            goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
            _run(["mvn", "-B", "-q", *goal, "-DoutputDirectory=jars"], cwd=work)
            with contextlib.suppress(OSError):  # another process was quicker
                Path(work, "jars").rename(cache)
    return cache


def _run(command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


class Broker:
    """A context manager. `listeners` maps further security protocols to their ports."""

    def __init__(self, port=None, listeners=None, properties=None, quorum=None, plugins=None):
        """`quorum` makes it one of several nodes: its number, and every controller's address."""
        self.port = port or reserve_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None
        self._plugins = [plugins] if plugins else []  # a folder of classes
        self.number, voters = quorum or (1, {1: f"127.0.0.1:{reserve_port()}"})
        controller = voters[self.number]
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        public = ",".join(f"{protocol}://127.0.0.1:{port}" for protocol, port in ports.items())
        self._properties = {
            **_ONE_NODE,
            "log.dirs": "data",
            "node.id": self.number,
            "controller.quorum.voters": ",".join(f"{n}@{each}" for n, each in voters.items()),
            "listeners": f"{public},CONTROLLER://{controller}",
            "advertised.listeners": public,
            "listener.security.protocol.map": ",".join(
                ["CONTROLLER:PLAINTEXT", *(f"{protocol}:{protocol}" for protocol in ports)]
            ),
            **(properties or {}),
        }

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="stream_gp-kafka-"))
        try:
            self._format()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        """Start on the data that the last run left, and wait until clients are served."""
        if self._listening():
            raise RuntimeError(f"port {self.port} is in use: set KAFKA_PORT to another")
        log = self._folder / "broker.log"
        with log.open("w") as out:
            command = self._java("kafka.Kafka", "server.properties")
            self.process = subprocess.Popen(command, cwd=self._folder, stdout=out, stderr=out)
        deadline = time.monotonic() + 180
        while not self._listening():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-4000:]}")
            time.sleep(0.1)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def _format(self):
        lines = (f"{name}={value}\n" for name, value in self._properties.items())
        (self._folder / "server.properties").write_text("".join(lines))
        (self._folder / "log4j2.properties").write_text(_LOGGING)
        options = ["--cluster-id=c3RyZWFtX2dwIHRlc3RzLg", "--config=server.properties"]
        _run(self._java("kafka.tools.StorageTool", "format", *options), cwd=self._folder)

    def _java(self, *arguments):
        # One compiler tier and one collector thread start soonest, and leave the cores to clients.
        small = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
        logging = "-Dlog4j2.configurationFile=log4j2.properties"
        classes = [jars() / "*", *self._plugins]
        return ["java", *small, logging, "-cp", os.pathsep.join(map(str, classes)), *arguments]

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Brokers:
    """A context manager for a cluster of three, each of them a controller too."""

    def __init__(self):
        voters = {number: f"127.0.0.1:{reserve_port()}" for number in (1, 2, 3)}
        self.nodes = {n: Broker(properties=_THREE_NODES, quorum=(n, voters)) for n in voters}
        self.address = ",".join(node.address for node in self.nodes.values())

    def __enter__(self):
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(3) as pool:
            list(pool.map(stack.enter_context, self.nodes.values()))  # none starts without a quorum
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()


def main():
    if not available():
        sys.exit(HOW_TO_GET)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with Broker(int(os.environ.get("KAFKA_PORT") or 9092)) as broker:
            print(f"Kafka {VERSION} is ready on {broker.address}. Ctrl-C stops it.", flush=True)
            sys.exit(f"Kafka stopped with status {broker.process.wait()}")
    except KeyboardInterrupt:
        pass
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
