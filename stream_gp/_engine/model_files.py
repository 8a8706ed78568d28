"""A site's model as a file, and a new site from such a file."""

from typing import Any

from stream_gp._bags.learner import Learner
from stream_gp._base.events import RefusedError
from stream_gp._base.settings import ModelSettings, flag
from stream_gp._engine import merging
from stream_gp._engine.context import Context
from stream_gp._engine.dimension import SETTLED, DimensionVote
from stream_gp._engine.model import Model
from stream_gp._engine.site import Site
from stream_gp._io.json.sizes import MAX_TEXT
from stream_gp._site.site import TrackedSite
from stream_gp._storage.model_files import ModelFile
from stream_gp._storage.schemas import FormatError
from stream_gp._storage.schemas.model_file import CLASSIFIER


def export(site: Site) -> ModelFile:
    settings, tracker = site.context.settings, site.tracker
    if tracker is None:
        return ModelFile(site.learner.parts(), _bag_settings(settings))
    file = ModelFile(tracker.parts(), site_parameters={"threshold": settings.threshold})
    if site.learner.bags_learned:
        file.parts, file.settings = {**file.parts, **site.learner.parts()}, _bag_settings(settings)
    return file


def _bag_settings(settings: ModelSettings) -> dict[str, Any]:
    """Those that decide which points a message gives."""
    own: dict[str, Any] = {"signature_mapping": settings.signature_mapping}
    if settings.signature_mapping == "changes":
        own["change_threshold"] = settings.change_threshold
    return own | merging.file_settings(settings)


def seeded_site(key: bytes, data: bytes | ModelFile, context: Context) -> Site:
    """Raises RefusedError if the file cannot be read, or does not fit the settings."""
    settings = context.settings
    try:
        file = ModelFile.loads(data) if isinstance(data, bytes) else data
        _check_settings(file, settings)
        model = _model(file, settings)
    except FormatError as error:
        raise _refusal(f"the model cannot be read: {error}") from None
    _check_model(model, settings)
    model.set_threshold(settings.threshold)
    site = Site(key, model, context)
    if model.learner.dimension:
        site.vote = DimensionVote(model.learner.dimension, SETTLED)
    return site


def _model(file: ModelFile, settings: ModelSettings) -> Model:
    if file.site_parameters.get("background", False) is not False:
        raise _refusal("a served model needs background=False")
    tracker = _without_robots(TrackedSite.restore(file.parts)) if file.tracked else None
    if file.tracked and CLASSIFIER not in file.parts:
        return Model.untrained(settings, tracker)
    return Model(Learner(Learner.restore(file.parts).estimator), tracker)  # so it is stored anew


def _without_robots(tracker: TrackedSite) -> TrackedSite:
    for name in list(tracker.robots):
        tracker.drop_robot(name)
    return tracker


def _check_settings(file: ModelFile, settings: ModelSettings) -> None:
    own = {name: getattr(settings, name) for name in settings.__struct_fields__}
    needed = {name: file.settings[name] for name in file.conflicts(own)}
    if file.tracked and not settings.allows_tracking:
        tracking = {"classifier": "landmark", "merge_scans": 1}
        needed |= {name: value for name, value in tracking.items() if own[name] != value}
    if needed:
        listed = "; ".join(f"{flag(name)} {needed[name]}, not {own[name]}" for name in needed)
        raise _refusal(f"the model was learned with other settings: it needs {listed}")


def _check_model(model: Model, settings: ModelSettings) -> None:
    landmarks = model.landmarks
    if model.learner.background is not False:
        raise _refusal("a served model needs background=False")
    if not all(
        name is True or (isinstance(name, str) and len(name) <= MAX_TEXT) for name in landmarks
    ):
        raise _refusal("landmarks must be strings, as labels are")
    if len(landmarks) > settings.max_landmarks:
        limit = settings.max_landmarks
        raise _refusal(f"the model has {len(landmarks)} landmarks; --max-landmarks is {limit}")
    if model.learner.dimension > settings.max_dimensions:
        count, limit = model.learner.dimension, settings.max_dimensions
        raise _refusal(f"the model has {count} coordinates; --max-dimensions is {limit}")


def _refusal(detail: str) -> RefusedError:
    return RefusedError("invalid_command", detail)
