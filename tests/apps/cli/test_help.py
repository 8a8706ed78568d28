import pytest
from typer.testing import CliRunner

from stream_gp._apps.cli import app


@pytest.mark.parametrize("command", ["", "evaluate", "model reset"])
def test_a_flag_is_shown_with_no_value(command):
    shown = CliRunner().invoke(app, [*command.split(), "--help"]).output
    assert "Show this message" in shown and "<bool>" not in shown
