"""How a classifier of bags is stored: a checkpoint, and pages of the bags learned since.

Only what was learned or chosen by the user is here. Tuning constants come from the running code,
so that a better tuning reaches old models.
"""

from typing import Any, TypeAlias

import numpy as np
from msgspec import Struct
from numpy import ndarray

from stream_gp._storage.schemas.part import Part, Tree


class _Regions(Struct, tag_field="kind"):
    pass


class Recipe(_Regions, tag="recipe"):
    shape: str
    count: int
    min_size: float | None
    max_size: float | None
    max_aspect: float | None


class Boxes(_Regions, tag="boxes"):
    cuts: ndarray
    first: ndarray
    last: ndarray


class SparseBoxes(_Regions, tag="sparse-boxes"):
    count: int
    grid: ndarray
    boxes: ndarray
    axes: ndarray
    lows: ndarray
    highs: ndarray


class Shapes(_Regions, tag="shapes"):
    shape: str
    centres: ndarray
    radii: ndarray


class Nested(_Regions, tag="nested"):
    centres: ndarray
    scales: ndarray
    reaches: ndarray


class Exhaustive(_Regions, tag="exhaustive"):
    shape: str
    centres: ndarray
    radii: ndarray
    cells: ndarray
    kept: ndarray


Regions: TypeAlias = Recipe | Boxes | SparseBoxes | Shapes | Nested | Exhaustive


class Memory(Struct):
    """The remembered bags. Each array has an entry for each slot, and `points` joins the bags."""

    seen: int
    capacity: int | None  # if large bags have made it less than was asked for
    width: int  # the most points that a slot has had to hold
    unit: ndarray
    sizes: ndarray
    labels: ndarray
    importances: ndarray
    stamps: ndarray
    points: ndarray


class Winnow(Struct):
    """Each array has a row for each learner."""

    weights: ndarray
    dice: ndarray
    missed: ndarray
    sharpness: ndarray
    noise: ndarray
    matches: ndarray
    usual: ndarray
    run_chance: ndarray
    pattern: ndarray
    returned: ndarray
    row: ndarray


class Bank(Struct):
    current: Winnow
    shelf: Winnow
    changes: int


class Views(Struct):
    weights: ndarray  # by slot
    metric: ndarray
    axes: ndarray
    misled: ndarray  # by label, as are the next two
    truths: ndarray
    runs: ndarray


class Mixer(Struct):
    odds: float
    turnover: float
    previous: int
    interleaving: float | None  # None if it was never measured
    views_loss: float


class OpenSet(Struct):
    labels: int
    background_labels: int
    borders: int
    distances: list[float]
    beyond_chance: float
    possible: float


class Landmarks(Struct):
    """What only a LandmarkClassifier has."""

    names: list[Any]
    stalest_first: list[int]
    mixer: Mixer
    views: Views
    open_set: OpenSet


class Learned(Struct):
    features: list[Any]
    frame: ndarray
    memory: Memory
    winnow: Bank
    landmarks: Landmarks | None


class Checkpoint(Struct):
    kind: str
    parameters: dict[str, Any]  # the constructor's, except `regions`
    regions: Regions | None
    drawn_pool: Regions | None
    learned: Learned


class Lesson(Struct, array_like=True):
    """A labelled bag, cut down to what learning needs."""

    label: Any
    points: ndarray
    bits: ndarray | None  # its occupancy, if these points do not give it


class JournalPage(Struct):
    after: int  # how many bags the classifier had learned before these
    lessons: list[Lesson]


def _drop_tuning_constants(old: Tree) -> Tree:
    """Version 1 mirrored the live objects, and held each Winnow rule's constants."""
    state, parameters = old["state"], dict(old["parameters"])
    memory, winnow, notes = state["memory"], state["winnow"], state["memory"]["notes"]
    landmarks = None
    if "landmarks" in state:
        views, records = state["views"], state["views"]["records"]
        landmarks = {
            "names": state["landmarks"],
            "stalest_first": state["stalest_first"],
            "mixer": state["referee"] | {"interleaving": None},
            "open_set": {
                "labels": len(notes["label"]),
                "background_labels": int((notes["label"] == 0).sum()),
                "borders": 0,
                "distances": [],
                "beyond_chance": 0.0,
                "possible": 0.0,
            },
            "views": views
            | {"misled": records["misled"], "truths": records["truth"], "runs": records["run"]},
        }
    regions, pool = (
        described and {"kind": described["kind"], **described["fields"]}
        for described in (parameters.pop("regions"), old["pool"])
    )
    learned = {
        "features": state["names"],
        "frame": state["frame"],
        "memory": memory
        | {
            "capacity": None,
            "width": int(notes["size"].max(initial=0)),
            "sizes": notes["size"],
            "labels": notes["label"],
            "importances": notes["importance"],
            "stamps": notes["stamp"],
        },
        "winnow": {"weights": winnow["weights"], **winnow["learners"]},
        "landmarks": landmarks,
    }
    return {
        "kind": old["classifier"],
        "parameters": parameters,
        "regions": regions,
        "drawn_pool": pool,
        "learned": learned,
    }


def _add_shelf(old: Tree) -> Tree:
    """Version 2 had no shelf, and its learners' thresholds were those of endless experience."""
    learned = dict(old["learned"])
    current = learned["winnow"]
    rows = len(current["weights"])
    current = current | {
        "matches": np.full(rows, np.inf),
        "usual": np.full(rows, 0.5),
        "run_chance": np.ones(rows),
        **dict.fromkeys(("pattern", "returned", "row"), np.zeros(rows, np.int64)),
    }
    shelf = {
        name: column[:0] for name, column in current.items() if name in Winnow.__struct_fields__
    }
    learned["winnow"] = {"current": current, "shelf": shelf, "changes": 0}
    if landmarks := learned["landmarks"]:
        learned["landmarks"] = landmarks | {"mixer": landmarks["mixer"] | {"views_loss": 0.0}}
    pools = {name: _with_256_cells(old[name]) for name in ("regions", "drawn_pool")}
    return old | pools | {"learned": learned}


def _with_256_cells(pool: Tree | None) -> Tree | None:
    """The same boxes, from a grid of 128 cells. Each cut is doubled, and the last one tripled."""
    if pool is None or pool["kind"] != "boxes":
        return pool
    cuts = np.repeat(pool["cuts"], [2] * 126 + [3], axis=1)
    return pool | {"cuts": cuts, "first": 2 * pool["first"], "last": 2 * pool["last"] + 1}


CHECKPOINT = Part("model", Checkpoint, _drop_tuning_constants, _add_shelf)
JOURNAL_PAGE = Part("page of learned bags", JournalPage)
