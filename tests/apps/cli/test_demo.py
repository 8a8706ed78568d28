import re
import signal
import subprocess
import sys

from tests.support.prometheus import fetch

DEMO = [
    sys.executable,
    "-c",
    "from stream_gp._apps.cli import main; main()",
    "demo",
    "--metrics-port=0",
]


def test_mistakes_fall_and_alarms_name_the_rebuilt_rooms():
    out = subprocess.check_output([*DEMO, "--bags", "8000"], text=True, timeout=600)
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
