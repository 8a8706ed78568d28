"""The demo's mistakes as bars that scroll down the terminal."""

from collections.abc import Container

from rich.console import Console
from rich.text import Text

from stream_gp._monitoring.rolling import describe
from stream_gp._pipeline.counts import mistakes
from stream_gp._pipeline.site import Site

_WIDTH = 60  # of a bar at 50%


class Chart:
    """Prints a bar for every `step` labels, and a line for each change and each alarm."""

    def __init__(self, changes: Container[int], step: int) -> None:
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        self._changes, self._step = changes, step
        self._labels = self._mistakes = 0

    def update(self, model: Site) -> None:
        watch = model.watch
        if watch.labels == self._labels:
            return
        self._labels = watch.labels
        if self._labels % self._step == 0:
            before, self._mistakes = self._mistakes, mistakes(model.counts)
            self._bar((self._mistakes - before) / self._step)
        if self._labels in self._changes:
            self._note("three of the six rooms are rebuilt", "yellow")
        for mark in watch.marks:
            if mark.bag == self._labels:  # the chart runs behind the bags, as the labels do
                self._note(f"alarm at scan {mark.bag:,}: {describe(mark)}", "red")

    def _bar(self, rate: float) -> None:
        block = "#" if self._console.options.ascii_only else "▇"
        bar = block * min(_WIDTH, round(2 * rate * _WIDTH))
        self._console.print(Text.assemble(f"{self._labels:>7,}  {rate:>6.1%}  ", (bar, "cyan")))

    def _note(self, text: str, style: str) -> None:
        self._console.print(f"{'':17}{text}", style=style)
