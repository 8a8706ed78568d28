"""What `site show` prints."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

from stream_gp._base.floor import Disc, Outline
from stream_gp._site.site import TrackedSite


def facts(site: TrackedSite) -> dict[str, Any]:
    outlines = site.outlines
    return {
        "imported": site.imported,
        "landmarks": [{"name": name, **_shape(outlines.get(name))} for name in site.landmarks],
        "robots": [
            {"name": name, "state": robot.state, "fault": robot.fault, "pose": robot.pose}
            for name, robot in site.robots.items()
        ],
        "changes": [
            {"change": change.number, "landmark": change.landmark, "at": change.at}
            for change in site.changes
            if change.status == "open"
        ],
    }


def _shape(outline: Outline | None) -> dict[str, Any]:
    """With the fields of a `place` message. An area's `at` is the middle of its bounds."""
    if isinstance(outline, Disc):
        return {"at": [outline.x, outline.y], "radius": outline.radius}
    if not (outline and outline.parts):
        return {"at": None}
    corners = np.concatenate([part[0] for part in outline.parts])
    middle = (corners.min(axis=0) + corners.max(axis=0)) / 2
    size = np.ptp(corners, axis=0)
    return {"at": middle.tolist(), "size": size.tolist(), "outline": outline.parts}


def print_facts(found: dict[str, Any]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    origin = "an imported map" if found["imported"] else "the map that its robots made"
    console.print(f"A site in the frame of {origin}, in metres.")
    if not found["landmarks"]:
        console.print("It has no landmarks.")
    tables = {
        ("landmark", "x", "y", "shape"): [
            (_name(each["name"]), *_position(each["at"]), _extent(each))
            for each in found["landmarks"]
        ],
        ("robot", "x", "y", "state"): [
            (_name(each["name"]), *_position(each["pose"]), _state(each))
            for each in found["robots"]
        ],
        ("open change", "x", "y", "landmark"): [
            (str(each["change"]), *_position(each["at"]), _name(each["landmark"] or ""))
            for each in found["changes"]
        ],
    }
    for headings, rows in tables.items():
        if rows:
            table = Table(box=None, pad_edge=False)
            for heading in headings:
                side: Any = "right" if heading in ("x", "y") else "left"
                table.add_column(heading, justify=side, overflow="fold")
            for row in rows:
                table.add_row(*row)
            console.print("", table)


def _name(name: Any) -> str:
    """Escaped if it could drive the terminal."""
    text = "true" if name is True else str(name)
    return text if text.isprintable() else repr(text)


def _position(at: Sequence[float] | None) -> tuple[str, str]:
    return (f"{at[0]:.2f}", f"{at[1]:.2f}") if at else ("", "")


def _extent(landmark: dict[str, Any]) -> str:
    if "radius" in landmark:
        return f"disc, radius {landmark['radius']:g}"
    if "size" in landmark:
        return "area, {:.1f} by {:.1f}".format(*landmark["size"])
    return "none in the site's frame"


def _state(robot: dict[str, Any]) -> str:
    return ", ".join(filter(None, (robot["state"], robot["fault"])))
