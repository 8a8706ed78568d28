"""Shuffling and cross-validating with `evaluate`, and what it reports."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from benchmarks.instances import accuracy
from stream_gp import datasets
from tests.support.files import answers, write_feed, write_lines


def write_noise(name="noise.csv", bags=200):
    points = np.random.default_rng(0).random((3 * bags, 2))
    rows = (f"{i // 3},{x},{y},{int(i < 1.5 * bags)}\n" for i, (x, y) in enumerate(points))
    Path(name).write_text("bag,x,y,label\n" + "".join(rows))


def test_noise_that_is_sorted_by_label_is_found_out(summary, command):
    write_noise()
    _, _, errors = command("evaluate noise.csv")
    assert errors.count("--shuffle") == errors.count("repeating the last label") == 1
    for option in ("--shuffle 0", "--folds 5"):
        scored = summary(f"noise.csv {option}")
        assert 0.35 < scored["error_rate"] < 0.65
        assert "sorted" not in str(scored["warnings"])
    assert summary("noise.csv --shuffle 1") == summary("noise.csv --shuffle 1")


def test_merged_scans_are_not_told_to_shuffle(summary):
    Path("log").write_text("".join(f"FLASER 2 1 2 {x} 0 0\n" for x in range(30)))
    assert "--shuffle" not in str(summary("log --landmark a=0,0,15 --merge-scans 2")["warnings"])


def test_no_bag_is_scored_by_a_model_that_has_learned_it(summary, command):
    write_noise(bags=60)
    assert summary("noise.csv --shuffle 0 --passes 3 --save m") == summary("noise.csv --shuffle 0")
    assert json.loads(command("model show m --json")[1])["bags_learned"] == 180
    scored = summary("noise.csv --folds 3 --passes 4 --predictions out --save m")
    assert sorted(int(answer["id"]) for answer in answers("out")) == list(range(60))
    assert (scored["bags"], scored["error_rate"] > 0.3) == (60, True)
    assert json.loads(command("model show m --json")[1])["bags_learned"] == 240


def test_shuffling_joins_late_labels_and_keeps_keys_and_refusals(summary, command):
    bags = [{"key": key, "id": i, "points": [[i % 2]]} for key in "ab" for i in range(20)]
    labels = [{"key": bag["key"], "id": bag["id"], "label": bag["id"] % 2 == 0} for bag in bags]
    write_lines("feed", [*bags, *labels, {"id": 1}])
    scored = summary("feed --shuffle 0 --save model --key b")
    assert (scored["labelled"], scored["rejected"], [*scored["models"]]) == (40, 1, ["a", "b"])
    assert "name it with --key" in command("evaluate feed --save model")[0]


@pytest.mark.slow
def test_cross_validation_repeats_the_benchmark(summary):
    write_noise(bags=20)
    bags = [(np.column_stack([*x.values()]), y) for x, y in datasets.Table("noise.csv")]
    options = "--classifier multi-instance --folds 10 --passes 10"
    for seed in (0, 1):
        scored = summary(f"noise.csv {options} --shuffle {seed} --seed {seed}")
        assert 1 - scored["error_rate"] == pytest.approx(accuracy(bags, seed))


@pytest.mark.parametrize("classifier", ["landmark", "pattern"])
def test_the_report_follows_from_the_predictions(summary, command, classifier):
    dataset = list((datasets.Robot if classifier == "landmark" else datasets.Patterns)(400))
    write_feed("feed", dataset, delay=5)
    scored = summary(f"feed --classifier {classifier} --predictions out")
    pairs = Counter((y, a["prediction"]) for (_, y), a in zip(dataset, answers("out"), strict=True))
    for row in scored["landmarks"]:
        name = row["landmark"]
        assert row["recall"] == pairs[name, name] / sum(n for p, n in pairs.items() if p[0] == name)
        assert row["predicted"] == sum(n for pair, n in pairs.items() if pair[1] == name)
    worst = scored["confusions"][0]
    assert worst["count"] == max(n for (label, said), n in pairs.items() if label != said)
    assert worst["count"] == pairs[worst["label"], worst["prediction"]]
    for row in scored["thresholds"][1::3]:
        rerun = summary(f"feed --classifier {classifier} --threshold {row['threshold']}")
        assert row == {name: rerun[name] for name in row}
    assert "0.5 (used)" in command("evaluate feed")[1]


def test_precision_is_unknown_without_false_labels(summary, command):
    tour = enumerate(datasets.Robot(400))
    write_feed("feed", [(x, y if i % 2 and y else None) for i, (x, y) in tour])
    scored = summary("feed")
    assert (scored["precision"], scored["f1"], scored["precision_known"]) == (None, None, False)
    assert scored["recall"] > 0
    _, out, errors = command("evaluate feed")
    assert "unknown" in out and "precision cannot be known" in errors


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--no-learning", "give --load"),
        ("--load m --no-learning --folds 2", "leave out --no-learning"),
        ("--folds 2 --delay 1", "--delay does not apply"),
        ("--folds 50", "needs that many labelled bags"),
        ("--shuffle 0 --merge-scans 2", "needs the scans in order"),
        ("--load noise.csv", "noise.csv: "),
        ("--load m --classifier pattern", "holds a landmark model"),
        ("--load m --shape ellipsoid", "other regions"),
        ("--load m --predictions m", "not overwritten"),
        ("--save out --predictions out", "a file of their own"),
        ("--save absent/m", "no folder absent"),
    ],
)
def test_a_mistake_gives_one_line(summary, command, options, cause):
    write_noise(bags=10)
    summary("noise.csv --save m")
    message, out, _ = command(f"evaluate noise.csv {options}")
    assert cause in message
    assert not out


def test_warnings_tell_a_drive_from_separate_bags(summary, command):
    Path("a.log").write_text("".join(f"FLASER 3 1 2 3 {x} 0 0\n" for x in range(12)))
    Path("bags.csv").write_text("bag,x,y,label\na,1,2,false\n")
    drive = "a.log --landmark dock=0,0,5.5"
    assert not summary(f"{drive} --untracked")["warnings"]  # its labels do come in two runs
    assert "--shape does nothing" in summary(f"{drive} --shape box --save m")["warnings"][0]
    assert "is a tracked site" in command("evaluate bags.csv --load m")[0]


def test_a_note_is_given_once_for_all_the_folds(summary, caplog):
    write_lines("a.jsonl", [{"id": n, "points": [[n]], "label": n % 2} for n in range(6)])
    summary("a.jsonl --folds 3")
    assert caplog.text.count("the label 0") == 1
