"""Where a `site` command finds its site: in a model file, or on a running worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from msgspec import Meta

from stream_gp._apps.kafka.settings import GroupSettings, KafkaSettings
from stream_gp._base.keys import key_named

if TYPE_CHECKING:
    from stream_gp._site.site import TrackedSite

_WORKER_FLAGS = ("topic", "bootstrap_servers", "group", "key")
_Topic = Annotated[str | None, Meta(description="A worker's topic, in place of MODEL.")]


class WorkerSettings(KafkaSettings, frozen=True):
    topic: _Topic = None  # type: ignore[assignment]


@dataclass(frozen=True)
class Target:
    file: Path | None
    kafka: KafkaSettings
    group: str
    key: str

    @classmethod
    def of(
        cls, context: typer.Context, file: Path | None, kafka: WorkerSettings, group: GroupSettings
    ) -> "Target":
        """A file counts before a topic in a variable or in settings, but not before a flag."""
        if file and any(context.params[name] for name in _WORKER_FLAGS):
            raise ValueError("give a model file or a worker's --topic and --key, not both")
        if not (file or kafka.topic):
            raise ValueError("name a model file first, or a running worker's --topic")
        return cls(file, kafka, group.group, context.params["key"] or "default")

    def __str__(self) -> str:
        return str(self.file or f"the key {self.key!r}")

    def site(self) -> "TrackedSite":
        from stream_gp._site.site import TrackedSite
        from stream_gp._storage.model_files import ModelFile

        model = ModelFile.read(self.file) if self.file else ModelFile.loads(self._exported())
        if not model.tracked:
            raise ValueError(f"{self} holds a classifier of untracked bags, which has no site")
        return TrackedSite.restore(model.parts)

    def _exported(self) -> bytes:
        from stream_gp._apps.kafka import models, session

        with session.connect(self.kafka, self.group, create=False) as opened:
            return models.export(opened, key_named(self.key), None)

    def edit(self, message: dict[str, Any], wait: float) -> None:
        """Raises ValueError if the edit is refused, and TimeoutError if no worker answers."""
        value = msgspec.json.encode(message)
        if self.file:
            from stream_gp._apps.workbench.saved import SavedModel

            SavedModel(self.file).edit(value)
            return
        from stream_gp._apps.kafka import edits, session

        with session.connect(self.kafka, self.group, create=False) as opened:
            outcome = edits.send(opened, key_named(self.key), None, value, wait)
        if outcome is None:
            cause = f"no worker reached the edit in {wait:g} s"
            raise TimeoutError(f"{cause}; it waits on {self.kafka.topic} until one does")
        if not isinstance(outcome, dict):
            raise ValueError(f"the worker refused: {outcome.detail}")
