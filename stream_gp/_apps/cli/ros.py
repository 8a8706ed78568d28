"""`stream-gp ros`."""

import gc
import logging
import signal
import sys
import threading
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_gp._apps import logs
from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._apps.ros.settings import FleetSettings, NodeSettings
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.keys import key_named
from stream_gp._base.settings import ModelSettings

if TYPE_CHECKING:
    from stream_gp._apps.monitoring import Monitor

log = logging.getLogger(__name__)

CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}  # ROS's own arguments


@with_settings
def ros(
    context: typer.Context,
    node: NodeSettings,
    fleet: FleetSettings,
    metrics: MetricsSettings,
    model: ModelSettings,
    load: Annotated[
        Path | None, typer.Option(help="The site to start from.", show_default="the map topic")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(help="Keep the site in this file, and carry on from it.")
    ] = None,
    scan_topic: Annotated[
        list[str] | None, typer.Option(help="The topic of the scans. Repeat it to join lasers.")
    ] = None,
    mounting: Annotated[
        list[str] | None,
        typer.Option(
            help="Where a sensor sits, in place of what /tf says. Repeatable.",
            metavar="[TOPIC=]X,Y,YAW[,flipped]",
        ),
    ] = None,
) -> None:
    """Run a ROS node that says where its robot is: alone, or as one of a fleet.

    ROS's own arguments may follow: --ros-args -r scan:=front_scan, or ROS 1's scan:=front_scan.
    """
    _check(context.args, node, fleet, has_files=bool(load or save), model=model)
    logs.configure(node.log_level)

    from stream_gp._apps.ros.alone import LocalSite
    from stream_gp._apps.ros.fleet import FleetSite
    from stream_gp._apps.ros.graph import join
    from stream_gp._apps.ros.inputs import Inputs
    from stream_gp._apps.ros.link import Link
    from stream_gp._apps.ros.loop import Loop
    from stream_gp._apps.ros.node import Node
    from stream_gp._apps.ros.outputs import Outputs
    from stream_gp._apps.ros.senses import Senses
    from stream_gp._io.ros.clouds import Band
    from stream_gp._io.ros.readings import Mountings

    band = Band.parse(node.height_band) if node.height_band else None
    senses = Senses(Mountings(mounting), prefers_topic=bool(node.odom_topic))
    robot, key = node.robot or "robot", key_named(node.key) if node.key else DEFAULT_KEY
    loop, stop, url = Loop(), threading.Event(), None
    with ExitStack() as stack:
        link: Link
        if fleet.topic:
            link = FleetSite(fleet, key, robot, loop.post)
        else:
            link = LocalSite(model, key, robot, load, save)
            url = _serve(stack, link.monitor, metrics)
        stack.callback(link.close)
        graph = stack.enter_context(closing(join("stream_gp", context.args)))
        logs.configure(node.log_level)  # rospy has put its own handlers in place of ours
        outputs = Outputs(graph, node.rescue)
        stack.callback(outputs.landmark, "")
        core = Node(robot, senses, link, outputs, band, node.rescue)
        inputs = Inputs(graph, core, loop.post, scan_topic or [], node.odom_topic, bool(band))
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        sys.setswitchinterval(0.001)  # a scan passes through several threads
        gc.freeze()  # or a collection would walk all of numba and river, while a scan waits
        log.info("started", extra={"robot": robot, "topic": fleet.topic, "url": url})
        loop.run(graph, core, inputs, outputs, stop)
    log.info("stopped")


def _check(
    arguments: list[str],
    node: NodeSettings,
    fleet: FleetSettings,
    has_files: bool,
    model: ModelSettings,
) -> None:
    for argument in takewhile(lambda each: each != "--ros-args", arguments):
        if ":=" not in argument:
            raise ValueError(f"{argument} is no option of ours, and no remapping")
    if not fleet.topic:
        if fleet != FleetSettings():
            raise ValueError("Kafka's options need --topic; leave them all out to run alone")
    elif has_files or model != ModelSettings():
        raise ValueError(
            "the workers hold a fleet's site: leave out --load, --save and model options"
        )
    elif not node.robot:
        raise ValueError("in a fleet, give each robot a name of its own with --robot")


def _serve(stack: ExitStack, monitor: "Monitor", metrics: MetricsSettings) -> str:
    """A robot must not go without its node because another program has the usual port."""
    import msgspec

    from stream_gp._apps.monitoring import serve_http

    try:
        return stack.enter_context(serve_http(monitor, metrics))
    except OSError:
        if metrics.metrics_port != MetricsSettings().metrics_port:
            raise
        any_port = msgspec.structs.replace(metrics, metrics_port=0)
        return stack.enter_context(serve_http(monitor, any_port))
