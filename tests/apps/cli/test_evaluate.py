import json
import subprocess
import sys

import pytest
from matplotlib.image import imread

from stream_gp._io.files.records import to_records
from stream_gp.datasets import Patterns
from tests.support.feeds import new_pipeline, run

RECORDS = list(to_records(Patterns(400), delay=5))


@pytest.fixture
def evaluate(tmp_path, command):
    """Runs the command on some lines, and gives its exit code, output and errors."""

    def call(*arguments, lines=tuple(value for _, value in RECORDS)):
        (tmp_path / "feed.jsonl").write_bytes(b"\n".join(lines))
        return command(" ".join(["evaluate feed.jsonl", *arguments]))

    return call


def test_it_reports_and_writes_what_the_pipeline_publishes(evaluate, tmp_path):
    code, out, _ = evaluate("--json", "--predictions", "out.jsonl")
    published = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    assert published == run(new_pipeline(), RECORDS)

    pairs = [(a["prediction"], y) for a, (_, y) in zip(published, Patterns(400), strict=True)]
    summary, right = json.loads(out), pairs.count((True, True))
    assert (code, summary["bags"], summary["labelled"]) == (0, 400, 400)
    assert summary["mistakes"] == sum(said != true for said, true in pairs)
    assert summary["precision"] == right / sum(said for said, _ in pairs)
    assert summary["recall"] == right / summary["never_match_mistakes"]
    assert f"{summary['mistakes']} " in evaluate()[1]


def test_keys_are_kept_and_refusals_are_reported(evaluate, tmp_path):
    lines = [b'{"key": "[b]\\u001b", "id": 1, "points": [[1]]}', b'{"id": 1, "points": [[1]]}']
    code, out, errors = evaluate("--predictions", "out.jsonl", lines=[*lines, lines[1]])
    first, second = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert (code, first["key"], "key" in second) == (0, "[b]\x1b", False)
    assert "record 3 refused (duplicate_id)" in errors
    assert "refused: duplicate_id" in out
    assert r"'[b]\x1b'" in out


def test_settings_come_from_flags_variables_and_a_file(evaluate, tmp_path, monkeypatch):
    (tmp_path / "s.toml").write_text("max_points = 1")
    assert "no bag that can be used" in evaluate("--config", "s.toml")[0]
    monkeypatch.setenv("STREAM_GP_MAX_POINTS", "7")
    assert 0 < json.loads(evaluate("--config", "s.toml", "--json")[1])["rejected"] < 400
    assert json.loads(evaluate("--max-points", "10", "--json")[1])["rejected"] == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--threshold", "high"], "--threshold is invalid"),
        (["--config", "absent.toml"], "absent.toml: No such file"),
        (["--predictions", "feed.jsonl"], "would be overwritten"),
        (["--predictions", "-"], "name a file"),
        (["--max-dimensions", "5000"], "<= 4096"),
        (["--plot", "absent/a.png"], "no folder absent"),
        (["--plot", "a.doc"], ".png"),
    ],
)
def test_a_mistake_gives_one_line(evaluate, arguments, cause):
    message, out, _ = evaluate(*arguments)
    assert cause in message
    assert "\n" not in message
    assert not out


@pytest.mark.parametrize("classifier", ["landmark", "pattern"])
def test_the_plot_has_a_curve_and_regions(evaluate, tmp_path, classifier):
    lines = [b'{"key": "$\\\\odd{$",' + value[1:] for _, value in RECORDS]
    assert evaluate("--classifier", classifier, "--plot", "a.png", lines=lines)[0] == 0
    image = imread(tmp_path / "a.png")
    coloured = image[..., :3].std(axis=2) > 0.02
    middle = image.shape[1] // 2
    assert min(coloured[:, :middle].sum(), coloured[:, middle:].sum()) > 500


def test_help_loads_nothing_heavy():
    code = "import sys, stream_gp._apps.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"kafka", "prometheus_client", "matplotlib"} & set(loaded)
