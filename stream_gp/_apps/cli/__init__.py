"""The `stream-gp` command."""

import os
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from stream_gp._apps.cli import (
    bounds,
    convert,
    demo,
    evaluate,
    model,
    produce,
    relay,
    ros,
    serve,
    show,
    site,
)


class _Commands(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _hide_flag_types(self, ctx)
        return super().parse_args(ctx, args)


def _hide_flag_types(command: Any, context: Any) -> None:
    """Typer's help shows `<bool>` after a flag, as if it took a value."""
    for parameter in command.get_params(context):
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    for subcommand in getattr(command, "commands", {}).values():
        _hide_flag_types(subcommand, context)


app = typer.Typer(
    cls=_Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
app.command()(demo.demo)
app.command()(evaluate.evaluate)
app.command()(convert.convert)
app.command()(serve.serve)
app.command()(produce.produce)
app.command()(relay.relay)
app.command(context_settings=ros.CONTEXT)(ros.ros)
model.app.command()(show.show)
app.add_typer(model.app, name="model")
app.add_typer(site.app, name="site")
app.command()(bounds.bounds)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"stream-gp {version('stream-gp')}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Online landmark matching on bags of points."""


def main() -> None:
    """Run a command. Bad input and unreachable things end in one line, not a traceback."""
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"stream-gp: {_describe(error)}")


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{os.fsdecode(error.filename)}: {error.strerror}"
    return " ".join(str(error).splitlines())
