"""The status page of a real worker, whose edits pass through Kafka."""

import json
import os

import msgspec

from tests.apps.monitoring.sites import TOKEN
from tests.apps.monitoring.test_editing import act, finish, type_in
from tests.support.browser import Page
from tests.support.service import tracked_feed


def test_the_pages_edits_pass_through_the_input_topic_once(site, browser):
    site.create()
    worker = site.spawn("--log-level=debug", env=os.environ | {"STREAM_GP_OPERATOR_TOKEN": TOKEN})
    site.send(tracked_feed(scans=30, robots=1))
    site.drain(worker)
    page = Page(browser)
    page.emulate(1400)
    page.open(worker.url, token=TOKEN)
    act(page, "add-circle")
    type_in(page, name="bay", x=1, y=2, radius=1.5)
    finish(page)
    page.wait_for("#inspector", "radius 1.50 m")
    act(page, "rename")
    type_in(page, name="quay")
    site.send([(b"site", msgspec.json.encode({"forget": "bay"}))])
    finish(page, outcome="Refused")
    browser.get("about:blank")

    def values(suffix):
        return [json.loads(record.value) for record in site.read(site.topic + suffix)]

    assert [each["place"] for each in values("") if "place" in each] == ["bay"]
    assert [each["edit"] for each in values(".events") if "edit" in each] == ["place", "forget"]
    assert sum(b"quay" in record.value for record in site.read(f"{site.topic}.rejected")) == 1
    assert TOKEN not in worker.log.read_text()
