"""From a site's parts in version 1, which had links but no frame, to version 2.

Each part is migrated alone. The frame needs them all, so it is found when the site is restored.
"""

import numpy as np

from stream_gp._storage.schemas.part import Tree


def head(old: Tree) -> Tree:
    landmarks = old["landmarks"]
    return old | {
        "site": 0,
        "published": [],
        "floor_area": 0.0,
        "landmarks": [(each["number"], each["label"]) for each in landmarks],
        "extents": [(e["number"], e["size"], e["doubt"], e["labels"], 0) for e in landmarks],
        "changes": old["alarms"],
    }


def submap(old: Tree) -> Tree:
    hits = 1 + (np.arange(len(old["points"])) < old["firm"])
    per_unit = [32 / old["cell"], 32 / old["cell"], 127, 127]
    points = np.column_stack([np.asarray_chkfinite(old["points"]) * per_unit, hits])
    return old | {"points": np.rint(points).astype(np.int16)}


def node(old: Tree) -> Tree:
    """A link that was not yet confirmed is left out. The next robot there finds it again."""
    rows = old["values"].tolist()
    return {"links": [(int(end), pose, cost) for end, *pose, cost, trial in rows if not trial]}


def forwards(old: Tree) -> Tree:
    into, x, y, cos, sin = old["values"].T
    page = np.zeros((128, 4), np.int32)
    page[old["rows"]] = np.rint(np.c_[into, 1e4 * x, 1e4 * y, 1e4 * np.arctan2(sin, cos)])
    return {"values": page}


def change(old: Tree) -> Tree:
    """The map had taken it in already, so once its alarm was over it counts as accepted."""
    status = "open" if old["quiet"] < 4 else "accepted"
    return old | {"at": old["centre"], "status": status, "passed": False, "quiet": 0}


def robot(old: Tree) -> Tree:
    points = np.column_stack([old["points"], old["counts"]]).astype(np.float32)
    usual = [*old["habits"], old["typical_range"]]
    return old | {
        "odometer": old | {"points": points, "ages": old["free"], "usual": usual},
        "scan": np.empty((0, 5), np.float32),
        "misfit": old["coasting"],
        "jolt": 0,
        "health": None,
        "hypotheses": [],
        "confirmation": (0.0, False, 0.0, False),
        "anchor": [old["recent"][-1], (0.0, 0.0, 1.0, 0.0)],
        "hint": None,
        "told": None,
        "schedule": (0, 0, 2, old["pose"], 0.0),
        "news": np.empty((0, 3)),
    }
