"""A site as named parts, so that a snapshot holds only what has changed.

A key has a `head`, which is written whenever the key has had a record. Its model, its drift
monitor and its label join each name and write their own parts.
"""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from itertools import chain
from urllib.parse import quote, unquote_to_bytes

from stream_gp import _archive
from stream_gp._pipeline.context import Context
from stream_gp._pipeline.dimension import DimensionVote
from stream_gp._pipeline.drift.watch import Watch
from stream_gp._pipeline.model import Model
from stream_gp._pipeline.site import Site
from stream_gp._state import DamagedError
from stream_gp._state.pipeline import HEAD, Head

SETTINGS = "settings"

_HEAD = "head"
_HEAD_BYTES = 1000  # about, without its robots and early labels


def name_of(key: bytes, part: str) -> str:
    return f"model/{quote(key, safe='')}/{part}"


def key_of(name: str) -> bytes | None:
    """The record key that a part of a snapshot belongs to, or None for the settings."""
    return unquote_to_bytes(name.split("/")[1]) if name.startswith("model/") else None


def unsaved_bytes(site: Site) -> int:
    """About the size of what `changed_parts` would give."""
    model = site.learner.unsaved_bytes
    if site.tracker is not None:
        model += site.tracker.unsaved_bytes
    rest = site.watch.unsaved_bytes + site.join.unsaved_bytes + site.roster.unsaved_bytes
    return _HEAD_BYTES + model + rest


def changed_parts(site: Site | None, stored: set[str]) -> Iterator[tuple[str, bytes | None]]:
    """What to write for a key, or with None to delete. It keeps `stored`, the key's part names."""
    stale = set(stored)
    if site is not None:
        if site.is_stored:
            stale = set() if site.model.is_stored else set(filter(Model.owns, stored))
        owners = site.model.changed_parts(), site.watch.changed_parts().items()
        for name, data in chain(
            [(_HEAD, HEAD.dump(_head(site)))], *owners, site.join.changed_parts()
        ):
            if data is not None:
                stale.discard(name)
                stored.add(name)
                yield name, data
            elif name in stored:
                stale.add(name)
        site.is_stored = True
    stored -= stale
    yield from ((name, None) for name in sorted(stale))


def _head(site: Site) -> Head:
    join = site.join
    return Head(
        dimension_vote=astuple(site.vote),
        counts=dict(site.counts),
        window=(join.window.oldest, join.window.next),
        early_labels=[(*key, *held) for key, held in join.early.items()],
        robots=site.roster.state(),
        may_track=site.model.may_track,
        tracked=site.tracker is not None,
        clock=site.roster.clock,
        change_times=list(site.change_times.items()),
        expired_ids=(join.expired.oldest, join.expired.next),
        intervals=join.intervals.count,
    )


def restore_site(key: bytes, parts: Mapping[str, bytes], context: Context) -> Site:
    """Raises NewerError or DamagedError."""
    if _HEAD not in parts:
        raise DamagedError("its head is missing")
    head, settings = HEAD.load(parts[_HEAD]), context.settings
    model = Model.restore(parts, settings.threshold, head.tracked, head.may_track)
    site = Site(key, model, context)
    site.watch = Watch.restore(
        parts if head.drift is None else {"drift": _archive.pack(head.drift)}
    )
    site.vote, site.is_stored = DimensionVote(*head.dimension_vote), True
    site.counts.update(head.counts)
    site.change_times = dict(head.change_times)
    with HEAD.checking():
        site.roster.restore(head.clock, head.robots, settings)
        site.join.restore(head, parts)
    return site
