"""One robot's motion from scan to scan."""
