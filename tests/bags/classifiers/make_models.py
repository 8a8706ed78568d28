"""Writes the saved models that every later release must open. Run it only for a new format."""

import json
from pathlib import Path

import stream_gp
from stream_gp._storage.schemas.model_file import MODEL_FILE
from stream_gp.regions import Regions

FIXTURES = Path(__file__).parent / "fixtures"


def main():
    patterns = list(stream_gp.datasets.Patterns(110, seed=7))
    named = [(bag, label and "dock") for bag, label in patterns]
    models = {
        "pattern": (stream_gp.PatternClassifier(), patterns),
        "ellipsoids": (stream_gp.PatternClassifier(regions=Regions("ellipsoid", 256)), patterns),
        "landmark": (stream_gp.LandmarkClassifier(), named),
        "multi-instance": (stream_gp.MultiInstanceClassifier(), patterns),
    }
    for name, (model, stream) in models.items():
        for bag, label in stream[:100]:
            model.learn_one(bag, label)
        path = FIXTURES / f"{name}-{MODEL_FILE.version}.model"
        stream_gp.save(model, path)
        said = [(bag, list(model.predict_proba_one(bag).items())) for bag, _ in stream[100:]]
        path.with_suffix(".json").write_text(json.dumps(said) + "\n")


if __name__ == "__main__":
    main()
