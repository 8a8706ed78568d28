import json

import pytest

from stream_gp._apps.cli.inputs import Inputs
from stream_gp._io.files.options import ReadOptions
from tests.support import ros


@pytest.fixture
def read():
    """The messages that the commands get from these files."""

    def read(*paths, **options):
        inputs = Inputs([*map(str, paths)], ReadOptions(**options))
        return [json.loads(value) for _, value in inputs.records()]

    return read


@pytest.fixture
def replay(tmp_path, read):
    """The messages of a recording of these entries."""

    def replay(entries, **options):
        path = tmp_path / "drive.bag"
        path.unlink(missing_ok=True)
        return read(ros.record(path, entries), **options)

    return replay
