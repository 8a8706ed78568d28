"""Saving a model with `evaluate`, and loading it there and in Python."""

import json
from pathlib import Path

import numpy as np
import pytest

import stream_gp
from stream_gp import datasets
from stream_gp.encoders import LaserScan
from tests.support.files import answers, write_feed, write_lines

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
    pairs = zip(answers("part"), answers("whole")[600:], strict=True)  # its robots start afresh
    assert sum(part["prediction"] == whole["prediction"] for part, whole in pairs) >= 80
    assert any(answer["prediction"] for answer in answers("part"))
    facts = json.loads(command("model show site --json")[1])
    assert (facts["tracked"], facts["scans"]) == (True, 600)
    assert set(facts["landmarks"]) == {each["label"] for each in feed[:600]} - {False}
    assert "tracked in theirs" in command("evaluate rest --shuffle 0")[0]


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
