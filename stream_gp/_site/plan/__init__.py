"""A site drawn in its own frame: its walls, its occupancy map, and its landmarks' outlines."""
