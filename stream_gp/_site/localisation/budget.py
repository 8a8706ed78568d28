"""A limit on searching, so that a fleet that wakes at once does not hold up the placed robots.

Work is counted in submaps and time in scans, since a replay must put off the same searches.
"""

from dataclasses import dataclass

_ROUND = 8_000  # submaps that may be searched while each robot sends one scan: under 0.1 s
_BURST = 4 * _ROUND
_ALIGNING = 200  # what the rest of a search costs


@dataclass
class SearchBudget:
    """A leaky bucket."""

    spent: float = 0.0

    @property
    def allows(self) -> bool:
        return self.spent < _BURST

    @property
    def is_ample(self) -> bool:
        return self.spent < _BURST / 2

    def spend(self, submaps: int) -> None:
        self.spent += submaps and submaps + _ALIGNING

    def earn(self, period: int) -> None:
        """For a scan that came `period` of the site's scans after its robot's last."""
        self.spent = max(self.spent - _ROUND / period, 0.0)
