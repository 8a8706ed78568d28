"""Our own JSON messages."""
