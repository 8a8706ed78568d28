"""Wire formats. Each module turns the bytes of one format into events."""
