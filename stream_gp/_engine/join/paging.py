"""Numbered items are stored in pages, so that a snapshot writes only those that changed."""

from collections.abc import Iterator, Mapping


def pages_of(start: int, stop: int, size: int) -> range:
    """The pages that hold the items numbered from `start` up to `stop`."""
    return range(start // size, (stop - 1) // size + 1) if start < stop else range(0)


def numbered(parts: Mapping[str, bytes], prefix: str) -> Iterator[tuple[int, bytes]]:
    """The parts that are named by the prefix and a number, in order of number."""
    suffixes = (name.removeprefix(prefix) for name in parts if name.startswith(prefix))
    for suffix in sorted(filter(str.isdecimal, suffixes), key=int):
        yield int(suffix), parts[prefix + suffix]
