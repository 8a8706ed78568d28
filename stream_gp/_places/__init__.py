"""Landmarks as regions of a tracked site, and the changes seen round them."""
