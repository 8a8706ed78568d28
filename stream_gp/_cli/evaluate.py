"""`stream-gp evaluate`: test-then-train on a file, exactly as the service would."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from stream_gp._cli.inputs import Inputs, with_inputs
from stream_gp._cli.options import with_settings
from stream_gp._settings import ModelSettings

if TYPE_CHECKING:
    from stream_gp._pipeline import Pipeline
    from stream_gp.datasets._records import Record

_REFUSALS_SHOWN = 10


@with_settings
@with_inputs
def evaluate(
    inputs: Inputs,
    settings: ModelSettings,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    predictions: Annotated[
        Path | None, typer.Option(help="Write what `serve` would publish, as JSON Lines.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the mistakes and what was learned (.png, .svg, .pdf).")
    ] = None,
) -> None:
    """Predict each bag of a file, then learn from its label, and count the mistakes."""
    from stream_gp._cli.report import print_summary, summarise
    from stream_gp._pipeline import Pipeline

    _check_outputs(Path(inputs.files[0]), predictions, plot)
    pipeline = Pipeline(settings)
    with ExitStack() as stack:
        out = None
        for line in _predict(pipeline, inputs.for_merging(settings.merge_scans).records()):
            if predictions:  # opened late, so that a bad input file spoils no earlier output
                out = out or stack.enter_context(predictions.open("wb"))
                out.write(line + b"\n")
    summary = summarise(pipeline)
    if not summary["bags"]:
        raise ValueError(f"{', '.join(inputs.files)} has no bag that can be used")
    if as_json:
        print(json.dumps(summary))
    else:
        print_summary(summary)
    if plot:
        from stream_gp._monitoring.plot import save_plot

        save_plot(pipeline, plot)


def _check_outputs(source: Path, predictions: Path | None, plot: Path | None) -> None:
    """Fail now, and not after a long run."""
    for path in filter(None, (predictions, plot)):
        if str(path) == "-":
            raise ValueError("standard output holds the summary: name a file to write to")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and source.exists() and path.samefile(source):
            raise ValueError(f"{path} is the input file, and would be overwritten")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("the name for --plot must end in .png, .svg or .pdf")
    if plot and not find_spec("matplotlib"):
        raise ValueError("--plot needs matplotlib: pip install matplotlib")


def _predict(pipeline: "Pipeline", records: Iterable["Record"]) -> Iterator[bytes]:
    """Each prediction as a line of JSON, with its record's key as a field if it has one."""
    from stream_gp._pipeline import Prediction, Refusal

    refused = 0
    for number, (key, value) in enumerate(records, 1):
        result = pipeline.process(key, value)
        if isinstance(result, Prediction):
            field = f'"key":{json.dumps(key.decode())},'.encode() if key else b""
            yield b"{" + field + result.value[1:]
        elif isinstance(result, Refusal) and (refused := refused + 1) <= _REFUSALS_SHOWN:
            print(f"record {number} refused ({result.reason}): {result.detail}", file=sys.stderr)
