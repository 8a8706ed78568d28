"""The README's way from a real map and a list of stations to `entered` events."""

import csv
import math
import subprocess

import numpy as np

from tests.support.files import answers
from tests.support.manual import ROOT, activated, blocks


def test_three_commands_lead_from_a_map_to_entered_events(data, tmp_path):
    (script,) = (text for _, text in blocks(ROOT / "README.md", "sh") if "wean/map.yaml" in text)
    environment = activated(STREAM_GP_DATA=str(data))
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, check=True)

    drive = np.load(data / "wean/run2.npz")  # its poses are estimates, which the site never sees
    with (tmp_path / "stations.csv").open() as file:
        stations = {row.pop("name"): [*map(float, row.values())] for row in csv.DictReader(file)}
    entries = [event for event in answers(tmp_path / "events.jsonl") if event["event"] == "entered"]
    assert {entry["landmark"] for entry in entries} == set(stations)
    for entry in entries:
        position = drive["pose"][np.abs(drive["time"] - entry["time"]).argmin(), :2]
        *centre, radius = stations[entry["landmark"]]
        assert math.dist(position, centre) < radius + 0.5
