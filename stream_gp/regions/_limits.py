"""Limits on the exhaustive construction. Lengths are shares of the sample's extent."""

from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from stream_gp._base.compiled import Floats


@dataclass(frozen=True)
class Limits:
    min_radius: float
    max_radius: float
    max_aspect: float
    max_count: int

    def require_room(self, count: int, things: str) -> None:
        if count > self.max_count:
            shown = f"{count:,}" if count < 10**12 else f"{Decimal(count):.1e}"
            raise ValueError(
                f"this sample gives up to {shown} {things}, and the limit is {self.max_count:,}: "
                "use fewer points, raise limit=, or draw a pool with Regions"
            )

    def allowed(self, radii: Floats) -> Floats:
        """The radii, clipped to the sizes, and then the longer ones cut to the aspect ratio."""
        radii = np.clip(radii, self.min_radius, self.max_radius)
        longest: Floats = radii.min(axis=-1, keepdims=True) * self.max_aspect
        return np.minimum(radii, longest)
