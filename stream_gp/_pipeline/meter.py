"""The memory that a pipeline's sites hold, cheap enough to read after every record."""

from collections.abc import Mapping

from stream_gp._pipeline.site import Site

# A record can grow a model in proportion to its dimension. So sites are measured again once the
# dimensions of their records add up to this: every 32 records in the plane, and each one in 64-D.
MOST_DEBT = 64


class Meter:
    def __init__(self, sites: Mapping[bytes, Site]) -> None:
        self.debt = 0
        self.unmeasured: set[bytes] = set()
        self._sites = sites
        self._sizes: dict[bytes, int] = {}
        self._total = 0

    def mark(self, key: bytes) -> None:
        """Have a key measured at the next reading."""
        self.unmeasured.add(key)
        self.debt = MOST_DEBT

    def read(self) -> int:
        if self.debt >= MOST_DEBT:
            for key in self.unmeasured:
                self._total -= self._sizes.pop(key, 0)
                if site := self._sites.get(key):
                    self._sizes[key] = site.nbytes
                    self._total += self._sizes[key]
            self.debt = 0
            self.unmeasured.clear()
        return self._total
