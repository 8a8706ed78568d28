"""The items of a feed: how their labels are held back, and how they become records."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import msgspec
import numpy as np
from msgspec.structs import replace

from stream_gp._base.events import Bag, BagLabel, Event, Odometry, RefusedError
from stream_gp._io.json.messages import decode, encode
from stream_gp._io.json.nonfinite import as_null

Record = tuple[bytes | None, bytes]  # a key and a value

_READINGS = frozenset({"points", "scan", "signature", "array"})
_LESSONS = frozenset({"label", "forget", "rename"})


class Verbatim(msgspec.Struct, gc=False):
    """A message as its file has it, so that it is judged just as the service would judge it."""

    key: bytes | None
    value: bytes
    fields: dict[str, msgspec.Raw]  # those that are not null; none if the line is no JSON object

    def only(self, names: Iterable[str]) -> "Verbatim":
        fields = {name: self.fields[name] for name in names if name in self.fields}
        return Verbatim(self.key, msgspec.json.encode(fields), fields)


Item: TypeAlias = Event | Verbatim


def as_record(item: Item) -> Record:
    return (item.key, item.value) if isinstance(item, Verbatim) else (None, encode(item))


def to_records(
    dataset: Iterable[tuple[dict[Any, Any], Any]], delay: int = 0, key: bytes | None = None
) -> Iterator[Record]:
    """The records of a data set of bags, each label coming `delay` bags after its own."""
    bags = (
        Bag(f"bag-{number}", np.column_stack([*map(np.ravel, bag.values())]).astype(float), label)
        for number, (bag, label) in enumerate(dataset)
    )
    return ((key, as_record(item)[1]) for item in delayed(bags, delay))


def delayed(items: Iterable[Item], delay: int) -> Iterator[Item]:
    """Hold each label back by `delay` bags of its key, and release the rest at the end.

    `forget` and `rename` keep their place among the labels. So does a drawn `place`, which
    overrides the labels before it.
    """
    if not delay:
        yield from items
        return
    bags: Counter[bytes | None] = Counter()
    held: dict[bytes | None, deque[tuple[int, Item]]] = defaultdict(deque)
    for item in items:
        key = item.key if isinstance(item, Verbatim) else None
        now, later = _split(item)
        if held[key] and _is_drawn_place(item):
            now, later = None, item
        bags[key] += _is_bag(item)
        if now is not None:
            yield now
        if later is not None:
            held[key].append((bags[key] + delay, later))
        while held[key] and held[key][0][0] <= bags[key]:
            yield held[key].popleft()[1]
    for rest in held.values():
        yield from (item for _, item in rest)


def _is_bag(item: Item) -> bool:
    return (
        not _READINGS.isdisjoint(item.fields) if isinstance(item, Verbatim) else type(item) is Bag
    )


def _is_drawn_place(item: Item) -> bool:
    """A place where a robot stands cannot wait, since the robot drives on."""
    return isinstance(item, Verbatim) and "place" in item.fields and "robot" not in item.fields


def _split(item: Item) -> tuple[Item | None, Item | None]:
    """What is sent now, and what is held back."""
    if isinstance(item, Bag):
        if item.label is None:
            return item, None
        return replace(item, label=None), BagLabel(item.id, item.label, item.robot)
    if not isinstance(item, Verbatim):
        return (item, None) if isinstance(item, Odometry) else (None, item)
    if not _is_bag(item):
        return (item, None) if _LESSONS.isdisjoint(item.fields) else (None, item)
    if "label" not in item.fields or "id" not in item.fields:
        return item, None
    if as_null(item.value) != item.value and not _is_accepted(item.value):
        return item, None  # the fields have null for NaN, which might turn a refusal into a default
    unlabelled = item.only(name for name in item.fields if name != "label")
    return unlabelled, item.only(("key", "id", "robot", "label"))


def _is_accepted(value: bytes) -> bool:
    try:
        decode(value)
    except RefusedError:
        return False
    return True
