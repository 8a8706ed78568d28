"""A site as named parts: `site-head`, and `site-<kind>-<number>` for the rest."""

from stream_gp._site.stored.reading import restore
from stream_gp._site.stored.writing import all_parts, changed_parts, held_bytes, unsaved_bytes

__all__ = ["all_parts", "changed_parts", "held_bytes", "restore", "unsaved_bytes"]
