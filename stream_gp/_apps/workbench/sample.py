"""Data that has no order: shuffled, learned in several passes, or cross-validated."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from stream_gp._base.events import DEFAULT_KEY, Bag, BagLabel, Event, RefusedError, Scan
from stream_gp._base.settings import ModelSettings
from stream_gp._io.files.records import Item, Verbatim
from stream_gp._io.json.messages import decode

_NEEDS = "--shuffle, --passes and --folds need"


@dataclass
class Sample:
    """A whole feed in memory, with each label joined to its bag."""

    bags: dict[bytes | None, list[Bag]] = field(default_factory=dict)  # by key
    faulty: list[Item] = field(default_factory=list)  # for the pipeline to refuse, or to count

    @classmethod
    def of(cls, items: Iterable[Item], settings: ModelSettings) -> "Sample":
        sample = cls()
        labels: list[tuple[bytes | None, BagLabel, Item]] = []
        by_id: defaultdict[tuple[bytes | None, str], list[Bag]] = defaultdict(list)
        for item in items:
            key = item.key if isinstance(item, Verbatim) and item.key != DEFAULT_KEY else None
            try:
                event = decode(item.value, settings) if isinstance(item, Verbatim) else item
            except RefusedError:
                sample.faulty.append(item)
                continue
            if isinstance(event, BagLabel):
                labels.append((key, event, item))
                continue
            bag = _unordered(event, settings)
            if any(bag.robot == other.robot for other in by_id[key, str(bag.id)]):
                raise ValueError(f"{_NEEDS} distinct ids, but two bags have the id {bag.id!r}")
            by_id[key, str(bag.id)].append(bag)
            sample.bags.setdefault(key, []).append(bag)
        for key, label, item in labels:
            owners = [
                bag
                for bag in by_id[key, str(label.id)]
                if bag.label is None
                and (None in (label.robot, bag.robot) or label.robot == bag.robot)
            ]
            if len(owners) == 1:
                owners[0].label = label.label
            else:
                sample.faulty.append(item)
        return sample


def _unordered(event: Event, settings: ModelSettings) -> Bag:
    if not isinstance(event, Bag):
        kind = type(event).__name__.lower()
        raise ValueError(f"{_NEEDS} only bags and their labels, not a message of the kind {kind!r}")
    reading = event.reading
    planar = isinstance(reading, Scan) or getattr(reading, "shape", ())[1:] == (2,)
    if event.robot is not None and planar and settings.allows_tracking:
        cause = "bags that have no order, but a robot's scans are tracked in theirs"
        raise ValueError(f"{_NEEDS} {cause}; --untracked reads a log's scans as separate bags")
    return event


def in_order(bags: Sequence[Bag], random: np.random.Generator | None) -> list[Bag]:
    """Shuffled, unless `random` is None."""
    return list(bags) if random is None else [bags[i] for i in random.permutation(len(bags))]


def passes(bags: Sequence[Bag], count: int, random: np.random.Generator | None) -> Iterator[Bag]:
    """The labelled bags, so many times over. Each copy has an id of its own."""
    labelled = [bag for bag in bags if bag.label is not None]
    copies = (bag for _ in range(count) for bag in in_order(labelled, random))
    return (replace(bag, id=f"\0{number}") for number, bag in enumerate(copies))


def folds(
    bags: Sequence[Bag], count: int, random: np.random.Generator
) -> Iterator[tuple[list[Bag], list[Bag]]]:
    """Deal the labelled bags at random. For each fold, give the others and then its own."""
    labelled = [bag for bag in bags if bag.label is not None]
    if len(labelled) < count:
        raise ValueError(f"--folds {count} needs that many labelled bags, not {len(labelled)}")
    dealt = list(zip(labelled, random.permutation(len(labelled)) % count, strict=True))
    for fold in range(count):
        yield [bag for bag, n in dealt if n != fold], [bag for bag, n in dealt if n == fold]
