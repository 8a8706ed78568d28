"""Saving, loading, shuffling and cross-validating with `evaluate`, and what it reports."""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import stream_gp
from benchmarks.instances import accuracy
from stream_gp import datasets
from stream_gp._cli import main
from stream_gp.datasets._records import to_records
from stream_gp.encoders import LaserScan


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


def write_feed(name, dataset, delay=0):
    Path(name).write_bytes(b"\n".join(value for _, value in to_records(dataset, delay)))


def write_lines(name, messages):
    Path(name).write_text("\n".join(map(json.dumps, messages)))


def answers(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]


def write_noise(name="noise.csv", bags=200):
    points = np.random.default_rng(0).random((3 * bags, 2))
    rows = (f"{i // 3},{x},{y},{int(i < 1.5 * bags)}\n" for i, (x, y) in enumerate(points))
    Path(name).write_text("bag,x,y,label\n" + "".join(rows))


ROBOT = list(datasets.Robot(400))


def test_a_saved_model_goes_on_as_if_the_feed_had_not_been_cut(summary):
    for name, part in {"all": ROBOT, "first": ROBOT[:250], "rest": ROBOT[250:]}.items():
        write_feed(name, part)
    summary("all --threshold 0.7 --predictions whole")
    summary("first --threshold 0.7 --save model")
    assert summary("rest --load model --save model --predictions part")["threshold"] == 0.7
    said = [[(a["prediction"], a["probability"]) for a in answers(n)] for n in ("whole", "part")]
    assert said[0][250:] == said[1]
    assert summary("rest --load model --threshold 0.5")["threshold"] == 0.5


def test_scoring_without_learning_equals_the_loaded_model_in_python(summary):
    write_feed("train", ROBOT[:250])
    write_feed("test", ROBOT[250:], delay=3)
    summary("train --save model")
    scored, model = summary("test --load model --no-learning"), stream_gp.load("model")
    assert scored["mistakes"] == sum(model.predict_one(x) != y for x, y in ROBOT[250:])


def test_a_model_keeps_its_encoder(summary, command):
    signatures = np.random.default_rng(0).random((4, 12)).tolist()
    write_lines(
        "s", ({"id": i, "signature": signatures[i % 4], "label": "abcd"[i % 4]} for i in range(60))
    )
    summary("s --signature-mapping derivatives --save model")
    assert summary("s --load model --no-learning")["mistakes"] == 0
    refusal = command("evaluate s --load model --signature-mapping values")[0]
    assert "it needs --signature-mapping derivatives" in refusal
    assert "--signature-mapping derivatives" in command("model show model")[1]
    facts = json.loads(command("model show model --json")[1])
    assert (facts["landmarks"], facts["bags_learned"], facts["tracked"]) == ([*"abcd"], 60, False)


def test_a_model_keeps_the_way_that_its_log_was_read(summary, command):
    scans = (f"FLASER 3 {1 + i % 2} 2 3 {9 * (i % 2)} 0 {1 + i % 2}\n" for i in range(40))
    Path("log").write_text("".join(scans))
    summary("log --landmark a=0,0,1 --north-up --save model")
    assert summary("log --landmark a=0,0,1 --load model --no-learning")["mistakes"] == 0
    summary("log --landmark a=0,0,1 --untracked --save model")
    assert "without --north-up" in command("evaluate log --north-up --load model")[0]


def test_a_model_keeps_its_headings(summary):
    rows = [(i, i % 2, 5 - i % 2, "ab"[i % 2]) for i in range(40)]
    Path("xy").write_text("bag,x,y,label\n" + "".join("{},{},{},{}\n".format(*r) for r in rows))
    Path("yx").write_text("bag,y,x,label\n" + "".join("{0},{2},{1},{3}\n".format(*r) for r in rows))
    summary("xy --save model")
    assert summary("yx --load model --no-learning")["mistakes"] == 0
    model = stream_gp.load("model")
    assert model.predict_one({"y": [4], "x": [1]}) == model.predict_one(np.array([[1, 4]])) == "b"


def test_a_tracked_site_is_saved_whole(summary, command):
    feed = [x | {"id": i, "label": y} for i, (x, y) in enumerate(datasets.Fleet(700))]
    write_lines("first", feed[:600])
    write_lines("rest", feed[600:])
    write_lines("all", feed[:600] + [each | {"label": None} for each in feed[600:]])
    summary("all --predictions whole")
    summary("first --save site")
    assert summary("rest --load site --no-learning --predictions part")["labelled"] == 100
    assert answers("part") == answers("whole")[600:]
    assert any(answer["prediction"] for answer in answers("part"))
    facts = json.loads(command("model show site --json")[1])
    assert (facts["tracked"], facts["scans"]) == (True, 600)
    assert set(facts["landmarks"]) == {each["label"] for each in feed[:600]} - {False}
    assert "tracked in theirs" in command("evaluate rest --shuffle 0")[0]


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


def test_cross_validation_repeats_the_benchmark(summary):
    write_noise(bags=20)
    bags = [(np.column_stack([*x.values()]), y) for x, y in datasets.Table("noise.csv")]
    options = "--classifier multi-instance --folds 10 --passes 10"
    for seed in (0, 1):
        scored = summary(f"noise.csv {options} --shuffle {seed} --seed {seed}")
        assert 1 - scored["error_rate"] == pytest.approx(accuracy(bags, seed))


@pytest.mark.parametrize("classifier", ["landmark", "pattern"])
def test_the_report_follows_from_the_predictions(summary, command, classifier):
    dataset = ROBOT if classifier == "landmark" else list(datasets.Patterns(400))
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
    write_feed("feed", [(x, y if i % 2 and y else None) for i, (x, y) in enumerate(ROBOT)])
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
        ("--load m --predictions m", "would be overwritten"),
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


def test_a_held_out_file_with_only_two_of_the_numbered_classes_keeps_their_names(summary):
    rows = [f"{n},{n % 3 * 5 + n / 100},{n % 3}" for n in range(30)]
    Path("train.csv").write_text("\n".join(["bag,x,label", *rows]))
    Path("test.csv").write_text("\n".join(["bag,x,label", *rows[:2]]))
    summary("train.csv --save m")
    held_out = summary("test.csv --load m --no-learning")
    assert [each["landmark"] for each in held_out["landmarks"]] == ["0", "1"]
    assert held_out["mistakes"] == 0


def test_a_warning_names_what_the_models_files_were_read_with(summary):
    Path("scans.csv").write_text("100,200,300,dock\n300,100,100,false\n")
    summary("scans.csv --row scan --range-unit cm --save m")
    assert not summary("scans.csv --row scan --range-unit cm --load m")["warnings"]
    (warning,) = summary("scans.csv --row scan --load m")["warnings"]
    assert "learned with --range-unit cm" in warning


def test_warnings_tell_a_drive_from_separate_bags(summary):
    Path("a.log").write_text("".join(f"FLASER 3 1 2 3 {x} 0 0\n" for x in range(12)))
    Path("bags.csv").write_text("bag,x,y,label\na,1,2,false\n")
    drive = "a.log --landmark dock=0,0,5.5"
    assert not summary(f"{drive} --untracked")["warnings"]  # its labels do come in two runs
    assert "--shape does nothing" in summary(f"{drive} --shape box --save m")["warnings"][0]
    assert "is a tracked site" in summary("bags.csv --load m")["warnings"][0]


@pytest.mark.parametrize("mapping", ["derivatives", "changes --change-threshold 0.5"])
def test_python_opens_a_saved_model_with_its_encoder(summary, mapping):
    rows = np.random.default_rng(0).random((20, 8)) * 3
    signatures = [{"signature": row} for row in rows.tolist()]
    write_lines("a.jsonl", [x | {"id": n, "label": "ab"[n % 2]} for n, x in enumerate(signatures)])
    summary(f"a.jsonl --signature-mapping {mapping} --save m")
    summary("a.jsonl --load m --no-learning --predictions out")
    said = [json.loads(line) for line in Path("out").read_text().splitlines()]
    model = stream_gp.load("m")
    found = [
        model.predict_proba_one(x)[each["prediction"]]
        for x, each in zip(signatures, said, strict=True)
    ]
    assert found == pytest.approx([each["probability"] for each in said])


def test_a_warning_says_that_encoders_from_python_are_not_applied(summary):
    model = LaserScan(start=1.0) | stream_gp.LandmarkClassifier()
    model.learn_one({"ranges": [1, 2]}, "dock")
    stream_gp.save(model, "m")
    write_lines("a.jsonl", [{"id": 1, "scan": {"ranges": [1, 2]}, "label": False}])
    assert "has encoders from Python" in summary("a.jsonl --load m")["warnings"][0]


def test_a_note_is_given_once_for_all_the_folds(summary, caplog):
    write_lines("a.jsonl", [{"id": n, "points": [[n]], "label": n % 2} for n in range(6)])
    summary("a.jsonl --folds 3")
    assert caplog.text.count("the label 0") == 1
