"""A robot's steady state: the landmark that it is at, which no stray prediction changes."""

from dataclasses import dataclass

from stream_gp._site.landmarks.marks import BACKGROUND

_SCANS = 3  # like predictions in a row that change the state
_STRIDE = 0.5  # metres a scan, from which one prediction counts as two


@dataclass
class Presence:
    at: int = BACKGROUND
    rival: int = BACKGROUND
    run: int = 0

    def update(self, predicted: int, step: float) -> bool:
        """Whether this prediction, made `step` metres from the last, changed the state."""
        if predicted != self.rival:
            self.rival, self.run = predicted, 0
        if predicted == self.at:
            return False
        self.run += 1 + (step > _STRIDE)
        if self.run < _SCANS:
            return False
        self.at = predicted
        return True

    def rename(self, old: int, new: int) -> None:
        self.at = new if self.at == old else self.at
        self.rival = new if self.rival == old else self.rival
