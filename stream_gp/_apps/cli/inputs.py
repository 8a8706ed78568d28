"""The input options that `produce`, `evaluate` and `convert` share."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

import typer

from stream_gp._base.settings import variable
from stream_gp._io.files.options import ReadOptions

if TYPE_CHECKING:
    from stream_gp._io.files.records import Item, Record
    from stream_gp._io.files.source import Progress

_Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="Tables, arrays, laser logs, ROS recordings, JSON Lines or folders of them, perhaps "
        "compressed; - is standard input.",
    ),
]
MergeScans = Annotated[
    int,
    typer.Option(
        min=1,
        envvar=variable("merge_scans"),
        help="The worker's own --merge-scans. Above 1, scans are sent untracked.",
        rich_help_panel="Scans",
    ),
]


@dataclass(frozen=True)
class Inputs:
    """Some files, and how to read them."""

    files: Sequence[str]
    options: ReadOptions = field(default_factory=ReadOptions)

    def for_merging(self, scans: int) -> "Inputs":
        """For a model that merges so many scans into a bag."""
        return replace(self, options=replace(self.options, merging=scans > 1))

    def items(self, progress: bool = True) -> Iterator["Item"]:
        """The feed with no label held back, under a progress bar on a terminal."""
        from stream_gp._io.files.feed import read_feed

        if "-" in self.files and (not sys.stdin or sys.stdin.isatty()):
            raise ValueError("nothing is piped to standard input: pipe a file in, or name one")
        with _progress_bar(progress and sys.stderr.isatty()) as report:
            yield from read_feed(self.files, self.options, report)

    def records(self, progress: bool = True) -> Iterator["Record"]:
        """The feed as the service takes it."""
        from stream_gp._io.files.records import as_record, delayed

        return map(as_record, delayed(self.items(progress), self.options.delay))


@contextmanager
def _progress_bar(shown: bool) -> Iterator["Progress | None"]:
    if not shown:
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total
        )


def with_inputs(command: Callable[..., None]) -> Callable[..., None]:
    """Replace the command's `inputs` parameter by the file argument and the input options."""
    shared = {
        name: parameter
        for name, parameter in inspect.signature(ReadOptions).parameters.items()
        if name in ReadOptions.flags()
    }
    files = inspect.Parameter("files", inspect.Parameter.KEYWORD_ONLY, annotation=_Files)
    hints = get_type_hints(command, include_extras=True)
    own = [
        parameter.replace(annotation=hints[name])
        for name, parameter in inspect.signature(command).parameters.items()
        if name != "inputs"
    ]
    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (files, *own, *shared.values())]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        options = ReadOptions(**{name: given.pop(name) for name in shared})
        command(inputs=Inputs(given.pop("files"), options), **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
