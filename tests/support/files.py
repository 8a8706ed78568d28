"""Writes feeds for the commands, and reads their predictions."""

import json
from pathlib import Path

from stream_gp._io.files.records import to_records


def write_feed(name, dataset, delay=0):
    Path(name).write_bytes(b"\n".join(value for _, value in to_records(dataset, delay)))


def write_lines(name, messages):
    Path(name).write_text("\n".join(map(json.dumps, messages)))


def answers(name):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]
