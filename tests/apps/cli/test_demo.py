import re
import signal
import subprocess
import sys

import pytest

from tests.support.prometheus import fetch

pytestmark = pytest.mark.slow

DEMO = [
    sys.executable,
    "-c",
    "from stream_gp._apps.cli import main; main()",
    "demo",
    "--metrics-port=0",
]


@pytest.fixture(scope="module")
def out():
    return subprocess.check_output([*DEMO, "--bags", "8000"], text=True, timeout=600)


def test_the_carried_robot_and_the_frozen_scanner_are_noticed_and_got_over(out):
    _, carried, frozen, mended = re.split(r"r2 is carried|r3's scanner freezes|is mended", out)
    told = r"(r\d) (is placed|is lost|is tentative|has the fault .*|no longer has the fault .*)"
    *doubts, last = re.findall(told, carried)
    assert {robot for robot, _ in doubts} == {"r2"}
    assert last == ("r2", "is placed")
    assert ("r3", "has the fault “scanner frozen”") in re.findall(told, frozen)
    assert ("r3", "is placed") not in re.findall(told, frozen)
    assert set(re.findall(told, mended)) == {
        ("r3", "no longer has the fault “scanner frozen”"),
        ("r3", "is placed"),
    }


def test_mistakes_fall_and_alarms_name_the_rebuilt_rooms(out):
    rates = [float(rate) for rate in re.findall(r"^ +[\d,]+ +([\d.]+)%", out, re.MULTILINE)]
    assert len(rates) == 40
    assert sum(rates[:10]) > 3 * sum(rates[-10:])
    assert out.index("Compiling") < out.index("%")

    rebuilt, named = [], []
    for room, blamed in re.findall(r"the (\w+) is rebuilt|alarm at scan.* of '(\w+)' changed", out):
        assert room or blamed in rebuilt
        (rebuilt if room else named).append(room or blamed)
    assert len(rebuilt) == 3
    assert len(set(named)) >= 2


def test_a_limit_that_the_feed_breaks_is_named():
    run = subprocess.run([*DEMO, "--bags=9", "--max-points=5"], capture_output=True, text=True)
    assert run.returncode == 1
    assert run.stderr.endswith("--max-points is 5\n")
    assert "Traceback" not in run.stderr


def test_the_endless_demo_serves_metrics_and_stops_cleanly():
    with subprocess.Popen(DEMO, stdout=subprocess.PIPE, text=True) as demo:
        try:
            url = next(line.split()[-1] for line in demo.stdout if line.startswith("Metrics"))
            next(line for line in demo.stdout if "%" in line)
            assert 'stream_gp_cumulative_mistakes{model="robot"}' in fetch(url)
        finally:
            demo.send_signal(signal.SIGTERM)
        assert "mistakes" in demo.stdout.read()
    assert demo.returncode == 0
