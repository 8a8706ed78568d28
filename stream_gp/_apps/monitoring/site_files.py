"""What is served of a tracked site besides its status: the plan, the map and the downloads."""

import io
import zlib
from collections.abc import Callable
from http import HTTPStatus
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec

from stream_gp._apps.monitoring.backdrop import backdrop_of
from stream_gp._apps.monitoring.plan import plan
from stream_gp._apps.monitoring.probes import Document, HttpError, as_json
from stream_gp._apps.monitoring.view import ModelView
from stream_gp._io.maps import geojson, map_files


def digest(document: Document) -> str:
    return f"{zlib.crc32(document.body):08x}"


def _plan(view: ModelView) -> Document:
    fields = plan(view.floor_plan())._asdict()
    beneath = fields.pop("backdrop")
    placing = beneath and {
        "origin": beneath.origin,
        "size": beneath.size,
        "version": beneath.version,
    }
    return as_json(fields | {"map": placing})


def _backdrop(view: ModelView) -> Document:
    if (drawn := backdrop_of(view.floor_plan())) is None:
        raise HttpError(HTTPStatus.NOT_FOUND, "this site has no imported map")
    return Document(drawn.png, "image/png")


def _map(view: ModelView) -> Document:
    try:
        grid = view.floor_plan().occupancy()
    except ValueError as error:
        raise HttpError(HTTPStatus.CONFLICT, str(error)) from error
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in map_files(grid).items():
            archive.writestr(name, data)
    return Document(file.getvalue(), "application/zip")


def _places(view: ModelView) -> Document:
    return Document(geojson(view.floor_plan().outlines()), "application/geo+json")


SITE_FILES: dict[str, Callable[[ModelView], Document]] = {
    "/plan.json": _plan,
    "/map.png": _backdrop,
    "/map.zip": _map,
    "/places.geojson": _places,
}


def unless_held(document: Document, held: str | None) -> Document:
    """The page asks for the plan again and again, and names the digest of the one that it has."""
    own = digest(document)
    return as_json({"digest": own, "plan": None if held == own else msgspec.Raw(document.body)})
