"""`stream-gp demo`: a simulated fleet through the service's own processing."""

import secrets
import signal
import time
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.http_settings import MetricsSettings
from stream_gp._base.settings import ModelSettings

if TYPE_CHECKING:
    from stream_gp._apps.monitoring import EditInbox, Monitor
    from stream_gp._engine import Pipeline

_BAR = 200  # scans in one bar of the chart, unless that would give far more bars than _BARS
_BARS = 25
_RATE = 120  # scans a second, which is ten times as fast as the robots take them

_INTRODUCTION = """\
Three simulated robots share a building. They have no compass and no map, and their wheels drift.
The model starts empty, and learns the rooms' names from labels that come late. Now and then a room
gets new furniture, a robot is carried off, or a scanner freezes. Each should be noticed.
"""


@with_settings
def demo(
    settings: ModelSettings,
    metrics: MetricsSettings,
    bags: Annotated[
        int | None, typer.Option(min=1, help="Run this many bags at full speed, and exit.")
    ] = None,
) -> None:
    """Watch a simulated fleet learn a building, and notice what goes wrong."""
    if settings.classifier != "landmark" or settings.merge_scans > 1:
        raise ValueError("the demo's feed needs --classifier landmark and --merge-scans 1")
    print(_INTRODUCTION, flush=True)

    from stream_gp._apps.cli.report import print_summary
    from stream_gp._apps.monitoring import EditInbox, Monitor
    from stream_gp._apps.workbench.outcome import Outcome
    from stream_gp._engine import Pipeline
    from stream_gp._engine.warming import warm_up_tracking

    pipeline, monitor = Pipeline(settings), Monitor()
    monitor.attach(0, pipeline)
    monitor.editor = (inbox := EditInbox()).submit
    monitor.ready = lambda: monitor.phase.name == "serving"
    monitor.set_state("compiling")
    with ExitStack() as stack:
        made_up = None if metrics.operator_token else secrets.token_urlsafe(16)
        url = _listen(stack, monitor, metrics, made_up or metrics.operator_token)
        print(f"Status page  {url}/")
        if made_up:
            print(f"To edit      {url}/#token={made_up}")
        print(f"Metrics      {url}/metrics\n")
        print(
            "Compiling the kernels. The first run takes up to a minute. Ctrl-C stops.", flush=True
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            warm_up_tracking(settings)
            monitor.set_state("serving")
            print(f"\n{'scans':>7}  {'wrong':>6}", flush=True)
            _drive(pipeline, monitor, inbox, bags)
    print()
    outcome = Outcome(settings, learns=True, is_drive=True)
    outcome.add(pipeline)
    print_summary(outcome.summary())


def _listen(
    stack: ExitStack, monitor: "Monitor", metrics: MetricsSettings, token: str | None
) -> str:
    """A demo should start even if a worker already has the usual port."""
    from stream_gp._apps.monitoring import serve_http

    wanted = replace(metrics, operator_token=token)
    try:
        return stack.enter_context(serve_http(monitor, wanted))
    except OSError:
        if wanted != MetricsSettings(operator_token=token):
            raise
        return stack.enter_context(serve_http(monitor, replace(wanted, metrics_port=0)))


def _drive(pipeline: "Pipeline", monitor: "Monitor", inbox: "EditInbox", bags: int | None) -> None:
    from stream_gp._apps.cli.chart import Chart
    from stream_gp._apps.cli.tour import KEY, tour
    from stream_gp._engine import Refusal

    def process(key: bytes, record: bytes) -> object:
        started = time.monotonic()
        result = pipeline.process(key, record, time.time())
        monitor.committed(0, [time.monotonic() - started])
        return result

    chart = Chart(step=_BAR * max(1, (bags or 0) // (_BARS * _BAR)))
    due = time.monotonic()
    for records, rebuilt in tour(bags, on_mishap=chart.mishap):
        if rebuilt:
            chart.rebuilt(rebuilt)
        for record in records:
            result = process(KEY, record)
            # A label may be refused for good reason, as when its robot was never placed.
            if isinstance(result, Refusal) and (
                record is records[0] or result.reason == "too_many_landmarks"
            ):
                raise ValueError(f"the demo's feed does not fit these settings: {result.detail}")
            chart.update(pipeline.models[KEY])
        inbox.apply(process)
        if not bags:
            now = time.monotonic()
            due = max(due + 1 / _RATE, now)
            time.sleep(due - now)
