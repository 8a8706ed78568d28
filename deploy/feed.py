"""An endless feed as JSON Lines: a simulated fleet, in a building that changes now and then."""

import json
import uuid

from stream_gp import datasets

run = uuid.uuid4().hex[:8]  # so that a restarted feed repeats no id
fleet = datasets.Fleet(robots=6, people=2, change_at=range(10_000, 1 << 60, 10_000))
for number, (scan, label) in enumerate(fleet):
    del scan["time"]  # the simulated clock starts in the past; Kafka stamps each record instead
    print(json.dumps({"id": f"{run}-{number}", **scan, "label": label}))
