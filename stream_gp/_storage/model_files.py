"""Model files. One format holds a classifier, its encoders, a tracked site and feed settings."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from river import base, compose

import stream_gp
from stream_gp import encoders
from stream_gp._bags.classifiers.base import BagClassifier
from stream_gp._bags.learner import LEARNER_VERSION as LEARNER_VERSION
from stream_gp._bags.learner import Learner
from stream_gp._base.outputs import Output
from stream_gp._storage.schemas import FormatError, frozen, kind_of, plain
from stream_gp._storage.schemas.model_file import MODEL_FILE, Contents, Encoder

# A damaged model, or a newer release's, is a model too.
MODEL = Output("a stream_gp model", lambda file: file.read(8) == b"streamgp")

# The names are stored.
_ENCODERS: dict[str, type[base.Transformer]] = {
    "laser-scan": encoders.LaserScan,
    "array": encoders.ArrayPattern,
    "signature-changes": encoders.SignatureChanges,
    "signature-derivatives": encoders.SignatureDerivatives,
}


def save(model: base.Estimator, path: str | os.PathLike[str]) -> None:
    """Write a classifier, or a pipeline of this package's encoders that ends in one, to a file.

    An earlier model is replaced whole, or left as it was, and keeps its mode. Any other file that
    is not empty raises FileExistsError. The file is versioned and checksummed, and holds data only.
    """
    ModelFile.of(model).write(path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved classifier or pipeline, which continues exactly as it would have.

    Raises ValueError if the file is damaged, holds no model, or comes from a newer release.
    """
    try:
        return loads(Path(path).read_bytes())
    except FormatError as error:
        raise type(error)(f"{path}: {error}") from None


def dumps(model: base.Estimator) -> bytes:
    return ModelFile.of(model).dumps()


def loads(data: bytes) -> Any:
    return ModelFile.loads(data).model()


@dataclass
class ModelFile:
    """All that a model's predictions depend on. Reading one raises NewerError or DamagedError."""

    parts: Mapping[str, bytes]  # of a Learner, a TrackedSite, or both
    settings: dict[str, Any] = field(default_factory=dict)  # how the feed was turned into bags
    encoders: list[base.Transformer] = field(default_factory=list)
    site_parameters: dict[str, Any] = field(default_factory=dict)  # SiteClassifier's

    @classmethod
    def of(cls, model: Any) -> "ModelFile":
        *steps, last = model.steps.values() if isinstance(model, compose.Pipeline) else [model]
        if isinstance(last, BagClassifier):
            return cls(Learner(last).parts(), _settings_for(steps), steps)
        if type(last) is not stream_gp.SiteClassifier:
            raise TypeError(
                f"cannot save a {type(last).__name__}: a file holds no code, "
                "only stream_gp's classifiers and the encoders before them"
            )
        plain([last.background, *last.landmarks])
        return cls(last._parts(), encoders=steps, site_parameters=last._get_params())

    @property
    def tracked(self) -> bool:
        return any(name.startswith("site-") for name in self.parts)

    def model(self) -> Any:
        """A file of a key with both tracked and untracked bags gives the tracked site."""
        classifier: base.Classifier
        if self.tracked:
            parameters = {name: frozen(value) for name, value in self.site_parameters.items()}
            with MODEL_FILE.checking():
                classifier = stream_gp.SiteClassifier._restore(self.parts, **parameters)
        else:
            classifier = Learner.restore(self.parts).estimator
        return compose.Pipeline(*self.encoders, classifier) if self.encoders else classifier

    def conflicts(self, settings: Mapping[str, Any]) -> list[str]:
        """The names of the settings that the file has with another value."""
        return [name for name, own in self.settings.items() if settings.get(name, own) != own]

    def dumps(self) -> bytes:
        steps = [Encoder(kind_of(step, _ENCODERS), step._get_params()) for step in self.encoders]
        contents = Contents(dict(self.parts), self.settings, steps, self.site_parameters)
        return MODEL_FILE.dump(contents)

    @classmethod
    def loads(cls, data: bytes) -> "ModelFile":
        contents = MODEL_FILE.load(data)
        with MODEL_FILE.checking():
            steps = [_ENCODERS[step.kind](**step.parameters) for step in contents.encoders]
        return cls(contents.parts, contents.settings, steps, contents.site_parameters)

    def write(self, path: str | os.PathLike[str]) -> None:
        MODEL.write(path, self.dumps())

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "ModelFile":
        try:
            return cls.loads(Path(path).read_bytes())
        except FormatError as error:
            raise type(error)(f"{path}: {error}") from None


def _settings_for(steps: list[base.Transformer]) -> dict[str, Any]:
    """What a worker must be set to, to make the same bags from messages as these encoders do."""
    match steps:
        case [encoders.SignatureChanges(threshold=threshold)]:
            return {"signature_mapping": "changes", "change_threshold": threshold}
        case [encoders.SignatureDerivatives()]:
            return {"signature_mapping": "derivatives"}
    return {}
