"""Which mapping from raw readings to bags to use, and what merging scans adds.

python -m benchmarks.encoders DATA_FOLDER [--seeds N]
"""

import argparse
import csv
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.places import DELAY, LOGS, WARM_UP, last_label, read_log, replay, score
from benchmarks.report import show
from benchmarks.tasks import laser_bags
from stream_gp import LandmarkClassifier, encoders
from stream_gp._io.json.encoding import as_message

SIGNATURE_MAPPINGS = {
    "`values`": encoders.ArrayPattern(on="signature"),
    "`derivatives`": encoders.SignatureDerivatives(),
    "`changes` over 0.1": encoders.SignatureChanges(0.1),
    "`changes` over 0.02": encoders.SignatureChanges(0.02),
}
SONAR_REACH = 5.0


def measure(bags, labels, seeds, *, shuffled):
    """The mean F1 and mistakes: in a random order, or as recorded with late labels."""
    scores = []
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(len(bags)) if shuffled else range(len(bags))
        xs, ys = [bags[i] for i in order], [labels[i] for i in order]
        scores.append(
            score(ys, replay(LandmarkClassifier(seed=seed), xs, ys, 0 if shuffled else DELAY))
        )
    return np.mean(scores, axis=0)


def mappings_of(scans):
    """Each mapping's name and bags, and whether they may be shuffled.

    Merged bags share points with their neighbours, so shuffling would leak. North-up points,
    alone and with 20 scans merged, are in `benchmarks.compare`.
    """
    yield "Points, north up, 50 scans merged", laser_bags(scans, merged=50), False
    yield "Points, no heading", laser_bags(scans, north_up=False), True
    for count in (20, 50):
        yield f"Points, no heading, {count} scans merged", laser_bags(scans, False, count), False
    signatures = [as_message(scan.bag("", "signature", north_up=False)) for scan in scans]
    for name, encoder in SIGNATURE_MAPPINGS.items():
        yield f"Signature, {name}", list(map(encoder.transform_one, signatures)), True


def laser_table(folder, seeds):
    rows = {}
    for log in LOGS:
        scans, labels = read_log(folder, log)
        results = {}
        for name, bags, may_shuffle in mappings_of(scans):
            mixed = f"{measure(bags, labels, seeds, shuffled=True)[0]:.2f}" if may_shuffle else ""
            results[name] = mixed, measure(bags, labels, seeds, shuffled=False)
        for name, (mixed, (f1, mistakes)) in results.items():
            rows.setdefault(name, []).extend([mixed, f"{f1:.2f} ({mistakes:.0f})"])
    show([f"{log} {order}" for log in LOGS for order in ("shuffled", "driven")], rows)


def sonar_table(folder, seeds):
    with (folder / "sensor_readings_24.data").open(newline="") as file:
        lines = [line for line in csv.reader(file) if line[0] != "S1"]  # some copies have a header
    rings = [{"signature": [float(cell) for cell in line[:-1]]} for line in lines]
    labels = [line[-1] for line in lines]
    mappings = {"Points, no heading": encoders.LaserScan(max_range=SONAR_REACH, on="signature")}
    mappings |= {f"Signature, {name}": encoder for name, encoder in SIGNATURE_MAPPINGS.items()}

    def accuracy(result):
        return f"{1 - result[1] / (len(labels) - WARM_UP):.2f}"

    rows = {}
    for name, encoder in mappings.items():
        bags = list(map(encoder.transform_one, rings))
        rows[name] = [accuracy(measure(bags, labels, seeds, shuffled=s)) for s in (True, False)]
    commonest = [Counter(labels).most_common(1)[0][0]] * len(labels)
    rows["Repeat the last label"] = ["", accuracy(score(labels, last_label(labels, DELAY)))]
    rows["Always the commonest move"] = [accuracy(score(labels, commonest))] * 2
    show(["Shuffled", "Driven"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the files of docs/files.md are")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    laser_table(arguments.folder, arguments.seeds)
    sonar_table(arguments.folder, arguments.seeds)


if __name__ == "__main__":
    main()
