"""How many coordinates a key's points have."""

from dataclasses import dataclass

from stream_gp._base.events import RefusedError

SETTLED = 100  # after this many bags the dimension is final
_LEAST_RUN = 3  # bags in a row that it takes to outvote even a single one


@dataclass(slots=True)
class DimensionVote:
    """The first bag sets the dimension, but while a model is young the feed can outvote it."""

    dimension: int = 0  # until it is known
    votes: int = 0
    rival: int = 0
    rival_votes: int = 0

    def admit(self, dimension: int) -> bool:
        """Accept or refuse a bag's dimension. True means that it has replaced the old one."""
        if dimension == self.dimension or not self.dimension:
            self.dimension, self.rival_votes = dimension, 0
            self.votes += 1
            return False
        self.rival_votes = self.rival_votes + 1 if dimension == self.rival else 1
        self.rival = dimension
        if self.votes >= SETTLED or self.rival_votes < max(self.votes + 1, _LEAST_RUN):
            detail = f"the points have {dimension} coordinates, but the model's have "
            raise RefusedError("wrong_dimension", f"{detail}{self.dimension}")
        self.dimension, self.votes, self.rival_votes = dimension, self.rival_votes, 0
        return True
