"""`stream-gp model show`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from stream_gp._base.settings import flag

_MOST_NAMES = 40


def show(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A saved model.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say what a saved model holds, and which settings it needs."""
    from stream_gp._apps.workbench.saved import SavedModel

    facts = SavedModel(file).facts()
    if as_json:
        print(json.dumps(facts, default=str))
        return
    facts["settings"] = " ".join(
        flag(name) if value is True else f"{flag(name)} {value}"
        for name, value in facts["settings"].items()
    )
    for name, value in facts.items():
        if text := _text(value):
            print(f"{name.replace('_', ' '):<14}{text}")


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{name}={each!r}" for name, each in value.items())
    if isinstance(value, list):
        more = f" and {len(value) - _MOST_NAMES:,} more" if len(value) > _MOST_NAMES else ""
        return ", ".join(map(repr, value[:_MOST_NAMES])) + more
    return f"{value:,}" if isinstance(value, int) else str(value)
