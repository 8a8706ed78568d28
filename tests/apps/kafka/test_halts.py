"""Each loud stop names a way out, and that way out works."""

import json

import pytest

from stream_gp._apps.kafka import state
from stream_gp._apps.kafka.session import connect
from stream_gp._storage.schemas.archive import pack
from tests.support.service import Reference, feed
from tests.support.workers import series, until

RECOVER = "`stream-gp model recover --topic"


@pytest.fixture
def records(site):
    """What is left of a feed of two keys, after a worker has served some of it and stopped."""
    site.create()
    records = feed("ab")
    site.send(records, 600)
    worker = site.serve()
    site.drain(worker)
    worker.stop()
    return records


def damage(site, key):
    """Flip a bit of the state's record with this key."""
    value = [record.value for record in site.read(site.state) if record.key == key][-1]
    site.send([(key, value[:-1] + bytes([value[-1] ^ 1]))], topic=site.state)


def carry_on(site, records, reference, **model):
    """More records are served exactly as the reference says."""
    start = len(site.sent)
    site.send(records, 300)
    site.assert_exact(site.serve(**model), reference=reference.process(site.sent[start:]))


def test_a_damaged_model_costs_only_its_own_key(site, records, capsys):
    damage(site, b"part/model/a/classifier#0")
    message = site.halt()
    assert "damaged" in message and RECOVER in message
    site.run("model", "recover")
    assert "the model 'a' is damaged, and starts afresh" in capsys.readouterr().out
    reference = Reference().process(site.sent)
    reference.reset(b"a")
    carry_on(site, records, reference)


def test_a_key_keeps_what_it_learned_when_another_of_its_parts_is_damaged(site, records, capsys):
    damage(site, b"part/model/a/head#0")
    site.run("model", "recover")
    assert "its learning is kept" in capsys.readouterr().out
    reference = Reference().process(site.sent)
    reference.seed(b"a", reference.pipeline.export(b"a"))
    carry_on(site, records, reference)


def test_damaged_settings_cost_no_model(site, capsys):
    site.create()
    records = feed("ab")
    site.send(records, 600)
    site.drain(worker := site.serve(regions=256))
    worker.stop()
    damage(site, b"part/settings#0")
    assert "damaged" in site.halt(regions=256)
    site.run("model", "recover")
    assert "models: 2" in capsys.readouterr().out
    carry_on(site, records, Reference(regions=256).process(site.sent), regions=256)
    site.workers[-1].stop()
    assert "--regions: 256 -> None" in site.halt()  # they have been stored again


@pytest.mark.parametrize("name", ["settings", "model/a/classifier"])
def test_a_part_from_a_newer_release_is_not_taken_for_damaged(site, records, name):
    with connect(site.settings, site.group) as session:
        store = state.Store(session.topics.state, 0)
        store.read(session.reader)
    manifest, newer = store.decode(state.MANIFEST, state.Manifest), pack({}, version=99)
    manifest.digests[name] = state.digest(newer)
    outputs = store.write({state.PART + name: newer, state.MANIFEST: manifest})
    site.send([(each.key, each.value) for each in outputs], topic=site.state)
    before = site.offsets(site.state)
    message = site.halt()
    assert "upgrade stream_gp" in message and "damaged" not in message
    with pytest.raises(SystemExit, match="upgrade stream_gp"):
        site.run("model", "recover")
    assert site.offsets(site.state) == before


@pytest.mark.parametrize("trained", [0, 1])
def test_of_two_copies_recovery_keeps_the_one_with_more_labels(site, capsys, trained):
    site.create(2)
    site.send(feed(), 400, partition=trained)
    reference = Reference().process(site.sent)
    site.send(feed(), 30, partition=1 - trained)
    site.drain(worker := site.serve())
    worker.stop()
    site.admin.create_partitions({site.topic: 3})
    until(lambda: len(site.leaders(site.topic)) == 3)
    site.run("model", "recover")
    labels = reference.pipeline.labels(b"a")
    assert f"gives way to partition {trained}'s, with {labels}" in capsys.readouterr().out
    assert site.backups() == [Reference().process(site.sent[400:]).pipeline.export(b"a")]
    until((worker := site.serve()).ready)
    assert series(worker.metrics(), "stream_gp_cumulative_mistakes") == reference.mistakes()


@pytest.mark.parametrize("key", [b"manifest#0", b"progress#0"])
def test_damaged_bookkeeping_costs_nothing_after_a_clean_stop(site, records, key):
    damage(site, key)
    assert "damaged" in site.halt()
    site.run("model", "recover")
    carry_on(site, records, Reference().process(site.sent))


def test_a_newer_format_is_left_alone(site, records, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(state, "FORMAT", state.FORMAT + 1)
        site.run("model", "recover")
    assert "upgrade stream_gp" in site.halt()
    with pytest.raises(SystemExit, match="upgrade stream_gp"):
        site.run("model", "recover")


def test_changed_model_settings(site, records):
    message = site.halt(seed=1)
    assert "--seed: 0 -> 1" in message and "model reset --all" in message
    site.run("model", "reset", "--all")
    reference = Reference().process(site.sent)
    assert set(site.backups()) == {reference.pipeline.export(key) for key in (b"a", b"b")}
    reference.start_afresh(seed=1)
    carry_on(site, records, reference, seed=1)


@pytest.mark.parametrize("command", [["reset", "--all"], ["recover"]])
def test_no_command_rewrites_the_state_under_a_running_worker(site, records, command):
    site.drain(worker := site.serve())
    with pytest.raises(SystemExit, match="1 running worker"):
        site.run("model", *command)
    site.send(records, 100)
    site.assert_exact(worker)
    assert series(worker.metrics(), "stream_gp_transactions_failed_total") == {None: 0}


def test_added_partitions_stop_the_worker_and_recovery_moves_the_models(site, records, capsys):
    worker = site.serve()
    until(worker.ready)
    site.admin.create_partitions({site.topic: 3})
    assert "partition count has changed to 3" in str(worker.outcome.exception(120))
    assert "partition count" in site.halt()
    site.admin.create_partitions({site.state: 3})
    assert "partition count has changed to 3" in site.halt()

    site.run("model", "recover")
    assert "moves to partition" in capsys.readouterr().out
    site.reconnect()
    site.send(records, 300)
    worker = site.serve()
    site.drain(worker)
    reference = Reference().process(site.sent)
    assert site.predictions() == reference.predictions  # its topic still has one partition
    assert series(worker.metrics(), "stream_gp_cumulative_mistakes") == reference.mistakes()


def test_partitions_may_be_added_under_a_backlog_and_a_running_feed(site):
    site.create(2)
    records = feed("abcdef")
    site.send(records, 300)
    site.drain(worker := site.serve())
    worker.stop()
    site.send(records, 300)
    site.admin.create_partitions({site.topic: 3})
    until(lambda: len(site.leaders(site.topic)) == 3)
    site.reconnect()
    site.send(records, 300)
    site.run("model", "recover")
    site.drain(worker := site.serve())
    reference = Reference().process(site.sent)
    assert series(worker.metrics(), "stream_gp_cumulative_mistakes") == reference.mistakes()
    published = site.predictions()  # a key that has moved has its earlier ones on another partition
    assert published.keys() == reference.predictions.keys()
    assert all(sorted(published[key]) == sorted(own) for key, own in reference.predictions.items())


def test_the_saved_offset_has_left_retention(site, records, capsys):
    reference = Reference().process(site.sent)
    site.send(records, 100)
    site.admin.delete_records(site.offsets(site.topic))
    message = site.halt()
    assert "offsets 600 to 699 have left retention" in message and RECOVER in message
    site.run("model", "recover")
    assert "offsets 600 to 699 are gone" in capsys.readouterr().out
    carry_on(site, records, reference)


def lose_state(site, offsets_too):
    site.admin.delete_topics([site.state])
    until(lambda: site.state not in site.admin.list_topics())
    if offsets_too:
        site.admin.delete_groups([site.group])
        assert not site.committed()


@pytest.mark.parametrize("offsets_too", [False, True])
def test_a_deleted_state_topic_is_not_a_fresh_start(site, records, offsets_too):
    site.create(1, ".another.state", cleanup_policy="compact")
    lose_state(site, offsets_too)
    assert "its state is missing" in site.halt()
    site.run("model", "recover")
    reference = Reference().process(site.sent)
    reference.start_afresh()
    carry_on(site, records, reference)


def test_lost_state_is_noticed_when_the_predictions_have_expired_too(site, records, capsys):
    lose_state(site, offsets_too=True)
    site.admin.delete_records(site.offsets(f"{site.topic}.predictions"))
    assert "its state is missing" in site.halt()
    site.run("model", "recover")
    assert "all that the input still holds will be predicted" in capsys.readouterr().out


def test_a_new_group_starts_afresh_beside_the_predictions_of_another(site, records):
    lose_state(site, offsets_too=True)
    site.group += "-2"
    site.drain(site.serve())
    once = Reference().process(site.sent).predictions
    assert site.predictions() == {key: lines * 2 for key, lines in once.items()}


def test_a_replaced_input_topic_is_read_from_its_start(site, records):
    site.admin.delete_topics([site.topic])
    until(lambda: site.topic not in site.admin.list_topics() and not site.committed())
    site.create()
    site.reconnect()
    site.send(records, 700)  # past the saved offset, so that only the topic's id tells
    assert "the topic was replaced" in site.halt()
    site.run("model", "recover")
    site.assert_exact(site.serve())


def test_a_halt_is_the_last_entry_of_the_log(site, records):
    worker = site.spawn("--seed=1")
    assert worker.process.wait(120) == 1
    entry = json.loads(worker.log.read_text().splitlines()[-1])
    assert entry["level"] == "error" and "--seed" in entry["message"]
