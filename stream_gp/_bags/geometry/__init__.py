"""Bags, shapes, region pools and occupancy bits."""
