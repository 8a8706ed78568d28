"""`stream-gp model export`, `seed` and `reset`."""

import itertools

import pytest

import stream_gp
from stream_gp import datasets
from stream_gp._apps.kafka import requests
from stream_gp._apps.kafka.client import default_partition
from stream_gp._apps.kafka.requests import MARKER
from tests.support.service import Reference, feed, tracked_feed


@pytest.fixture
def saved(tmp_path):
    model = stream_gp.LandmarkClassifier()
    for bag, label in datasets.Patterns(300, seed=9):
        model.learn_one(bag, label)
    stream_gp.save(model, tmp_path / "saved.sgp")
    return tmp_path / "saved.sgp"


def test_export_gives_the_running_model_wherever_its_key_is(site, tmp_path):
    site.create(2)
    site.send(feed(), 600, partition=1 - default_partition(b"a", 2))
    site.drain(site.serve())
    site.run("model", "export", tmp_path / "a.sgp", "--key=a")
    expected = Reference().process(site.sent).pipeline.export(b"a")
    assert (tmp_path / "a.sgp").read_bytes() == expected
    assert stream_gp.load(tmp_path / "a.sgp").landmarks
    with pytest.raises(SystemExit, match="no model for the key 'b'"):
        site.run("model", "export", tmp_path / "b.sgp", "--key=b")


def test_a_mistyped_topic_is_not_created(site, tmp_path):
    with pytest.raises(SystemExit, match="has never served"):
        site.run("model", "export", tmp_path / "a.sgp")
    assert site.topic not in site.admin.list_topics()


def test_seed_and_reset_keep_their_place_among_the_records_through_a_crash(site, saved, capsys):
    site.create()
    records, reference = feed("ab"), Reference()

    def send():
        batch = [next(records) for _ in range(300)]
        site.send(batch)
        reference.process(batch)

    worker = site.serve()
    send()
    site.run("model", "seed", saved, "--key=a", "--wait=120")
    reference.seed(b"a", saved.read_bytes())
    send()
    site.run("model", "reset", "--key=b", "--wait=120")
    reference.reset(b"b")
    send()
    site.drain(worker)
    worker.crash()
    send()
    site.assert_exact(site.serve(), reference=reference)
    assert capsys.readouterr().out == "Seeded 'a'.\nReset 'b'.\n"
    live = {record.key: record.value for record in site.read(site.state)}
    assert not any(value for key, value in live.items() if key.startswith(b"request/"))


def test_what_a_seed_or_a_reset_replaces_is_saved_with_its_backlog(site, saved, capsys):
    site.create()
    records = feed(["a", "../b"])
    site.send(records, 300)
    site.drain(worker := site.serve())
    worker.stop()
    site.send(records, 300)
    site.run("model", "seed", saved, "--key=a", "--wait=0")
    site.run("model", "reset", "--key=../b", "--wait=0")
    reference = Reference().process(site.sent).pipeline
    assert site.backups() == [reference.export(b"a"), reference.export(b"../b")]
    said = capsys.readouterr().err
    assert all(str(path) in said for path in site.folder.glob("backups/*"))


def test_a_record_that_comes_while_a_model_is_saved_is_in_the_file(site, monkeypatch):
    site.create()
    records, submit = feed(), requests.submit
    site.send(records, 100)
    site.drain(site.serve())
    monkeypatch.setattr(requests, "submit", lambda *a: site.send(records, 50) or submit(*a))
    site.run("model", "reset", "--key=a", "--wait=120")
    assert site.backups() == [Reference().process(site.sent).pipeline.export(b"a")]


def test_nothing_is_dropped_that_cannot_be_saved(site, saved):
    site.create()
    site.send(feed(), 100)
    site.drain(worker := site.serve())
    worker.stop()
    for command in (["seed", saved, "--key=a"], ["reset", "--key=a"], ["reset", "--all"]):
        with pytest.raises(SystemExit, match="give another --backup-dir"):
            site.run("model", *command, "--backup-dir", saved)
    site.assert_exact(site.serve())


def test_export_overwrites_no_file_of_another_kind(site, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(SystemExit, match="not overwritten"):
        site.run("model", "export", notes)
    assert notes.read_text() == "mine"


def test_a_seed_waits_for_the_first_worker(site, saved, capsys):
    site.run("model", "seed", saved, "--key=a", "--wait=0")
    assert capsys.readouterr().out.startswith("Queued")
    site.send(feed(), 100)
    reference = Reference()
    reference.seed(b"a", saved.read_bytes())
    site.assert_exact(site.serve(), reference=reference.process(site.sent))


def test_a_seed_says_in_which_order_it_takes_named_coordinates(site, tmp_path, capsys):
    model = stream_gp.LandmarkClassifier()
    model.learn_one({"north": [1.0], "east": [2.0]}, "dock")
    stream_gp.save(model, tmp_path / "named.sgp")
    site.run("model", "seed", tmp_path / "named.sgp", "--wait=0")
    assert "in the order ['east', 'north']" in capsys.readouterr().out


def test_a_refused_seed_says_why(site, tmp_path):
    stream_gp.save(stream_gp.LandmarkClassifier(background="none"), tmp_path / "unfit.sgp")
    site.create()
    site.drain(site.serve())
    with pytest.raises(SystemExit, match=r"the worker refused: .*background"):
        site.run("model", "seed", tmp_path / "unfit.sgp", "--wait=120")


def test_a_site_saved_by_evaluate_is_seeded_and_exported_whole(site, tmp_path):
    records = tracked_feed()
    lines = [value for _, value in itertools.islice(records, 600)]
    (tmp_path / "drive.jsonl").write_bytes(b"\n".join(lines))
    site.arguments, arguments = [], site.arguments
    site.run("evaluate", tmp_path / "drive.jsonl", "--save", tmp_path / "site.sgp")
    site.arguments = arguments
    site.run("model", "seed", tmp_path / "site.sgp", "--key=site", "--wait=0")
    site.send(records, 200)
    reference = Reference()
    reference.seed(b"site", (tmp_path / "site.sgp").read_bytes())
    site.assert_exact(site.serve(), reference=reference.process(site.sent))
    site.run("model", "export", tmp_path / "served.sgp", "--key=site")
    assert (tmp_path / "served.sgp").read_bytes() == reference.pipeline.export(b"site")


@pytest.mark.parametrize("running", [True, False])
def test_a_seed_that_does_not_fit_the_workers_settings_is_refused(site, tmp_path, running):
    trained = Reference(signature_mapping="changes")
    trained.process([(b"a", b'{"id": 1, "signature": [0, 1, 3, 1], "label": "dock"}')])
    (tmp_path / "changes.sgp").write_bytes(trained.pipeline.export(b"a"))
    site.create()
    site.drain(worker := site.serve())
    if not running:
        worker.stop()
    with pytest.raises(SystemExit, match="needs --signature-mapping changes, not values"):
        site.run("model", "seed", tmp_path / "changes.sgp", "--wait=120")


def test_a_seed_with_a_limit_of_its_own_refuses_more_landmarks(site, tmp_path):
    model = stream_gp.LandmarkClassifier(max_landmarks=2)
    for number, name in enumerate(["dock", "hall"]):
        model.learn_one({"x0": [number], "x1": [0.0]}, name)
    stream_gp.save(model, tmp_path / "two.sgp")
    site.run("model", "seed", tmp_path / "two.sgp", "--wait=0")
    site.send([(None, b'{"id": 1, "points": [[5, 5]], "label": "lift"}')])
    site.drain(site.serve())
    (rejected,) = site.read(f"{site.topic}.rejected")
    assert dict(rejected.headers)["stream_gp.reason"] == b"too_many_landmarks"


def test_a_marker_with_no_request_is_rejected_and_another_groups_is_passed_over(site):
    site.create()
    marker = b'{"request": "x", "group": "%s", "offset": 999999}'
    values = [b"junk", marker % site.group.encode(), marker % b"another"]
    site.send([(b"a", value) for value in values], headers=[(MARKER, b"")])
    site.drain(site.serve())
    assert [record.value for record in site.read(f"{site.topic}.rejected")] == values[:2]
