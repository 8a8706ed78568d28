"""`stream-gp serve`."""

import ctypes
import gc
import logging
import signal
import sys
import threading

import typer

from stream_gp._apps import logs as _logs
from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.kafka.errors import BrokerError, BugError, Halt
from stream_gp._apps.kafka.settings import GroupSettings, KafkaSettings, WorkerSettings
from stream_gp._base.settings import ModelSettings, SettingsError

log = logging.getLogger(__name__)

_M_ARENA_MAX = -8  # from glibc's malloc.h


@with_settings
def serve(
    kafka: KafkaSettings,
    group: GroupSettings,
    worker: WorkerSettings,
    model: ModelSettings,
    metrics: MetricsSettings,
) -> None:
    """Predict a topic's bags and learn from its labels, exactly once.

    Start more workers in the same group to share the partitions.
    """
    stop, serving = threading.Event(), False

    def on_signal(*_: object) -> None:
        stop.set()
        if not serving:  # nothing to store yet, and compiling may take a minute
            sys.exit()

    signal.signal(signal.SIGTERM, on_signal)
    signal.signal(signal.SIGINT, on_signal)
    _logs.configure(worker.log_level)
    _tune_threads()

    from stream_gp._apps.kafka import edits
    from stream_gp._apps.kafka.session import connect
    from stream_gp._apps.kafka.worker import Worker
    from stream_gp._apps.monitoring import Monitor, serve_http
    from stream_gp._engine import warm_up

    monitor = Monitor(topic=kafka.topic, group=group.group)
    monitor.ready = lambda: False
    monitor.set_state("joining")
    with serve_http(monitor, metrics) as url, connect(kafka, group.group) as session:
        log.info("started", extra={"topic": kafka.topic, "group": group.group, "url": url})
        try:
            monitor.set_state("compiling")
            warm_up(model)  # before joining, so that no partition waits for the compiler
            # A batch is thousands of short-lived objects. By default the collector would walk them
            # again and again, and now and then all of numba and river too.
            gc.freeze()
            gc.set_threshold(100_000)
            serving = True
            monitor.set_state("joining")
            loop = Worker(session, worker, model, monitor)
            monitor.editor = edits.editor(session, loop.partition_of)
            loop.run(stop)
        except Exception as error:
            _log_failure(error)
            raise typer.Exit(1) from error
    log.info("stopped")


def _log_failure(error: Exception) -> None:
    if isinstance(error, Halt | BrokerError | SettingsError):
        log.error("%s", error)
        return
    place = vars(error) if isinstance(error, BugError) else {}
    cause = error.__cause__ if place else error
    log.critical("stopped by a bug in stream-gp: %r", cause, exc_info=cause, extra=place)


def _tune_threads() -> None:
    """Each partition has threads that talk to Kafka, beside the one that computes."""
    sys.setswitchinterval(0.001)  # a commit waits for its turn dozens of times
    threading.stack_size(2 << 20)
    # glibc would give threads heaps of their own, and what one frees no other could use.
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
