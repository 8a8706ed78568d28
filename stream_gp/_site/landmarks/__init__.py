"""Landmarks as regions of the floor."""
