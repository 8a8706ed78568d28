"""What every long-running command offers over HTTP: its metrics and two probes."""

from collections.abc import Callable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

import msgspec
from prometheus_client import CollectorRegistry, Metric, ProcessCollector, disable_created_metrics


class Document(NamedTuple):
    body: bytes
    content_type: str


def as_text(line: str) -> Document:
    return Document(f"{line}\n".encode(), "text/plain; charset=utf-8")


def as_json(value: Any) -> Document:
    return Document(msgspec.json.encode(value), "application/json")


class HttpError(Exception):
    """A request's refusal. `reason` is the pipeline's, if it was that which refused."""

    def __init__(self, status: HTTPStatus, detail: str, reason: str | None = None) -> None:
        super().__init__(detail)
        self.status, self.reason = status, reason


class Probes:
    """Set `ready` and `healthy` to answer the probes, and add metrics to `registry`.

    The keywords, such as `topic` and `group`, become labels of every `stream_gp_` series, so that
    deployments which share a Prometheus can be told apart.
    """

    has_page = False

    def __init__(self, **deployment: str) -> None:
        self.ready: Callable[[], bool] = lambda: True
        self.healthy: Callable[[], bool] = lambda: True
        self.deployment = deployment
        disable_created_metrics()
        self.registry: CollectorRegistry = _LabellingRegistry(deployment)
        ProcessCollector(registry=self.registry)

    def document(self, path: str, query: Mapping[str, str]) -> Document | None:
        """The answer at any other path, if there is one."""
        return None

    @property
    def takes_edits(self) -> bool:
        return False

    def edit(self, model: str, message: bytes) -> None:
        """Carry out one edit, or raise an HttpError."""
        raise HttpError(HTTPStatus.FORBIDDEN, "this program takes no edits")


class _LabellingRegistry(CollectorRegistry):
    def __init__(self, labels: dict[str, str]) -> None:
        super().__init__()
        self._labels = labels

    def collect(self) -> Iterator[Metric]:
        for metric in super().collect():
            if self._labels and metric.name.startswith("stream_gp_"):
                metric.samples = [
                    sample._replace(labels=self._labels | sample.labels)
                    for sample in metric.samples
                ]
            yield metric
