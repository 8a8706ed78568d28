"""`stream-gp relay`."""

import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from stream_gp._apps import logs as _logs
from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.kafka.errors import BrokerError, Halt
from stream_gp._apps.kafka.settings import KafkaSettings
from stream_gp._apps.relay.settings import ProcessSettings, RelaySettings
from stream_gp._base.keys import key_named

log = logging.getLogger(__name__)


@with_settings
def relay(
    kafka: KafkaSettings,
    settings: RelaySettings,
    process: ProcessSettings,
    sources: Annotated[
        list[str],
        typer.Option("--from", envvar="STREAM_GP_FROM", help="A topic to read. Repeatable."),
    ],
    group: Annotated[
        str | None,
        typer.Option(help="The relays' consumer group.", show_default="stream-gp-relay.TOPIC:KEY"),
    ] = None,
    mounting: Annotated[
        list[str] | None,
        typer.Option(
            envvar="STREAM_GP_MOUNTING",
            help="Where a sensor sits, by its robot, topic or frame. Repeatable.",
            metavar="[NAME=]X,Y,YAW[,flipped]",
        ),
    ] = None,
    avro_schema: Annotated[
        list[Path] | None, typer.Option(help="The schema of some Avro records. Repeatable.")
    ] = None,
) -> None:
    """Turn the records of robots' bridges into messages on a topic, exactly once.

    Start more relays with the same options to share the partitions.
    """
    from stream_gp._apps.monitoring import Probes, serve_http
    from stream_gp._apps.relay.relay import Relay
    from stream_gp._apps.relay.route import Route
    from stream_gp._apps.relay.translator import Translator
    from stream_gp._io.ros.avro import Avro
    from stream_gp._io.ros.readings import Mountings

    former = None if group else f"stream-gp-relay.{kafka.topic}"
    group = group or f"{former}:{settings.key or 'default'}"
    key = key_named(settings.key) if settings.key else None
    route = Route(sorted(set(sources)), key, group, process.session_timeout, settings.start, former)
    translator = Translator(
        settings, Mountings(mounting), Avro(avro_schema) if avro_schema else None
    )
    probes = Probes(topic=kafka.topic, group=group)
    loop = Relay(kafka, route, translator, probes)

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    _logs.configure(process.log_level)
    with serve_http(probes, MetricsSettings(process.metrics_host, process.metrics_port)) as url:
        log.info("started", extra={"topic": kafka.topic, "group": group, "url": url})
        try:
            loop.run(stop)
        except (Halt, BrokerError) as error:
            log.error("%s", error)
            raise typer.Exit(1) from error
        except Exception as error:
            log.critical("stopped by a bug in stream-gp: %r", error, exc_info=error)
            raise typer.Exit(1) from error
    log.info("stopped")
