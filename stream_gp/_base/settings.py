"""Settings, each declared once: its flag, variable and TOML key all follow from its field."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta


class SettingsError(ValueError):
    """A setting is missing, invalid, or at odds with what was stored."""


class Settings(msgspec.Struct, frozen=True):
    """A group of settings. Names are unique across groups, since they share one file."""


class ModelSettings(Settings, frozen=True):
    """How every key's model learns, and what it accepts."""

    classifier: Annotated[
        Literal["landmark", "pattern", "multi-instance"], Meta(description="The kind of model.")
    ] = "landmark"
    rule: Annotated[
        Literal["margin", "static", "shifting", "randomised", "threshold", "union"] | None,
        Meta(description="The rule of a pattern or multi-instance model."),
    ] = None
    shape: Annotated[
        Literal["box", "cross-polytope", "ellipsoid"] | None,
        Meta(description="The shape of the regions."),
    ] = None
    regions: Annotated[
        Annotated[int, Meta(ge=64, le=1 << 20)] | None, Meta(description="Regions a model.")
    ] = None
    min_size: Annotated[
        Annotated[float, Meta(gt=0)] | None, Meta(description="The least size of a region.")
    ] = None
    max_size: Annotated[
        Annotated[float, Meta(gt=0)] | None, Meta(description="The greatest size of a region.")
    ] = None
    max_aspect: Annotated[
        Annotated[float, Meta(ge=1)] | None,
        Meta(description="The greatest ratio of two sides of a region."),
    ] = None
    seed: Annotated[int, Meta(ge=0, lt=1 << 32, description="Seeds each model's regions.")] = 0
    signature_mapping: Annotated[
        Literal["derivatives", "changes", "values"],
        Meta(description="How a signature becomes points."),
    ] = "values"
    change_threshold: Annotated[
        float, Meta(gt=0, description="The least step that the changes mapping keeps.")
    ] = 0.1
    merge_scans: Annotated[
        int, Meta(ge=1, le=1000, description="How many scans to merge into a bag, by odometry.")
    ] = 1
    merge_cell: Annotated[
        float, Meta(ge=1e-6, le=1e6, description="The grid to which merged points are thinned.")
    ] = 0.3

    threshold: Annotated[
        float, Meta(gt=0, lt=1, description="The least probability that counts as a match.")
    ] = 0.5
    window: Annotated[
        int, Meta(ge=1, description="Bags for which a label may come; if tracked, per robot.")
    ] = 10_000
    max_waiting_mb: Annotated[
        int, Meta(ge=1, description="Megabytes of readings that a key keeps for late labels.")
    ] = 128
    max_points: Annotated[int, Meta(ge=1, description="The most points in a bag.")] = 20_000
    max_dimensions: Annotated[
        int, Meta(ge=1, le=4096, description="The most coordinates a point.")
    ] = 1024
    max_landmarks: Annotated[
        int, Meta(ge=1, le=1024, description="The most landmarks a model.")
    ] = 1000
    max_models: Annotated[int, Meta(ge=1, description="The most models a partition.")] = 10_000
    max_robots: Annotated[int, Meta(ge=1, le=10_000, description="The most robots a key.")] = 100
    robot_silence: Annotated[
        float,
        Meta(gt=0, description="Seconds of the others' bags after which a robot is forgotten."),
    ] = 1200.0

    @property
    def merges(self) -> bool:
        return self.merge_scans > 1

    @property
    def allows_tracking(self) -> bool:
        """Another classifier, or merging, asks for the bags to be compared as they are."""
        return self.classifier == "landmark" and self.merge_scans == 1


# These do not touch what has been learned, so they may change between runs.
FREE_SETTINGS = frozenset(
    {
        "threshold",
        "window",
        "max_waiting_mb",
        "max_points",
        "max_dimensions",
        "max_landmarks",
        "max_models",
        "max_robots",
        "robot_silence",
    }
)


Group = TypeVar("Group", bound=Settings)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable(name: str) -> str:
    return "STREAM_GP_" + name.upper()


def read_file(path: Path) -> dict[str, Any]:
    """Read a TOML file of settings. Its keys are flat, with hyphens or underscores."""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from error
    values = {name.replace("-", "_"): value for name, value in table.items()}
    known = [name for group in Settings.__subclasses__() for name in group.__struct_fields__]
    for name in values:
        if name not in known:
            hint = "".join(f"; did you mean {near}?" for near in get_close_matches(name, known, 1))
            raise SettingsError(f"{path} has an unknown setting, {name!r}{hint}")
    return values


def resolve(group: type[Group], flags: Mapping[str, Any], file: Mapping[str, Any]) -> Group:
    """Take each setting from its flag, or else its variable, the file or its default."""
    values = {}
    for field in msgspec.structs.fields(group):
        name = field.name
        sources = {
            flag(name): flags.get(name),
            variable(name): os.environ.get(variable(name)) or None,
            f"{name} in the settings file": file.get(name),
        }
        source = next((source for source, value in sources.items() if value is not None), None)
        if source:
            values[name] = _convert(sources[source], field.type, source)
        elif field.required:
            raise SettingsError(f"{flag(name)} is required (or set {variable(name)})")
    return group(**values)


def _convert(value: Any, kind: Any, source: str) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False, dec_hook=lambda cls, text: cls(text))
    except msgspec.ValidationError as error:
        choices = ", ".join(choices_of(kind))
        cause = f"it must be one of {choices}" if choices else str(error)
        raise SettingsError(f"{source} is invalid: {cause}") from None


def choices_of(kind: Any) -> list[str]:
    """The values of a `Literal`, however it is wrapped."""
    if get_origin(kind) is Literal:
        return list(map(str, get_args(kind)))
    return [choice for inner in get_args(kind) for choice in choices_of(inner)]
