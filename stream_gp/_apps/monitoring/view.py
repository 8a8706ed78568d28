"""The worker and its models, as the HTTP threads see them. Times are seconds since 1970."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from http import HTTPStatus
from typing import Literal, NamedTuple

from stream_gp._apps.monitoring.alarms import alarms
from stream_gp._apps.monitoring.fleet import FleetLog
from stream_gp._apps.monitoring.probes import HttpError
from stream_gp._apps.monitoring.rolling import Rolling
from stream_gp._engine.counts import bags
from stream_gp._engine.site import Site
from stream_gp._site.plan.floor_plan import FloorPlan

State = Literal["compiling", "joining", "restoring", "serving", "unreachable", "stopping"]

_LOCK_SECONDS = 5  # the worker holds the lock for one record, so a longer wait means it is stuck


class Phase(NamedTuple):
    """What the worker is doing."""

    name: State
    detail: str
    since: float


class Refusals(NamedTuple):
    """How many records were refused for one reason, and the last of them."""

    reason: str
    total: int = 0
    key: str | None = None
    detail: str | None = None
    time: float | None = None


class Headline(NamedTuple):
    """What the list of models needs of one, beyond its counts."""

    in_alarm: bool
    recent_labels: int
    recent_error: float | None


@dataclass(frozen=True)
class ModelView:
    """One model at one commit. The site is live, and may be read only through `locked`."""

    name: str
    _site: Site
    _lock: threading.Lock
    inherited: Mapping[str, int] = field(default_factory=dict)  # counted by other processes
    lifetime: Mapping[str, int] = field(default_factory=dict)
    bag_at: float | None = None  # when the newest bag was committed
    label_at: float | None = None
    log: FleetLog = field(default_factory=FleetLog)  # shared by the model's later views

    @property
    def key(self) -> bytes:
        return self._site.key

    @contextmanager
    def locked(self) -> Iterator[Site]:
        """The worker waits meanwhile, so copy what is needed and work on it afterwards."""
        if not self._lock.acquire(timeout=_LOCK_SECONDS):
            raise TimeoutError("the worker is busy with one record")
        try:
            yield self._site
        finally:
            self._lock.release()

    def floor_plan(self) -> FloorPlan:
        with self.locked() as site:
            if site.tracker is None:
                raise HttpError(HTTPStatus.NOT_FOUND, "this model is no tracked site")
            return site.tracker.floor_plan()

    def advanced(self, site: Site, now: float) -> "ModelView":
        """The view after a commit."""
        old, new = self.lifetime, dict(site.counts)
        bag_at = now if bags(new) > bags(old) else self.bag_at
        label_at = now if new.get("labels", 0) > old.get("labels", 0) else self.label_at
        self.log.update(site, now, scanned=bags(new) > bags(old))
        return ModelView(
            self.name, site, self._lock, self.inherited, new, bag_at, label_at, self.log
        )

    def moved(self) -> Counter[str]:
        """What this process has added to the lifetime counts."""
        return Counter(self.lifetime) - Counter(self.inherited)

    def plus(self, other: "ModelView") -> "ModelView":
        """A name may be exported only once, so a key on two partitions has its counts added."""
        inherited = Counter(self.inherited) + Counter(other.inherited)
        lifetime = Counter(self.lifetime) + Counter(other.lifetime)
        return replace(self, inherited=inherited, lifetime=lifetime)

    def troubled_robots(self) -> int:
        with self.locked() as site:
            robots = [] if site.tracker is None else self.log.robots(site, time.time())
        return sum(any(robot.troubles()) for robot in robots)

    @cached_property
    def headline(self) -> Headline:
        with self.locked() as site:
            rolling, raised = Rolling(site.drift), alarms(site)
        return Headline(
            any(alarm.active for alarm in raised), rolling.labels, rolling.plain_error()
        )


class WorkerView(NamedTuple):
    ready: bool
    phase: Phase
    beat_at: float | None  # when its loop last came round
    lag: int | None
    deployment: Mapping[str, str]
    refusals: list[Refusals]
    models: dict[str, ModelView]  # in order of name
