"""What every layer shares: events, keys, settings and compiled kernels."""
