"""Scott's learner of geometric patterns, for bags that are not tracked."""
