"""Run by a release, through `record`: saves a model of every kind, and what each goes on to say.

It uses only public names, so that any release can run it.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
import zstandard

import stream_gp
from stream_gp import datasets, encoders
from stream_gp.regions import Regions

ONWARD = 300  # bags


def keep(name, onward):
    """Beside a saved model, note each further bag, its label, and the model's answer."""
    model, rows = stream_gp.load(f"{name}.model"), []
    for x, y in onward:
        rows.append((x, y, list(model.predict_proba_one(x).items())))
        model.learn_one(x, y)
    Path(f"{name}.msgpack.zst").write_bytes(zstandard.compress(msgspec.msgpack.encode(rows), 19))


def from_python(name, model, stream, onward=20, unlabelled=0):
    learned = len(stream) - onward
    for number, (x, y) in enumerate(stream[:learned]):
        model.predict_one(x)
        if number < learned - unlabelled:
            model.learn_one(x, y)
    stream_gp.save(model, f"{name}.model")
    keep(name, stream[learned:])


def from_command(name, messages, onward, *options):
    command = [
        sys.executable,
        "-P",
        "-c",
        "from stream_gp._apps.cli import main; main()",
        "evaluate",
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"id": n, **each}) + "\n" for n, each in enumerate(messages))
        file.flush()
        subprocess.run([*command, file.name, "--save", f"{name}.model", *options], check=True)
    keep(name, onward)


def main():
    patterns = list(datasets.Patterns(120, seed=7))
    named = [(bag, label and "dock") for bag, label in patterns]
    ellipsoids = stream_gp.PatternClassifier(regions=Regions("ellipsoid", 256))
    from_python("pattern", stream_gp.PatternClassifier(), patterns)
    from_python("ellipsoids", ellipsoids, patterns)
    from_python("landmark", stream_gp.LandmarkClassifier(), named)
    from_python("multi-instance", stream_gp.MultiInstanceClassifier(), patterns)

    fleet = list(datasets.Fleet(1200 + ONWARD, rate=1, beams=180, seed=5, change_at=[900]))
    blind = [(x | {"odometry": None}, y) for x, y in fleet]
    from_python("site", stream_gp.SiteClassifier(), fleet, ONWARD, unlabelled=12)
    from_python("site-without-odometry", stream_gp.SiteClassifier(), blind, ONWARD)
    # So early that the three robots' maps have yet to join.
    from_python("site-in-parts", stream_gp.SiteClassifier(), fleet[: 45 + ONWARD], ONWARD)
    messages = [x | {"label": y} for x, y in fleet[:-ONWARD]]
    from_command("evaluated-site", messages, fleet[-ONWARD:])

    rings = [([r or 20.0 for r in x["scan"]["ranges"][::6]], y) for x, y in fleet[:360:3]]
    messages = [{"signature": ring, "label": y} for ring, y in rings[:100]]
    onward = [({"signature": ring}, y) for ring, y in rings[100:]]
    from_command("evaluated-signatures", messages, onward, "--signature-mapping=derivatives")
    encoded = encoders.SignatureChanges() | stream_gp.LandmarkClassifier()
    from_python("encoded", encoded, [({"signature": ring}, y) for ring, y in rings])


if __name__ == "__main__":
    main()
