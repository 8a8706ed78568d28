"""The numbers that decide how readily a site believes a match. Benchmarks vary them."""

from dataclasses import dataclass, field

from stream_gp._site.localisation.evidence import Weights


@dataclass(frozen=True)
class Tuning:
    weights: Weights = field(default_factory=Weights)
    hypotheses: int = 8  # poses that a robot carries along
    carried: float = 0.3  # the share of a view's evidence that is kept, for each spacing of travel
    foretold: float = 2.5  # the log odds that a pose gains by foretelling the next view
    naming: float = 0.87  # the probability of a pose from which its landmark is named
    confirming_odds: float = 1000.0  # at which a robot is placed
    hint_odds: float = 30.0  # the head start of a hinted pose
    probation: float = 5.0  # spacings that a placed robot drives before it may write
    joining_odds: float = 1e14  # at which it need not wait for that
    floor: int = 8  # demotions that are held against a landmark's region, at most
