"""What the worker has committed, kept where the HTTP threads can read it."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

import numpy as np
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from stream_gp._events import REASONS
from stream_gp._monitoring.assets import assets
from stream_gp._monitoring.probes import Document, Probes
from stream_gp._monitoring.series import model_series
from stream_gp._monitoring.view import ModelView
from stream_gp._pipeline import Pipeline

_LATENCY_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, np.inf)

State = Literal["compiling", "joining", "restoring", "serving", "unreachable", "stopping"]


class Phase(NamedTuple):
    """What the worker is doing, and since when by the monotonic clock."""

    state: State
    detail: str
    since: float


@dataclass
class _Partition:
    pipeline: Pipeline
    views: dict[bytes, ModelView] = field(default_factory=dict)
    lag: int | None = None


class Monitor(Probes):
    """A worker's probes, with its models' metrics and its status page."""

    def __init__(self, **deployment: str) -> None:
        super().__init__(**deployment)
        self.last_beat: float | None = None
        self.phase = Phase("serving", "", time.monotonic())
        self._lock = threading.Lock()
        self._partitions: dict[int, _Partition] = {}
        self._counted: dict[int, dict[bytes, Counter[str]]] = {}
        self._refused = Counter(dict.fromkeys(REASONS, 0))
        self._latencies = np.zeros(len(_LATENCY_BUCKETS), np.int64)
        self._latency_sum = 0.0
        self.registry.register(self)

    def document(self, path: str, query: Mapping[str, str]) -> Document | None:
        from stream_gp._monitoring.status import status

        if path == "/status.json":
            return Document(
                status(self, query.get("model"), query.get("landmark")), "application/json"
            )
        return assets().get(path)

    def beat(self) -> None:
        """Say that the worker's loop has come round. The page shows one that has not as stuck."""
        self.last_beat = time.monotonic()

    def set_state(self, state: State, detail: str = "") -> None:
        """Say what the worker is doing. The page shows `detail`, such as the broker's error."""
        since = self.phase.since if state == self.phase.state else time.monotonic()
        self.phase = Phase(state, detail, since)

    def attach(self, partition: int, pipeline: Pipeline) -> None:
        """Start to report on a pipeline. What it has done so far, a replay, moves no counter."""
        pipeline.drain()
        counted, views = self._counted.pop(partition, {}), {}
        for key, model in pipeline.models.items():
            counts = Counter(model.counts)
            inherited = counts - counted.get(key, Counter())
            views[key] = ModelView(key.decode(), model, pipeline.lock, inherited, counts)
        with self._lock:
            self._partitions[partition] = _Partition(pipeline, views)

    def committed(self, partition: int, latencies: Sequence[float] = ()) -> None:
        """Count what the partition's pipeline has done since the last call."""
        pipeline, views = self._partitions[partition].pipeline, self._partitions[partition].views
        touched, removed, refused, _ = pipeline.drain()
        with self._lock:
            self._refused.update(refused)
            for key in removed:
                views.pop(key, None)
            for key in touched:
                model = pipeline.models[key]
                if key not in views:
                    views[key] = ModelView(key.decode(), model, pipeline.lock, {}, {})
                views[key].lifetime = dict(model.counts)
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

    def views(self) -> tuple[list[ModelView], int]:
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
        return [by_name[name] for name in sorted(by_name)], len(split)

    def refused(self) -> dict[str, int]:
        with self._lock:
            return {str(reason): count for reason, count in self._refused.items()}

    def collect(self) -> Iterator[Metric]:
        views, split = self.views()
        yield from model_series(views)
        yield GaugeMetricFamily("stream_gp_models", "Models that this worker holds.", len(views))
        yield GaugeMetricFamily(
            "stream_gp_split_models", "Keys seen on several of this worker's partitions.", split
        )
        rejected = CounterMetricFamily("stream_gp_rejected", "Records refused.", labels=["reason"])
        for reason, count in self.refused().items():
            rejected.add_metric([reason], count)
        yield rejected
        yield from self._timeliness()
        yield GaugeMetricFamily("stream_gp_ready", "Whether /readyz passes.", self.ready())
        states = GaugeMetricFamily("stream_gp_state", "What the worker is doing.", labels=["state"])
        for state in get_args(State):
            states.add_metric([state], state == self.phase.state)
        yield states

    def _timeliness(self) -> Iterator[Metric]:
        lag = GaugeMetricFamily(
            "stream_gp_lag_records", "Records not yet processed.", labels=["partition"]
        )
        with self._lock:
            for number, partition in self._partitions.items():
                if partition.lag is not None:
                    lag.add_metric([str(number)], partition.lag)
            counts, total = self._latencies.cumsum().tolist(), self._latency_sum
        yield lag
        yield HistogramMetricFamily(
            "stream_gp_latency_seconds",
            "Time from receiving a record to committing its outcome.",
            list(zip(map(floatToGoString, _LATENCY_BUCKETS), counts, strict=True)),
            total,
        )
