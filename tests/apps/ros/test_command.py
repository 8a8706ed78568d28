"""What `stream-gp ros` refuses before it joins ROS."""

import pytest
from typer.testing import CliRunner

from stream_gp._apps.cli import app


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--scan-topics=a", "no option of ours"),
        ("--bootstrap-servers=127.0.0.1:1 --robot=r1", "need --topic"),
        ("--topic=scans", "--robot"),
        ("--topic=scans --robot=r1 --save=a.model", "leave out --load, --save"),
        ("--mounting=1,2", "X,Y,YAW"),
        ("--load=absent.model --ros-args -r a:=b", "absent.model"),
        ("--load=notes.txt", "notes.txt"),
        ("--save=notes.txt", "not overwritten"),
    ],
)
def test_options_that_cannot_work_are_refused(arguments, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("stream_gp._apps.logs.configure", lambda _: None)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises((ValueError, OSError), match=cause):
        CliRunner().invoke(app, ["ros", *arguments.split()], catch_exceptions=False)
    assert (tmp_path / "notes.txt").read_text() == "mine"
