"""`stream-gp relay`: other systems' records in, our messages out, exactly once."""
