"""Short ways to drive a pipeline, and to read what it exports."""

import json

from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from stream_gp._base.settings import ModelSettings
from stream_gp._engine import DroppedLabel, Pipeline, Prediction, Refusal

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]]


def new_pipeline(**settings):
    return Pipeline(ModelSettings(**settings))


def send(pipeline, key=None, **message):
    """A prediction as a dict, a refusal as its reason, or None."""
    result = pipeline.process(key, json.dumps(message).encode())
    if isinstance(result, Refusal):
        return result.reason
    return result and json.loads(result.value)


def run(pipeline, records):
    """The published predictions, where no record may be refused."""
    results = [pipeline.process(*record) for record in records]
    assert not [result for result in results if isinstance(result, Refusal)]
    return [json.loads(result.value) for result in results if isinstance(result, Prediction)]


def listen(pipeline):
    """Two lists that fill up: the events as dicts, and the dropped labels with their reasons."""
    events, dropped = [], []

    def listener(notice):
        if isinstance(notice, DroppedLabel):
            dropped.append((json.loads(notice.value), notice.refusal.reason))
        else:
            events.append(json.loads(notice.value))

    pipeline.listener = listener
    return events, dropped


def count_visits(events):
    """How many times a robot entered a landmark and left it. Every entry must have its exit."""
    inside, visits = {}, 0
    for event in events:
        if event["event"] == "entered":
            assert event["robot"] not in inside
            inside[event["robot"]] = event["landmark"]
        elif event["event"] == "left":
            assert inside.pop(event["robot"]) == event["landmark"]
            visits += 1
    assert not inside
    return visits


def counts(pipeline, key=b"default"):
    return pipeline.models[key].counts


def save(pipeline, store):
    """Apply a snapshot to a dict, as compaction would."""
    parts = pipeline.snapshot()
    for name, data in parts.items():
        if data is None:
            del store[name]
        else:
            store[name] = data
    return parts


def scrape(monitor):
    """A function from a metric's short name and some of its labels to the matching samples."""
    text = generate_latest(monitor.registry).decode()
    samples = [sample for f in text_string_to_metric_families(text) for sample in f.samples]
    return lambda name, **labels: [
        sample.value
        for sample in samples
        if sample.name == f"stream_gp_{name}" and labels.items() <= sample.labels.items()
    ]
