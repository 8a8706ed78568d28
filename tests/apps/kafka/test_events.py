"""The events topic, and edits that pass through the input topic."""

import itertools
import json
import os
import urllib.error
import urllib.request

import pytest

from stream_gp._apps.kafka import edits, events
from stream_gp._apps.kafka.client import Record, Topic, default_partition
from stream_gp._apps.kafka.session import connect
from stream_gp._engine import SiteEvent
from tests.support.service import Reference, tracked_feed
from tests.support.workers import until

TOKEN = "a-token-for-the-tests"
BAG = b'{"id": 1, "points": [[0, 1]], "label": "dock"}'


def edit(site, wait=120, **message):
    with connect(site.settings, site.group, create=False) as session:
        return edits.send(session, b"site", None, json.dumps(message).encode(), wait)


def open_visits(events):
    steps = {"entered": 1, "left": -1}
    return sum(steps.get(event["event"], 0) for event in events)


def until_a_robot_is_at_a_landmark():
    reference, records = Reference(), []
    for record in tracked_feed(robots=1):
        records.append(record)
        if open_visits(reference.process([record]).events[b"site"]):
            return reference, records
    raise AssertionError


@pytest.mark.parametrize("which", ["--key=site", "--all"])
def test_a_reset_closes_the_visits_that_it_ends(site, which):
    reference, records = until_a_robot_is_at_a_landmark()
    site.create()
    site.send(records)
    site.drain(worker := site.serve())
    if which == "--all":
        worker.stop()
    site.run("model", "reset", which, "--wait=120")
    reference.reset(b"site")
    published = site.events()
    assert published == reference.events and open_visits(published[b"site"]) == 0
    assert published[b"site"][-1]["cause"] == "reset"


def test_a_visit_that_began_with_no_events_topic_is_announced_once_there_is_one(site):
    _, records = until_a_robot_is_at_a_landmark()
    site.create()
    site.create(1, ".events", cleanup_policy="compact")
    site.send(records)
    site.drain(worker := site.serve())
    worker.crash()
    site.admin.delete_topics([f"{site.topic}.events"])
    until(lambda: f"{site.topic}.events" not in site.admin.list_topics())
    onward = itertools.islice(tracked_feed(robots=1), len(records), None)
    for _ in range(2):
        site.send(onward, 20)
        site.drain(worker := site.serve())
        worker.crash()
    kinds = [event["event"] for event in site.events()[b"site"]]
    assert kinds[:2] == ["placed", "entered"] and kinds.count("placed") == 1


@pytest.mark.parametrize("has_events", [True, False])
def test_an_edit_is_carried_out_or_refused_wherever_its_key_is(site, has_events):
    site.create(2)
    if not has_events:
        site.create(1, ".events", cleanup_policy="compact")
    site.send([(b"site", BAG)], partition=1 - default_partition(b"site", 2))
    site.drain(site.serve())
    done = edit(site, **{"rename": "dock", "as": "ship"})
    assert done["event"] == "edited" and ("edit" in done) == has_events
    assert edit(site, forget="dock").reason == "unknown_landmark"
    assert edit(site, forget="ship")["event"] == "edited"


def test_an_edit_that_no_worker_reaches_stays_queued_and_is_done_once(site):
    site.create()
    site.send([(b"site", BAG)])
    site.drain(worker := site.serve())
    worker.stop()
    assert edit(site, wait=0.2, forget="dock") is None
    for _ in range(2):
        site.drain(worker := site.serve())
        worker.crash()
    (record,) = site.read(f"{site.topic}.events")
    assert json.loads(record.value)["edit"] == "forget" and not site.rejections()
    assert dict(record.headers) == {
        "stream_gp.group": site.group.encode(),
        "stream_gp.partition": b"0",
        "stream_gp.offset": b"1",
    }


def test_the_page_of_a_worker_edits_through_the_topic(site):
    site.create()
    site.send([(b"site", BAG)])
    site.drain(worker := site.spawn(env=os.environ | {"STREAM_GP_OPERATOR_TOKEN": TOKEN}))

    def post(message):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
        request = urllib.request.Request(f"{worker.url}/edit?model=site", message, headers)
        with urllib.request.urlopen(request, timeout=60) as answer:
            return answer.status

    assert post(b'{"forget": "dock"}') == 200
    with pytest.raises(urllib.error.HTTPError) as refusal:
        post(b'{"forget": "dock"}')
    with refusal.value as answer:
        assert b"unknown_landmark" in answer.read()
    assert [json.loads(each.value) for each in site.read(site.topic)[1:]] == [
        {"forget": "dock"}
    ] * 2
    assert [event["edit"] for event in site.events()[b"site"]] == ["forget"]


def test_an_event_too_large_for_its_topic_loses_only_its_points():
    topic = Topic("events", "", 1, {"max.message.bytes": "65536"})
    fields = {"event": "changed", "change": 4, "at": [1.0, 2.0], "vanished": [[0.5, 0.5]]}
    value = json.dumps(fields | {"appeared": [[1.25, 2.25]] * 10_000}).encode()
    cause = Record(7, 0, b"site", b"", [], 0, 0)
    output = events.output(topic, "group", 0, cause, SiteEvent(b"site", value))
    assert json.loads(output.value) == fields | {"truncated": True}
