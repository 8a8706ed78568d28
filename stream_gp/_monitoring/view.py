"""One model, as the HTTP threads see it."""

import threading
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from stream_gp._monitoring.rolling import Rolling
from stream_gp._pipeline.site import Site


@dataclass
class ModelView:
    """The counts are committed ones. The model is live, and may be read only under `lock`."""

    name: str
    model: Site
    lock: threading.Lock
    inherited: Mapping[str, int]
    lifetime: Mapping[str, int]

    def moved(self) -> Counter[str]:
        """What this process has added to the lifetime counts."""
        return Counter(self.lifetime) - Counter(self.inherited)

    def plus(self, other: "ModelView") -> "ModelView":
        """A name may be exported only once, so a key on two partitions has its counts added."""
        inherited = Counter(self.inherited) + Counter(other.inherited)
        lifetime = Counter(self.lifetime) + Counter(other.lifetime)
        return replace(self, inherited=inherited, lifetime=lifetime)

    def rolling(self) -> Rolling:
        with self.lock:
            return Rolling(self.model.watch)
