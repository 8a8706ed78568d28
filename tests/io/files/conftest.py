import json

import pytest

from stream_gp._apps.cli.inputs import Inputs
from stream_gp._io.files.options import ReadOptions


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, exactly, and gives its path."""

    def save(content, name="input"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def messages(saved):
    """The messages that the commands get from a file with this content."""

    def read(content, **options):
        inputs = Inputs([str(saved(content))], ReadOptions(**options))
        return [json.loads(value) for _, value in inputs.records()]

    return read
