import itertools
import json
import time

import numpy as np
import pytest

from stream_gp._apps.ros.outbox import Outbox
from stream_gp._base.events import Bag, BagLabel


@pytest.fixture(autouse=True)
def outage(monkeypatch):
    monkeypatch.setattr(time, "monotonic", itertools.count().__next__)


def scan(number):
    """At 0.5 m/s and 10 Hz."""
    return Bag(number, np.ones((50, 2)), None, "r1", number / 10, (number / 20, 0.0, 0.0))


def emptied(outbox):
    messages = []
    while outbox.nbytes:
        taken = outbox.take(0)
        assert outbox.take(0) == taken  # as after a write that failed
        messages += map(json.loads, taken)
        outbox.confirm()
    return messages


def test_an_outage_keeps_a_thinned_trail():
    outbox = Outbox()
    for number in range(400):
        outbox.put(scan(number))
    ids = [each["id"] for each in emptied(outbox)]
    assert (ids[0], ids[-1]) == (0, 399) and set(np.diff(ids[:-1])) <= {4, 5}


def test_a_long_outage_keeps_every_label_with_the_way_to_it_in_bounded_memory():
    outbox = Outbox(most_bytes=100_000)
    for number in range(5000):
        outbox.put(scan(number))
        if number % 1000 == 501:
            assert outbox.put(BagLabel(number, "dock", "r1"))
        assert outbox.nbytes < 102_000
    assert outbox.labels == 5
    messages = emptied(outbox)
    labels = [index for index, each in enumerate(messages) if "label" in each]
    assert [messages[n - 1]["id"] for n in labels] == [messages[n]["id"] for n in labels]
    assert len(labels) == 5 and all(
        messages[n]["id"] - messages[n - 20]["id"] < 100 for n in labels
    )


def test_labels_beyond_the_bound_are_refused_and_none_that_was_taken_is_lost():
    outbox, taken = Outbox(most_bytes=10_000), 0
    for number in range(500):
        outbox.put(scan(number))
        taken += outbox.put(BagLabel(number, "dock", "r1"))
    assert outbox.nbytes < 60_000 and 50 < taken < 500
    assert sum("label" in each for each in emptied(outbox)) == taken
