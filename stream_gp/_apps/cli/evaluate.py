"""`stream-gp evaluate`: test-then-train on files, exactly as the service would."""

import json
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from stream_gp._apps.cli.inputs import Inputs, with_inputs
from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.cli.results import EVENTS, PLOT, PREDICTIONS, Watcher, check_apart, lines_to
from stream_gp._base.keys import key_named
from stream_gp._base.settings import ModelSettings, read_file, resolve


def _flag(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Workbench", **more)


@with_settings
@with_inputs
def evaluate(
    context: typer.Context,
    inputs: Inputs,
    settings: ModelSettings,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    predictions: Annotated[
        Path | None, typer.Option(help="Write what `serve` would publish, as JSON Lines.")
    ] = None,
    events: Annotated[
        Path | None, typer.Option(help="Write the events, such as `entered`, as JSON Lines.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the mistakes and what was learned (.png, .svg, .pdf).")
    ] = None,
    save: Annotated[Path | None, _flag("Keep the model, for --load or `model seed`.")] = None,
    key: Annotated[str | None, _flag("The model to save, if the feed has several keys.")] = None,
    load: Annotated[Path | None, _flag("Start from a saved model, with its settings.")] = None,
    no_learning: Annotated[bool, _flag("Only score the loaded model.", "--no-learning")] = False,
    shuffle: Annotated[
        int | None, _flag("Take the bags in a random order.", min=0, metavar="SEED")
    ] = None,
    passes: Annotated[int, _flag("Learn each bag so many times. The first is scored.", min=1)] = 1,
    folds: Annotated[int | None, _flag("Cross-validate over so many random folds.", min=2)] = None,
) -> None:
    """Predict each bag, then learn from its label, and count the mistakes."""
    from stream_gp._apps.cli.report import print_summary
    from stream_gp._apps.workbench import saved
    from stream_gp._apps.workbench.experiment import Experiment

    outputs = {"--predictions": predictions, "--events": events, "--plot": plot, "--save": save}
    _check_outputs(inputs, outputs)
    if key is not None and not save:
        raise ValueError("--key chooses the model for --save")
    model = saved.SavedModel(load) if load else None
    if model:
        config = context.params["config"]
        fallbacks = model.settings() | (read_file(Path(config)) if config else {})
        settings = resolve(ModelSettings, context.params, fallbacks)
        model.check(settings)
        inputs = replace(inputs, options=model.shaped(inputs.options))
    inputs = inputs.for_merging(settings.merge_scans)
    options = inputs.options
    experiment = Experiment(
        settings,
        start=model.file.dumps() if model else None,
        learning=not no_learning,
        delay=options.delay,
        shuffle=shuffle,
        passes=passes,
        folds=folds,
        wants_model=bool(save or plot),
        is_drive=bool(options.merging or options.landmark or options.label_file),
    )
    with lines_to(predictions, PREDICTIONS) as publish, lines_to(events, EVENTS) as publish_event:
        watcher = Watcher(publish, with_trails=bool(plot))
        outcome, pipeline = experiment.run(inputs.items(), watcher, publish_event)
        summary = outcome.summary()
        if not summary["bags"]:
            raise ValueError(f"{', '.join(inputs.files)} has no bag that can be used")
        if model:
            model.check_used(watcher.any_tracked, watcher.any_untracked)
    if model and summary["labelled"]:
        summary["warnings"] += model.warnings(options)
    if as_json:
        print(json.dumps(summary))
    else:
        print_summary(summary, folds, passes)
    for warning in summary["warnings"]:
        print(f"warning: {warning}", file=sys.stderr)
    if save:
        saved.save(pipeline, key_named(key) if key else None, options, save)
    if plot:
        from stream_gp._apps.monitoring.plot import save_plot

        with TemporaryDirectory() as folder:
            save_plot(pipeline, drawn := Path(folder, plot.name), watcher.trails)
            PLOT.write(plot, drawn.read_bytes())


def _check_outputs(inputs: Inputs, outputs: dict[str, Path | None]) -> None:
    """Fail now, and not after a long run. The saved model may replace the loaded one."""
    from stream_gp._storage.model_files import MODEL

    kinds = {"--predictions": PREDICTIONS, "--events": EVENTS, "--plot": PLOT, "--save": MODEL}
    given = {flag: path for flag, path in outputs.items() if path}
    sources = [*inputs.files, inputs.options.label_file, inputs.options.odometry_log]
    check_apart(given, filter(None, sources))
    if plot := given.get("--plot"):
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError("the name for --plot must end in .png, .svg or .pdf")
        if not find_spec("matplotlib"):
            raise ValueError("--plot needs matplotlib: pip install matplotlib")
    for flag, path in given.items():
        kinds[flag].check(path)
