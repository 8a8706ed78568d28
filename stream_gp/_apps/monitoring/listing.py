"""The status page's list of models: searched, sorted and cut into pages."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import msgspec

from stream_gp._apps.monitoring.view import ModelView
from stream_gp._engine.counts import bags, mistakes

_PAGE, _LARGEST_PAGE = 100, 1000


def _worst_error(view: ModelView) -> float:
    error = view.headline.recent_error
    return 1 if error is None else -error


# Ties stay in order of name.
_ORDERS: dict[str, Callable[[ModelView], float]] = {
    "alarm": lambda view: not view.headline.in_alarm,
    "error": _worst_error,
    "silence": lambda view: view.bag_at or 0,
    "bags": lambda view: -bags(view.lifetime),
    "name": lambda view: 0,
}


def listing(models: Mapping[str, ModelView], query: Mapping[str, str]) -> dict[str, Any]:
    """A value in the query that makes no sense is ignored, since it may come from an old link."""
    wanted = query.get("search", "").strip().casefold()
    found = [view for name, view in models.items() if wanted in name.casefold()]
    found.sort(key=_ORDERS.get(query.get("sort", ""), _ORDERS["alarm"]))
    limit = min(max(_read(query, "limit", int, _PAGE), 1), _LARGEST_PAGE)
    last_page = max(len(found) - 1, 0) // limit * limit
    offset = min(max(_read(query, "offset", int, 0), 0), last_page)
    # The page names the rows that a reader is pointing at, so that they stay where they are.
    held = [name for name in _read(query, "rows", list[str], []) if name in models]
    names = dict.fromkeys(held + [view.name for view in found[offset : offset + limit]])
    return {
        "matching": len(found),
        "offset": offset,
        "models": [row(models[name]) for name in list(names)[:limit]],
    }


def row(view: ModelView) -> dict[str, Any]:
    return {
        "name": view.name,
        "bags": bags(view.lifetime),
        "labels": view.lifetime.get("labels", 0),
        "mistakes": mistakes(view.lifetime),
        "alarm": view.headline.in_alarm,
        "recent_labels": view.headline.recent_labels,
        "recent_error": view.headline.recent_error,
        "troubled": view.troubled_robots(),
        "bag_at": view.bag_at,
        "label_at": view.label_at,
    }


def _read(query: Mapping[str, str], name: str, kind: Any, default: Any) -> Any:
    with suppress(msgspec.MsgspecError):
        return msgspec.json.decode(query.get(name, ""), type=kind)
    return default
