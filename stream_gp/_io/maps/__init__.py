"""Occupancy maps and lists of places, as Nav2 and ROS 1 keep them."""

from stream_gp._io.maps.geojson import PLACES, geojson
from stream_gp._io.maps.map_reader import read_map
from stream_gp._io.maps.map_writer import check_map_output, map_files, write_map
from stream_gp._io.maps.places import read_places

__all__ = [
    "PLACES",
    "check_map_output",
    "geojson",
    "map_files",
    "read_map",
    "read_places",
    "write_map",
]
