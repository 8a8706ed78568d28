"""Where in the map a robot may be."""
