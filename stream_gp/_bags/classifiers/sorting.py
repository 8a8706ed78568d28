"""Lets river print labels of mixed types, such as False beside "dock".

Its reports sort the labels, which Python refuses to do for these. The labels come from the caller,
so a classifier cannot mend that by what it returns. Where river's sort works, nothing changes.
"""

import functools
from collections.abc import Iterable
from importlib import import_module
from typing import Any

_PRINTERS = ("river.compose.pipeline", "river.metrics.confusion", "river.metrics.report")


@functools.cache
def let_river_sort_mixed_labels() -> None:
    for name in _PRINTERS:
        vars(import_module(name))["sorted"] = _sorted


def _sorted(items: Iterable[Any], **options: Any) -> list[Any]:
    items = list(items)
    try:
        return sorted(items, **options)
    except TypeError:
        return sorted(items, key=str)
