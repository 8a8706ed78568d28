"""A pipeline as named parts, so that a snapshot holds only what has changed.

A key has a `head`, which is written whenever the key has had a record. Its model, its drift
monitor and its label join each name and write their own parts.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from itertools import chain
from urllib.parse import quote, unquote_to_bytes

from stream_gp._base.keys import key_name
from stream_gp._base.settings import ModelSettings
from stream_gp._engine.build import new_learner
from stream_gp._engine.context import Context
from stream_gp._engine.dimension import DimensionVote
from stream_gp._engine.drift.monitor import DriftMonitor
from stream_gp._engine.join.held import READINGS_PREFIX
from stream_gp._engine.model import Model
from stream_gp._engine.site import Site
from stream_gp._storage.schemas import DamagedError, FormatError
from stream_gp._storage.schemas import archive as _archive
from stream_gp._storage.schemas.pipeline import HEAD, SETTINGS, Head

_SETTINGS = "settings"
_HEAD = "head"
_HEAD_BYTES = 1000  # about, without its robots and early labels


def _name_of(key: bytes, part: str) -> str:
    return f"model/{quote(key, safe='')}/{part}"


def key_of(name: str) -> bytes | None:
    """The record key that a part of a snapshot belongs to, or None for the settings."""
    return unquote_to_bytes(name.split("/")[1]) if name.startswith("model/") else None


def stored_settings(parts: Mapping[str, bytes]) -> ModelSettings:
    if _SETTINGS not in parts:
        raise DamagedError("the snapshot has no settings")
    settings = SETTINGS.load(parts[_SETTINGS])
    with SETTINGS.checking():
        new_learner(settings)
    return settings


class Snapshots:
    """Knows which parts of a pipeline's sites are stored, and which keys have changed since."""

    def __init__(self, sites: dict[bytes, Site], context: Context) -> None:
        self.unsaved: set[bytes] = set()
        self._sites, self._context = sites, context
        self._stored: defaultdict[bytes, set[str]] = defaultdict(set)  # each key's part names
        self._stored_settings: ModelSettings | None = None

    @property
    def unsaved_bytes(self) -> int:
        return sum(_unsaved_bytes(self._sites[key]) for key in self.unsaved if key in self._sites)

    def changed_parts(self) -> Iterator[tuple[str, bytes | None]]:
        settings = self._context.settings
        if settings != self._stored_settings:
            yield _SETTINGS, SETTINGS.dump(settings)
        for key in sorted(self.unsaved):
            for part, data in _changed_parts(self._sites.get(key), self._stored[key]):
                yield _name_of(key, part), data
            if key not in self._sites:
                del self._stored[key]
        self.unsaved, self._stored_settings = set(), settings

    def restore(self, parts: Mapping[str, bytes]) -> None:
        self._stored_settings = self._context.settings
        for name in parts:
            if key := key_of(name):
                self._stored[key].add(name.rpartition("/")[2])
        for key, names in self._stored.items():
            try:
                self._sites[key] = _restore_site(key, _OwnParts(parts, key, names), self._context)
            except FormatError as error:
                cause = f"the model {key_name(key)!r} cannot be restored: {error}"
                raise type(error)(cause) from error


class _OwnParts(Mapping[str, bytes]):
    """One key's parts, each fetched once. The bulky pages of readings are not kept."""

    def __init__(self, parts: Mapping[str, bytes], key: bytes, names: set[str]) -> None:
        self._parts, self._key, self._names = parts, key, names
        self._kept: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        if name in self._kept:
            return self._kept[name]
        data = self._parts[_name_of(self._key, name)]
        if not name.startswith(READINGS_PREFIX):
            self._kept[name] = data
        return data

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._names))

    def __len__(self) -> int:
        return len(self._names)


def _unsaved_bytes(site: Site) -> int:
    stores = site.model, site.drift, site.join, site.robots, site.events
    return _HEAD_BYTES + sum(store.unsaved_bytes for store in stores)


def _changed_parts(site: Site | None, stored: set[str]) -> Iterator[tuple[str, bytes | None]]:
    """What to write for a key, or with None to delete. It keeps `stored`, the key's part names."""
    stale = set(stored)
    if site is not None:
        if site.is_stored:
            stale = set() if site.model.is_stored else set(filter(Model.owns, stored))
        owners = (
            site.model.changed_parts(),
            site.drift.changed_parts().items(),
            site.events.changed_parts(),
        )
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
        early_labels=[(*key, *held) for key, held in join.early.held.items()],
        robots=site.robots.state(),
        tracked=site.tracker is not None,
        clock=site.robots.clock,
        change_times=list(site.change_times.items()),
        expired_ids=(join.expired.oldest, join.expired.next),
        intervals=join.intervals.count,
        renames=join.renames.edits,
        renames_since=join.renames.since,
        doubts=join.reuse.state(),
        trail=join.trail.state(),
        paused=join.paused,
        gone=site.robots.gone,
        changes_known=site.changes_known,
        events=site.events.total,
    )


def _restore_site(key: bytes, parts: Mapping[str, bytes], context: Context) -> Site:
    if _HEAD not in parts:
        raise DamagedError("its head is missing")
    head, settings = HEAD.load(parts[_HEAD]), context.settings
    model = Model.restore(parts, settings.threshold, head.tracked)
    site = Site(key, model, context)
    site.drift = DriftMonitor.restore(
        parts if head.drift is None else {"drift": _archive.pack(head.drift)}
    )
    site.vote, site.is_stored = DimensionVote(*head.dimension_vote), True
    site.counts.update(head.counts)
    site.change_times = dict(head.change_times)
    if head.changes_known is not None:
        site.changes_known = head.changes_known
    with HEAD.checking():
        site.robots.restore(head.clock, head.robots, head.gone, settings)
        site.events.restore(head.events, parts)
        site.join.restore(head, parts)
    return site
