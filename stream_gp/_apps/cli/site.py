"""`stream-gp site`: a site's map and landmarks, in a model file or on a running worker."""

import json
import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from stream_gp._apps.cli.options import with_settings
from stream_gp._apps.cli.site_target import Target, WorkerSettings
from stream_gp._apps.kafka.settings import GroupSettings

app = typer.Typer(no_args_is_help=True, help="Import, export, show or edit a site.")

_FILE = "A saved site. Leave it out for a worker's."
Model = Annotated[Path | None, typer.Argument(metavar="[MODEL]", help=_FILE, show_default=False)]
Key = Annotated[
    str | None, typer.Option(help="The record key that names the site.", rich_help_panel="Worker")
]
Wait = Annotated[
    float, typer.Option(min=0, help="Seconds to wait for the outcome.", rich_help_panel="Worker")
]


@app.command("import")
def import_(
    map_file: Annotated[
        Path, typer.Argument(metavar="MAP.yaml", help="An occupancy map, as map_server loads it.")
    ],
    save: Annotated[Path, typer.Option(help="The model, for evaluate --load or model seed.")],
    places: Annotated[
        Path | None,
        typer.Option(help="GeoJSON, Nav2's docks, RViz's waypoints, or a table of name, x and y."),
    ] = None,
    radius: Annotated[
        float | None, typer.Option(help="Metres, for the points that have none.", show_default="1")
    ] = None,
    map_frame: Annotated[
        str | None, typer.Option(help="Take only the places in this frame, or in none.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="A table's decimal mark, if in doubt.")
    ] = None,
) -> None:
    """Make a site from an occupancy map, in the map's frame."""
    from stream_gp._io.maps import read_map, read_places
    from stream_gp._site.site import TrackedSite
    from stream_gp._storage.model_files import MODEL, ModelFile

    if not places and (radius, map_frame, decimal) != (None, None, None):
        raise ValueError("--radius, --map-frame and --decimal apply to --places")
    MODEL.check(save)
    grid, outlines = read_map(map_file), {}
    if places:
        outlines = read_places(places, grid, radius=radius, frame=map_frame, decimal=decimal)
    try:
        site = TrackedSite.from_map(grid)
    except ValueError as error:
        raise ValueError(f"{map_file}: {error}") from None
    for name, outline in outlines.items():
        site.place(name, outline)
    ModelFile(site.parts()).write(save)
    height, width = (grid.resolution * cells for cells in grid.cells.shape)
    landmarks = _counted(len(outlines), "landmark")
    print(f"Imported a map of {width:g} by {height:g} m and {landmarks} to {save}.")


@app.command()
@with_settings
def export(
    context: typer.Context,
    kafka: WorkerSettings,
    group: GroupSettings,
    model: Model = None,
    map_file: Annotated[
        Path | None, typer.Option("--map", help="A YAML file; its PGM image goes beside it.")
    ] = None,
    places: Annotated[Path | None, typer.Option(help="A GeoJSON file of the landmarks.")] = None,
    key: Key = None,
) -> None:
    """Write the map, with its accepted changes, and the landmarks, for Nav2 or `site import`."""
    from stream_gp._io import maps

    target = Target.of(context, model, kafka, group)
    if not (map_file or places):
        raise ValueError("say what to write, with --map MAP.yaml or --places FILE.geojson")
    if map_file:
        maps.check_map_output(map_file)
    if places:
        if places.suffix.casefold() not in (".geojson", ".json"):
            raise ValueError(f"--places is written as GeoJSON, so {places} must end in .geojson")
        maps.PLACES.check(places)
    site = target.site()
    if map_file:
        maps.write_map(site.floor_plan().occupancy(), map_file)
        print(f"Exported the map to {map_file} and {map_file.with_suffix('.pgm')}.")
    if places:
        written = maps.geojson(site.outlines)
        maps.PLACES.write(places, written)
        count = len(json.loads(written)["features"])
        print(f"Exported {_counted(count, 'landmark')} to {places}.")
        if missing := len(site.landmarks) - count:
            print(f"Left out {_counted(missing, 'landmark')} with no outline in the site's frame.")


@app.command()
@with_settings
def show(
    context: typer.Context,
    kafka: WorkerSettings,
    group: GroupSettings,
    model: Model = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    key: Key = None,
) -> None:
    """List the landmarks, the open changes and a worker's robots."""
    from stream_gp._apps.cli.site_report import facts, print_facts

    found = facts(Target.of(context, model, kafka, group).site())
    if model:
        found["robots"] = []  # whatever loads a file starts with none
    if as_json:
        print(json.dumps(found, default=str))
    else:
        print_facts(found)


@app.command()
@with_settings
def place(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="[MODEL] NAME", help=_FILE)],
    kafka: WorkerSettings,
    group: GroupSettings,
    at: Annotated[str | None, typer.Option(metavar="X,Y", help="A point, in metres.")] = None,
    outline: Annotated[
        str | None, typer.Option(metavar='"X,Y X,Y X,Y..."', help="The corners of an area.")
    ] = None,
    robot: Annotated[str | None, typer.Option(help="Where this robot now stands.")] = None,
    radius: Annotated[
        float | None, typer.Option(help="Metres round the point or the robot.", show_default="1")
    ] = None,
    key: Key = None,
    wait: Wait = 10,
) -> None:
    """Make a landmark, or move it. This overrides the labels that came before."""
    file, (name,) = _split(words, "NAME")
    if [at, outline, robot].count(None) != 2:
        raise ValueError("give one of --at, --outline and --robot")
    message: dict[str, Any] = {"place": _label(name)}
    if at is not None:
        message["at"], where = _point("--at", at), f"at {at}"
    elif outline is not None:
        corners = re.split(r"[\s;]+", re.sub(r"\s*,\s*", ",", outline.strip()))
        message["outline"] = [_point("--outline", corner) for corner in corners]
        where = f"within {len(corners)} corners"
    elif file:
        raise ValueError("no robot stands in a file: give --at, or a running worker's --topic")
    else:
        message["robot"], where = robot, f"where {robot!r} stands"
    if radius is not None:
        if outline is not None or not 0 < radius < math.inf:
            raise ValueError("--radius is a positive length, for --at or --robot")
        message["radius"] = radius
    Target.of(context, file, kafka, group).edit(message, wait)
    print(f"Placed {name!r} {where}.")


@app.command()
@with_settings
def rename(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="[MODEL] OLD NEW", help=_FILE)],
    kafka: WorkerSettings,
    group: GroupSettings,
    key: Key = None,
    wait: Wait = 10,
) -> None:
    """Give a landmark another name. If a landmark has that name, the two are merged."""
    file, (old, new) = _split(words, "OLD", "NEW")
    Target.of(context, file, kafka, group).edit({"rename": _label(old), "as": _label(new)}, wait)
    print(f"Renamed {old!r} to {new!r}.")


@app.command()
@with_settings
def forget(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="[MODEL] NAME", help=_FILE)],
    kafka: WorkerSettings,
    group: GroupSettings,
    key: Key = None,
    wait: Wait = 10,
) -> None:
    """Remove a landmark, with all that was learned of it."""
    file, (name,) = _split(words, "NAME")
    Target.of(context, file, kafka, group).edit({"forget": _label(name)}, wait)
    print(f"Forgot {name!r}.")


def _split(words: list[str], *names: str) -> tuple[Path | None, list[str]]:
    """The file, if any, and the names. A missing name must not send a file's edit to a worker."""
    if len(words) == len(names) + 1:
        return Path(words[0]), words[1:]
    if len(words) == len(names) and not (words[0].endswith(".model") or _is_model(words[0])):
        return None, words
    raise ValueError(f"give MODEL {' '.join(names)}, or {' '.join(names)} and a worker's --topic")


def _is_model(word: str) -> bool:
    from stream_gp._storage.model_files import MODEL

    try:
        with Path(word).open("rb") as file:
            return MODEL.recognises(file)
    except OSError:
        return False


def _label(name: str) -> str | bool:
    """As in messages, `true` is a model's only landmark, and `false` is none."""
    return {"true": True, "false": False}.get(name, name)


def _point(flag: str, text: str) -> list[float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise ValueError(f"{flag} takes X,Y in metres, with decimal points, not {text!r}")
    return [x, y]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
