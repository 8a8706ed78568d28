"""What the worker has committed, kept where the HTTP threads can read it."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import get_args

import msgspec
import numpy as np
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from stream_gp._apps.monitoring.edits import Editor, submit
from stream_gp._apps.monitoring.probes import Document, HttpError, Probes
from stream_gp._apps.monitoring.series import model_series
from stream_gp._apps.monitoring.site_files import SITE_FILES, unless_held
from stream_gp._apps.monitoring.status import opened_alarm, status
from stream_gp._apps.monitoring.throttle import Throttle
from stream_gp._apps.monitoring.view import ModelView, Phase, Refusals, State, WorkerView
from stream_gp._base.events import REASONS
from stream_gp._base.keys import key_name
from stream_gp._engine import Pipeline

_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, np.inf)
_REPORT_SECONDS = 3  # the page takes an answer that is much older for a dead worker's
_FILE_SECONDS = 60  # only a very large site's plan or map is reused for so long
_REPORTS = {"/status.json": status, "/alarm.json": opened_alarm}


@dataclass
class _Partition:
    pipeline: Pipeline
    views: dict[bytes, ModelView] = field(default_factory=dict)
    lag: int | None = None


class Monitor(Probes):
    """A worker's probes, with its models' metrics and its status page.

    Set `editor` to take edits through the page.
    """

    has_page = True

    def __init__(self, **deployment: str) -> None:
        super().__init__(**deployment)
        self.phase = Phase("serving", "", time.time())
        self.editor: Editor | None = None
        self._beat_at: float | None = None
        self._lock = threading.Lock()
        self._reports = Throttle[bytes](_REPORT_SECONDS)
        self._files = Throttle[Document](_FILE_SECONDS)
        self._partitions: dict[int, _Partition] = {}
        self._counted: dict[int, dict[bytes, Counter[str]]] = {}
        self._refusals = {reason: Refusals(reason) for reason in REASONS}
        self._latencies = np.zeros(len(_LATENCY_BUCKETS), np.int64)
        self._latency_sum = 0.0
        self.registry.register(self)

    # What the worker tells it.

    def beat(self) -> None:
        """Say that the worker's loop has come round. The page shows one that has not as stuck."""
        self._beat_at = time.time()

    def set_state(self, state: State, detail: str = "") -> None:
        """Say what the worker is doing. The page shows `detail`, such as the broker's error."""
        since = self.phase.since if state == self.phase.name else time.time()
        self.phase = Phase(state, detail, since)

    def attach(self, partition: int, pipeline: Pipeline) -> None:
        """Start to report on a pipeline. What it has done so far, a replay, moves no counter."""
        pipeline.drain()
        counted, views = self._counted.pop(partition, {}), {}
        now = time.time()
        for key, site in pipeline.models.items():
            counts = Counter(site.counts)
            inherited = counts - counted.get(key, Counter())
            views[key] = ModelView(key_name(key), site, pipeline.lock, inherited, counts, site.time)
            views[key].log.update(site, min(site.time or now, now))
        with self._lock:
            self._partitions[partition] = _Partition(pipeline, views)

    def committed(self, partition: int, latencies: Sequence[float] = ()) -> None:
        """Count what the partition's pipeline has done since the last call."""
        pipeline, views = self._partitions[partition].pipeline, self._partitions[partition].views
        activity, now = pipeline.drain(), time.time()
        with self._lock:
            for reason, count in activity.refused.items():
                old = self._refusals[reason]
                self._refusals[reason] = old._replace(total=old.total + count)
            for refused, reason, detail in activity.recent:
                name = key_name(refused) if refused else None
                total = self._refusals[reason].total
                self._refusals[reason] = Refusals(reason, total, name, detail, now)
            for key in activity.removed:
                views.pop(key, None)
            for key in activity.touched:
                site = pipeline.models[key]
                view = views.get(key) or ModelView(key_name(key), site, pipeline.lock)
                views[key] = view.advanced(site, now)
            if latencies:
                buckets = np.searchsorted(_LATENCY_BUCKETS, latencies)
                self._latencies += np.bincount(buckets, minlength=len(_LATENCY_BUCKETS))
                self._latency_sum += sum(latencies)

    def set_lag(self, partition: int, records: int) -> None:
        if partition in self._partitions:
            self._partitions[partition].lag = records

    def drop(self, partition: int) -> None:
        """Remove a partition's series. If it comes back, its counters carry on."""
        with self._lock:
            dropped = self._partitions.pop(partition, None)
        if dropped:
            self._counted[partition] = {key: view.moved() for key, view in dropped.views.items()}

    # What the HTTP threads ask it.

    def document(self, path: str, query: Mapping[str, str]) -> Document | None:
        if path in SITE_FILES:
            view = self._named(query.get("model", ""))
            question = path, view.log, view.lifetime.get("edited_events")
            document = self._files.answer(question, lambda: SITE_FILES[path](view))
            return unless_held(document, query.get("have")) if path == "/plan.json" else document
        if not (report := _REPORTS.get(path)):
            return None
        body = self._reports.answer(
            (path, *query.items()), lambda: msgspec.json.encode(report(self.view(), query))
        )
        return Document(body, "application/json")

    @property
    def takes_edits(self) -> bool:
        return self.editor is not None

    def edit(self, model: str, message: bytes) -> None:
        if self.editor is None:
            return super().edit(model, message)
        try:
            return submit(self.editor, self._named(model).key, message)
        finally:  # the editor's next look must show the outcome
            self._reports.clear()
            self._files.clear()

    def view(self) -> WorkerView:
        with self._lock:
            refusals, lags = list(self._refusals.values()), self._lags()
        lag = sum(lags.values()) if lags else None
        models, _ = self._models()
        return WorkerView(
            self.ready(),
            self.phase,
            self._beat_at,
            lag,
            self.deployment,
            refusals,
            models,
        )

    def collect(self) -> Iterator[Metric]:
        models, split = self._models()
        yield from model_series(models.values())
        yield GaugeMetricFamily("stream_gp_models", "Models that this worker holds.", len(models))
        yield GaugeMetricFamily(
            "stream_gp_split_models", "Keys seen on several of this worker's partitions.", split
        )
        rejected = CounterMetricFamily("stream_gp_rejected", "Records refused.", labels=["reason"])
        for reason in REASONS:
            rejected.add_metric([reason], self._refusals[reason].total)
        yield rejected
        yield from self._timeliness()
        yield GaugeMetricFamily("stream_gp_ready", "Whether /readyz passes.", self.ready())
        states = GaugeMetricFamily("stream_gp_state", "What the worker is doing.", labels=["state"])
        for state in get_args(State):
            states.add_metric([state], state == self.phase.name)
        yield states

    def _named(self, model: str) -> ModelView:
        if view := self._models()[0].get(model):
            return view
        text = f"this worker has no model {model!r}: name one with ?model=KEY"
        raise HttpError(HTTPStatus.NOT_FOUND, text)

    def _models(self) -> tuple[dict[str, ModelView], int]:
        """One view for each model name, and how many names are on several partitions."""
        with self._lock:
            views = [view for _, p in sorted(self._partitions.items()) for view in p.views.values()]
        by_name: dict[str, ModelView] = {}
        split = set()
        for view in views:
            if view.name in by_name:
                split.add(view.name)
                view = by_name[view.name].plus(view)
            by_name[view.name] = view
        return {name: by_name[name] for name in sorted(by_name)}, len(split)

    def _lags(self) -> dict[int, int]:
        return {number: p.lag for number, p in self._partitions.items() if p.lag is not None}

    def _timeliness(self) -> Iterator[Metric]:
        with self._lock:
            lags, counts, total = self._lags(), self._latencies.cumsum().tolist(), self._latency_sum
        lag = GaugeMetricFamily(
            "stream_gp_lag_records", "Records not yet processed.", labels=["partition"]
        )
        for number, records in lags.items():
            lag.add_metric([str(number)], records)
        yield lag
        yield HistogramMetricFamily(
            "stream_gp_latency_seconds",
            "Time from receiving a record to committing its outcome.",
            list(zip(map(floatToGoString, _LATENCY_BUCKETS), counts, strict=True)),
            total,
        )
