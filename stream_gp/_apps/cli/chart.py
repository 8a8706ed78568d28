"""The demo's mistakes as bars that scroll down the terminal."""

from rich.console import Console
from rich.text import Text

from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._apps.monitoring.timeline import entries_after
from stream_gp._engine.counts import bags, mistakes
from stream_gp._engine.site import Site

_WIDTH = 60  # of a bar at 50%
_STYLES = {"placed": "green", "lost": "red", "fault": "red", "edited": "blue"}


class Chart:
    """Prints a bar for every `step` scans, and a line for each rebuild, mishap and alarm."""

    def __init__(self, step: int) -> None:
        self._console = Console(markup=False, highlight=False, soft_wrap=True)
        self._step = step
        self._bags = self._labels = self._mistakes = 0
        self._told: set[str] = set()
        self._event = 0

    def update(self, site: Site) -> None:
        if bags(site.counts) - self._bags >= self._step:
            labels, wrong = site.counts.get("labels", 0), mistakes(site.counts)
            self._bags, rate = (
                bags(site.counts),
                (wrong - self._mistakes) / max(labels - self._labels, 1),
            )
            self._labels, self._mistakes = labels, wrong
            self._bar(rate)
        raised = alarms(site)
        for alarm in raised:
            if alarm.id not in self._told:
                self._note(f"alarm at scan {alarm.bag:,}: {alarm.text}", "red")
        self._told = {alarm.id for alarm in raised}
        for entry in entries_after(site, self._event):
            if entry.event in _STYLES:
                self._note(entry.text, _STYLES[entry.event])
        self._event = site.events.total

    def mishap(self, text: str) -> None:
        self._note(text, "yellow")

    def rebuilt(self, room: str) -> None:
        self._note(f"the {room} is rebuilt", "yellow")

    def _bar(self, rate: float) -> None:
        block = "#" if self._console.options.ascii_only else "▇"
        bar = block * min(_WIDTH, round(2 * rate * _WIDTH))
        self._console.print(Text.assemble(f"{self._bags:>7,}  {rate:>6.1%}  ", (bar, "cyan")))

    def _note(self, text: str, style: str) -> None:
        self._console.print(f"{'':17}{text}", style=style)
