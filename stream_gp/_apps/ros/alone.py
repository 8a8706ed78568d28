"""A site in the node's own process."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from threading import Thread
from typing import TypeVar

import msgspec

from stream_gp._apps.monitoring import EditInbox, Monitor
from stream_gp._apps.ros.link import Level, Plan, Problem, Reply, Request
from stream_gp._apps.ros.saving import Saver
from stream_gp._base.events import BagLabel
from stream_gp._base.floor import OccupancyMap
from stream_gp._base.settings import ModelSettings
from stream_gp._engine import DroppedLabel, Notice, Pipeline, Refusal
from stream_gp._engine.warming import warm_up_tracking
from stream_gp._site.plan.floor_plan import FloorPlan
from stream_gp._site.site import TrackedSite
from stream_gp._storage.model_files import ModelFile

log = logging.getLogger(__name__)

T = TypeVar("T")

_PLAN_SECONDS = 1  # the least between two tracings of the landmarks
_PLAN_REST = 100  # or this many times as long as the last took


class LocalSite:
    """It starts from `save` if that holds a model, or else from `load`, the map or nothing."""

    is_remote, has_events = False, True

    def __init__(
        self, settings: ModelSettings, key: bytes, robot: str, load: Path | None, save: Path | None
    ) -> None:
        if not settings.allows_tracking:
            raise ValueError("the node needs --classifier landmark and --merge-scans 1")
        self._saver = Saver(save, lambda: self._pipeline.export(key))
        if self._saver.has_model or load == save:
            load = (
                save if self._saver.has_model else None
            )  # or a restart would lose what it learned
        self._key, self._robot = key, robot
        self._pipeline = _loaded(settings, key, load) if load else Pipeline(settings)
        self._pipeline.listener = self._hear
        self._replies: list[Reply] = []
        self._has_start = bool(load)  # it is settled what the site starts from
        self._takes_map = not load  # until it has been taught something
        self._warming = _in_background(lambda: warm_up_tracking(settings))
        self._importing: Future[ModelFile] | None = None
        self._map_fault = ""
        self._plan, self._is_drawn, self._draw_at = Plan({}, {}), False, 0.0
        self._drawing: Future[tuple[Plan, float]] | None = None
        self._edits = EditInbox()
        self.monitor = Monitor()
        self.monitor.attach(0, self._pipeline)
        self.monitor.editor, self.monitor.ready = self._edits.submit, lambda: self.is_ready
        self.monitor.set_state("compiling")

    @property
    def is_ready(self) -> bool:
        return self._has_start and self._warming.done()

    def send(self, request: Request) -> None:
        started = time.monotonic()
        outcome = self._pipeline.apply(self._key, request, time.time())
        if outcome is not None:
            self._replies.append(outcome)
        if isinstance(request, BagLabel) and outcome is None:
            self._note_teaching()
        self._saver.note_change()
        self.monitor.committed(0, [time.monotonic() - started])

    def replies(self) -> list[Reply]:
        replies, self._replies = self._replies, []
        return replies

    def tick(self, expects_map: bool | None) -> None:
        if not self._warming.done():
            return
        self._warming.result()
        if self._importing and self._importing.done():
            self._adopt_map(self._importing)
        self._has_start |= expects_map is False and not self._importing
        self._edits.apply(self._edit)
        self._saver.tick()
        self.monitor.set_state("serving" if self.is_ready else "restoring")
        self.monitor.beat()

    def offer(self, grid: OccupancyMap) -> None:
        """A map that comes late still replaces a site that has no landmark yet."""
        if self._takes_map and not self._importing:
            self._importing = _in_background(lambda: _imported(grid))

    def plan(self) -> Plan:
        """The latest that has been drawn. Tracing many landmarks would hold up the scans."""
        if self._drawing and self._drawing.done():
            (self._plan, self._draw_at), self._drawing = self._drawing.result(), None
        site = self._pipeline.models.get(self._key)
        is_due = not (self._is_drawn or self._drawing) and time.monotonic() > self._draw_at
        if is_due and self.is_ready and site and site.tracker:
            changes = {c.number: c.at for c in site.tracker.changes if c.status == "open"}
            floor, self._is_drawn = site.tracker.floor_plan(), True
            self._drawing = _in_background(lambda: _drawn(floor, changes))
        return self._plan

    def problems(self) -> list[Problem]:
        found = [
            Problem(Level.ERROR, text) for text in (self._saver.fault, self._map_fault) if text
        ]
        if not self._warming.done():
            found += [
                Problem(Level.WARN, "waiting for the compiler; the first start takes a minute")
            ]
        elif not self._has_start:
            found += [Problem(Level.WARN, "waiting for the map")]
        return found

    def close(self) -> None:
        self.monitor.set_state("stopping")
        self._saver.close()

    def _hear(self, notice: Notice) -> None:
        if isinstance(notice, DroppedLabel):
            self._replies.append(notice.refusal)
        elif notice.robot in (None, self._robot):
            self._replies.append(notice)
            self._is_drawn &= notice.robot is not None  # a change or an edit

    def _edit(self, key: bytes, message: bytes) -> Refusal | None:
        if key != self._key or not self.is_ready:
            return Refusal("invalid_command", "the node runs no such site")
        outcome = self._pipeline.process(key, message, time.time())
        self.monitor.committed(0)
        if isinstance(outcome, Refusal):
            return outcome
        self._note_teaching()
        return None

    def _note_teaching(self) -> None:
        self._takes_map = self._is_drawn = False
        self._saver.note_change(is_urgent=True)

    def _adopt_map(self, importing: Future[ModelFile]) -> None:
        self._importing, self._has_start = None, True
        try:
            file = importing.result()
        except ValueError as error:
            self._map_fault = f"the map cannot be used, so the site has a frame of its own: {error}"
            return
        if self._takes_map:
            refusal = self._pipeline.seed(self._key, file)
            self._map_fault = refusal.detail if refusal else ""
            self._note_teaching()
            self.monitor.committed(0)
            log.info("the site starts from the map")


def _loaded(settings: ModelSettings, key: bytes, path: Path) -> Pipeline:
    file = ModelFile.read(path)
    if settings.threshold == ModelSettings().threshold:
        threshold = file.site_parameters.get("threshold", settings.threshold)
        settings = msgspec.structs.replace(settings, threshold=threshold)
    pipeline = Pipeline(settings)
    if refusal := pipeline.seed(key, file):
        raise ValueError(f"{path}: {refusal.detail}")
    log.info("the site starts from %s", path)
    return pipeline


def _drawn(floor: FloorPlan, changes: dict[int, tuple[float, float]]) -> tuple[Plan, float]:
    """The plan, and the time before which no other is drawn."""
    started = time.thread_time()
    plan = Plan(floor.outlines(), changes)
    return plan, time.monotonic() + max(_PLAN_SECONDS, _PLAN_REST * (time.thread_time() - started))


def _imported(grid: OccupancyMap) -> ModelFile:
    site = TrackedSite.from_map(grid)
    return ModelFile(site.parts(), site_parameters={"threshold": site.threshold})


def _in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's thread, this one does not hold up the exit."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return outcome
