import numpy as np
import pytest

from stream_gp import LandmarkClassifier, MultiInstanceClassifier, PatternClassifier, datasets


@pytest.fixture(params=[PatternClassifier, LandmarkClassifier, MultiInstanceClassifier])
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def stream():
    return list(datasets.Patterns(600, noise=0.02, seed=3))


@pytest.fixture(scope="session")
def scans():
    """A robot's scans of several landmarks, shuffled."""
    tour = list(datasets.Robot(1500, seed=1))
    return [tour[i] for i in np.random.default_rng(0).permutation(len(tour))]
