"""The regions that a classifier's attributes are about."""

from stream_gp._bags.geometry.pools import Pool
from stream_gp._bags.geometry.sampling import Regions
from stream_gp._bags.geometry.shapes import Region, Shape
from stream_gp.regions._exhaustive import exhaustive
from stream_gp.regions._occupancy import RegionOccupancy
from stream_gp.regions._pruning import prune

__all__ = ["Pool", "Region", "RegionOccupancy", "Regions", "Shape", "exhaustive", "prune"]
