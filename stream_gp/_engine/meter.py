"""The memory that a pipeline's sites hold, cheap enough to read after every record."""

from collections.abc import Mapping

from stream_gp._engine.context import Context
from stream_gp._engine.site import Site

# A record can grow a model in proportion to its dimension. So sites are measured again once the
# dimensions of their records add up to this: every 32 records in the plane, and each one in 64-D.
_MOST_DEBT = 64
_MANY_REGIONS = 16_384  # with more, a model can grow by tens of megabytes in one record


class Meter:
    def __init__(self, sites: Mapping[bytes, Site], context: Context) -> None:
        self._debt = self._allowed = 0
        self._unmeasured: set[bytes] = set()
        self._sites, self._context = sites, context
        self._sizes: dict[bytes, int] = {}
        self._total = 0

    def count(self, key: bytes, dimension: int) -> None:
        """Note a record of a key. A dimension of 0 means that it may grow by any amount."""
        self._unmeasured.add(key)
        self._debt += dimension or _MOST_DEBT

    def mark(self, key: bytes) -> None:
        """Have a key measured at the next reading."""
        self._unmeasured.add(key)
        self._debt = _MOST_DEBT

    def read(self) -> int:
        if self._debt > self._allowed:
            for key in self._unmeasured:
                self._total -= self._sizes.pop(key, 0)
                if site := self._sites.get(key):
                    self._sizes[key] = site.nbytes
                    self._total += self._sizes[key]
            large = (self._context.settings.regions or 0) > _MANY_REGIONS
            self._debt, self._allowed = 0, 0 if large else _MOST_DEBT - 1
            self._unmeasured.clear()
        return self._total
