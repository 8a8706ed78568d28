"""Model files as the command line writes, reads and describes them."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from river.base import Transformer

from stream_gp._bags.geometry.bags import positional
from stream_gp._bags.learner import CLASSIFIERS, Learner
from stream_gp._base.events import DEFAULT_KEY
from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings, flag
from stream_gp._engine import Pipeline, Refusal, model_files
from stream_gp._engine.build import new_learner
from stream_gp._io.files.labels import is_truth
from stream_gp._io.files.options import ReadOptions
from stream_gp._site.site import TrackedSite
from stream_gp._storage.model_files import ModelFile
from stream_gp._storage.schemas.model_file import CLASSIFIER
from stream_gp.encoders import SignatureChanges, SignatureDerivatives

# The options that decide which bag a scan becomes. A model needs the ones that it learned with.
_SHAPING = ("north_up", "max_range", "emit", "height_band")
# These describe a file, so another file need not share them. They are kept only for a warning.
_DESCRIBING = ("row", "point_size", "range_unit", "field_of_view")


def save(pipeline: Pipeline, key: bytes | None, options: ReadOptions, path: Path) -> None:
    sites = pipeline.models
    if key not in sites and (key or len(sites) > 1):
        names = ", ".join(repr(key_name(each)) for each in list(sites)[:10])
        raise ValueError(f"--save keeps one model: name it with --key (the feed has {names})")
    site = sites[key or next(iter(sites))]
    if not (site.tracker or site.learner.bags_learned):
        raise ValueError("there is no model to save, since no bag had a label")
    if options.headings and len(options.headings) == len(site.learner.features):
        site.learner.name_features(options.headings)
    file = model_files.export(site)
    shaping = {name: getattr(options, name) for name in _SHAPING + _DESCRIBING}
    file.settings |= {
        name: value for name, value in shaping.items() if value != getattr(ReadOptions, name)
    }
    if not file.tracked:
        file.encoders = _encoders(site.context.settings)
    file.write(path)


def _encoders(settings: ModelSettings) -> list[Transformer]:
    """With these, the model takes a signature in Python as it does in a message."""
    if settings.signature_mapping == "changes":
        return [SignatureChanges(threshold=settings.change_threshold)]
    return [SignatureDerivatives()] if settings.signature_mapping == "derivatives" else []


class SavedModel:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.file = ModelFile.read(path)

    @cached_property
    def _learner(self) -> Learner | None:
        return Learner.restore(self.file.parts) if CLASSIFIER in self.file.parts else None

    @cached_property
    def _site(self) -> TrackedSite | None:
        return TrackedSite.restore(self.file.parts) if self.file.tracked else None

    @property
    def _landmarks(self) -> list[Any]:
        holders = (each for each in (self._site, self._learner) if each is not None)
        return list(dict.fromkeys(name for each in holders for name in each.landmarks))

    @property
    def _features(self) -> list[str]:
        return [str(name) for name in self._learner.features] if self._learner else []

    def settings(self) -> dict[str, Any]:
        """Those of `ModelSettings` that the file fixes or suggests."""
        own: dict[str, Any] = {"threshold": self.file.site_parameters.get("threshold", 0.5)}
        if self._learner:
            kinds = {kind: name for name, kind in CLASSIFIERS.items()}
            kind = kinds[type(self._learner.estimator)]
            own = {"classifier": kind, "threshold": self._learner.threshold}
        names = ModelSettings.__struct_fields__
        return own | {name: value for name, value in self.file.settings.items() if name in names}

    def check(self, settings: ModelSettings) -> None:
        """Refuse a setting that asks for another learner, since it would be ignored."""
        if settings.classifier != (kind := self.settings().get("classifier", "landmark")):
            raise ValueError(f"{self.path} holds a {kind} model, not a {settings.classifier} one")
        if not self._learner:
            return
        asked, own = new_learner(settings).estimator, self._learner.estimator
        if settings.rule and settings.rule != getattr(own, "rule", None):
            raise ValueError(f"{self.path} was learned with another --rule")
        if asked.regions is not None and asked.regions != own.regions:
            raise ValueError(f"{self.path} was learned with other regions: leave their options out")

    def edit(self, message: bytes) -> None:
        """Apply an edit as a worker would, and save. Raises ValueError if it is refused."""
        pipeline = Pipeline(ModelSettings(**self.settings()))
        if refusal := pipeline.seed(None, self.file) or pipeline.process(None, message):
            assert isinstance(refusal, Refusal)
            raise ValueError(f"{self.path} is unchanged: {refusal.detail}")
        edited = model_files.export(pipeline.models[DEFAULT_KEY])
        replace(self.file, parts=edited.parts).write(self.path)

    def shaped(self, options: ReadOptions) -> ReadOptions:
        """The options, with those that the model learned under where the user gave none."""
        given = options.given()
        own = {name: self.file.settings.get(name, getattr(ReadOptions, name)) for name in _SHAPING}
        if self.file.tracked and not options.tracked:
            raise ValueError(f"{self.path} is a tracked site, but these options turn tracking off")
        if options.north_up and self._is_ours and not own["north_up"]:
            raise ValueError(f"{self.path} was learned without --north-up")
        if self.file.settings.get("signature_mapping", "values") != "values":
            own["emit"] = "signature"
        own["untracked"] = not self.file.tracked
        if any(isinstance(name, str) and is_truth(name) for name in self._landmarks):
            own["labels"] = "names"  # or a file with only 0 and 1 of them would be true and false
        inherited = {name: value for name, value in own.items() if name not in given}
        headings = (
            [] if tuple(self._features) == positional(len(self._features)) else self._features
        )
        return replace(options, **inherited, inherited=frozenset(inherited), headings=headings)

    def check_used(self, any_tracked: bool, any_untracked: bool) -> None:
        """Refuse a run whose bags all went past the loaded model, to one that knew nothing."""
        if not (any_tracked or self._learner):
            cause = "these bags name no robot, so they cannot be placed in it"
            raise ValueError(f"{self.path} is a tracked site, but {cause}; see --robot")
        if not (any_untracked or self.file.tracked):
            cause = "these bags name a robot, so they are tracked"
            raise ValueError(f"{self.path} was learned from untracked bags, but {cause}")

    def warnings(self, options: ReadOptions) -> list[str]:
        """How a run's bags were unlike those that the model learned."""
        warnings = [
            f"{self.path} was learned with {flag(name)} {learned}, and these files were not read so"
            for name, learned in self.file.settings.items()
            if name in _SHAPING + _DESCRIBING and learned != getattr(options, name)
        ]
        if self.file.encoders and "signature_mapping" not in self.file.settings:
            cause = "each message is read by its own fields, and not by their parameters"
            warnings.append(f"{self.path} has encoders from Python, but here {cause}")
        return warnings

    @property
    def _is_ours(self) -> bool:
        """Whether a command saved it. Python's `save` knows nothing of how scans were read."""
        return "merge_scans" in self.file.settings

    def facts(self) -> dict[str, Any]:
        """What `model show` prints."""
        settings = self.settings()
        facts: dict[str, Any] = {
            "classifier": settings.pop("classifier", "landmark"),
            "tracked": self.file.tracked,
            "threshold": settings.pop("threshold"),
            "landmarks": self._landmarks,
        }
        if site := self._site:
            facts |= {"scans": site.scans, "robots": [*site.robots]}
        if learner := self._learner:
            facts |= {"bags_learned": learner.bags_learned, "dimension": learner.dimension}
            facts |= {"features": self._features, "parameters": _parameters(learner)}
        encoders = [type(step).__name__ for step in self.file.encoders]
        size = self.path.stat().st_size
        return facts | {"encoders": encoders, "settings": self.file.settings, "bytes": size}


def _parameters(learner: Learner) -> dict[str, Any]:
    parameters = learner.estimator._get_params()  # river's name for them
    return {
        name: value if isinstance(value, str | int | float) else type(value).__name__
        for name, value in parameters.items()
        if value is not None and name not in ("threshold", "features")
    }
