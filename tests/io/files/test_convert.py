"""The real command, through real pipes and a real terminal."""

import gzip
import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from subprocess import PIPE

import pytest

pytestmark = pytest.mark.slow

CONVERT = [sys.executable, "-c", "from stream_gp._apps.cli import main; main()", "convert"]
TABLE = b"bag,x,label\n" + b"".join(b"b%d,%d,1\n" % (i, i) for i in range(5000))


def test_gzip_on_standard_input():
    done = subprocess.run([*CONVERT, "-"], input=gzip.compress(TABLE), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout.splitlines()[-1]) == {
        "id": "b4999",
        "points": [[4999]],
        "label": True,
    }


def test_a_fault_at_the_end_gives_one_line_and_no_output():
    done = subprocess.run([*CONVERT, "-"], input=TABLE + b"b0,1,0", capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert done.stderr.startswith(b"stream-gp: standard input, line 5002: the rows of bag 'b0'")
    assert done.stderr.count(b"\n") == 1


def test_a_closed_output_pipe_is_no_fault(saved):
    with subprocess.Popen([*CONVERT, saved(TABLE)], stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_live_pipe_is_answered_line_by_line():
    with subprocess.Popen([*CONVERT, "-"], stdin=PIPE, stdout=PIPE, bufsize=0) as process:
        for number in range(3):
            process.stdin.write(b"FLASER 1 1 0 0 0\n")
            assert json.loads(process.stdout.readline())["id"] == f"scan-{number}"


def test_a_terminal_gets_a_progress_bar_and_the_output_stays_clean(saved, tmp_path):
    screen, terminal = pty.openpty()
    with (tmp_path / "out").open("wb") as out:
        environment = os.environ | {"TERM": "xterm"}
        process = subprocess.Popen(
            [*CONVERT, saved(TABLE)], stdout=out, stderr=terminal, env=environment
        )
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # Linux signals a terminal's end with an error
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    assert process.wait() == 0
    assert b"Bags" in shown and b"100%" in shown
    assert len([json.loads(line) for line in (tmp_path / "out").open()]) == 5000
