"""Turns groups of settings into a command's options."""

import functools
import inspect
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import msgspec
import typer
from msgspec import inspect as types

from stream_gp._base.settings import Settings, choices_of, flag, read_file, resolve, variable

_METAVARS = {types.IntType: "<int>", types.FloatType: "<float>"}
_CONFIG = typer.Option(envvar=variable("config"), help="A TOML file of settings.")


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is a group of `Settings` by its flags, and add `--config`."""
    hints = get_type_hints(command, include_extras=True)
    groups = {
        name: hint
        for name, hint in hints.items()
        if inspect.isclass(hint) and issubclass(hint, Settings)
    }
    parameters = [
        parameter.replace(annotation=hints[name], kind=parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(command).parameters.items()
        if name not in groups
    ]
    own = [parameter.name for parameter in parameters]
    parameters.append(_parameter("config", Annotated[Path | None, _CONFIG]))
    parameters += [option for group in groups.values() for option in _options(group)]

    @functools.wraps(command)
    def run(config: Path | None, **given: Any) -> None:
        file = read_file(config) if config else {}
        settings = {name: resolve(group, given, file) for name, group in groups.items()}
        command(**{name: given[name] for name in own}, **settings)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _options(group: type[Settings]) -> Iterator[inspect.Parameter]:
    """Flags are plain text and default to None, so that `resolve` alone checks and ranks them."""
    panel = group.__name__.removesuffix("Settings")
    for field in msgspec.structs.fields(group):
        about = types.type_info(field.type)
        assert isinstance(about, types.Metadata), f"{field.name} needs a description"
        if about.extra and about.extra.get("secret"):
            continue
        kind = about.type.types[0] if isinstance(about.type, types.UnionType) else about.type
        text = (about.extra_json_schema or {})["description"]
        if choices := choices_of(field.type):
            text += f" One of {', '.join(choices)}."
        if not field.required and field.default is not None:
            text += f" [dim]\\[default: {field.default}][/]"
        option = typer.Option(
            help=text,
            metavar=_METAVARS.get(type(kind), "<str>"),
            rich_help_panel=panel,
        )
        if isinstance(kind, types.BoolType):
            yield _parameter(field.name, Annotated[bool | None, option])
        else:
            option.default = flag(field.name)
            yield _parameter(field.name, Annotated[str | None, option])


def _parameter(name: str, hint: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
