"""Compile the kernels of each kind of model into the image, so that a worker starts at once."""

from stream_gp._base.settings import ModelSettings
from stream_gp._engine import warm_up

for classifier in ("landmark", "pattern", "multi-instance"):
    for shape in (None, "cross-polytope", "ellipsoid"):
        warm_up(ModelSettings(classifier=classifier, shape=shape))
