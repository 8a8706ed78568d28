import json
import sys

import pytest

from stream_gp._apps.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, and gives its exit code, output and errors."""
    monkeypatch.chdir(tmp_path)

    def call(line):
        monkeypatch.setattr(sys, "argv", ["stream-gp", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def summary(command):
    def call(line):
        code, out, _ = command(f"evaluate {line} --json")
        assert code == 0
        return json.loads(out)

    return call
