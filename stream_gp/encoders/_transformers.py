"""River transformers from raw readings to bags."""

from collections.abc import Sequence
from typing import Any

from river import base

from stream_gp._base.events import Scan
from stream_gp.encoders import _mappings

Bag = dict[Any, Any]


def as_bag(points: _mappings.Points) -> Bag:
    return {f"x{j}": column for j, column in enumerate(points.T.tolist())}


def _reading(x: dict[Any, Any], on: str | Sequence[str]) -> Any:
    try:
        return x[on] if isinstance(on, str) else [x[name] for name in on]
    except KeyError as error:
        raise ValueError(f"the input has no {error}: name its reading with `on`") from None


class SignatureChanges(base.Transformer):
    """Map a signature to the one-dimensional pattern of its significant changes.

    A signature is a row of readings taken round the robot, such as light intensities or ranges.
    The bag has a point at `i` wherever readings `i` and `i + 1` differ enough. The size and the
    direction of a change are lost; `SignatureDerivatives` keeps them.

    Parameters
    ----------
    threshold
        A change is significant if it exceeds this share of the signature's range.
    on
        The key that holds the signature, or the keys of its readings in order.

    Examples
    --------
    >>> from stream_gp import encoders
    >>> encoders.SignatureChanges().transform_one({"signature": [1, 1, 9, 9, 9, 5]})
    {'x0': [1.0, 4.0]}

    References
    ----------
    [^1]: Scott, S. Agnostic learning of general geometric patterns and multi-instance learning
    in R^d, section 3.

    """

    def __init__(self, threshold: float = 0.1, on: str | Sequence[str] = "signature") -> None:
        if not 0 <= threshold < 1:
            raise ValueError(f"threshold must be at least 0 and below 1, not {threshold}")
        self.threshold = threshold
        self.on = on

    def transform_one(self, x: dict[Any, Any]) -> Bag:
        return as_bag(_mappings.changes(_reading(x, self.on), self.threshold))


class SignatureDerivatives(base.Transformer):
    """Map a signature to the two-dimensional pattern of its normalised derivatives.

    Readings `i` and `i + 1` give the point `(i, difference / range)`, where the range is the
    signature's greatest value less its least. So the sensor's gain and offset do not matter.

    Parameters
    ----------
    on
        The key that holds the signature, or the keys of its readings in order.

    Examples
    --------
    >>> from stream_gp import encoders
    >>> encoders.SignatureDerivatives().transform_one({"signature": [1, 1, 9, 5]})
    {'x0': [0.0, 1.0, 2.0], 'x1': [0.0, 1.0, -0.5]}

    References
    ----------
    [^1]: Scott, S. Agnostic learning of general geometric patterns and multi-instance learning
    in R^d, section 3.

    """

    def __init__(self, on: str | Sequence[str] = "signature") -> None:
        self.on = on

    def transform_one(self, x: dict[Any, Any]) -> Bag:
        return as_bag(_mappings.derivatives(_reading(x, self.on)))


class ArrayPattern(base.Transformer):
    """Map a d-dimensional array to a (d + 1)-dimensional pattern.

    Each cell gives a point: its indices, then its value.

    Parameters
    ----------
    on
        The key that holds the array, or the keys of a flat array's cells in order.

    Examples
    --------
    >>> from stream_gp import encoders
    >>> encoders.ArrayPattern().transform_one({"array": [[5, 6], [7, 8]]})
    {'x0': [0.0, 0.0, 1.0, 1.0], 'x1': [0.0, 1.0, 0.0, 1.0], 'x2': [5.0, 6.0, 7.0, 8.0]}

    """

    def __init__(self, on: str | Sequence[str] = "array") -> None:
        self.on = on

    def transform_one(self, x: dict[Any, Any]) -> Bag:
        return as_bag(_mappings.cells(_reading(x, self.on)))


class LaserScan(base.Transformer):
    """Map a range scan to the points that its beams hit.

    Angles are radians, anticlockwise. The points are in the robot's frame, with `x0` straight
    ahead. If the input has a `heading`, they are turned by it, so that a place looks the same
    whichever way the robot faces. An input's own `start`, `step` or `max_range` overrides the
    parameter. Its `mount`, `upside_down` and `range_min` apply as they do in a message.

    Parameters
    ----------
    start
        The angle of the first beam.
    step
        The angle between beams. By default they are spread round a full circle.
    max_range
        A beam at least this long had no return, and gives no point. Nor does one that is zero,
        negative, `None`, NaN or infinite.
    on
        The key that holds the ranges, or the keys of the beams in order.

    Examples
    --------
    >>> import math
    >>> from stream_gp import encoders
    >>> scan = encoders.LaserScan(step=math.pi / 2, max_range=30)
    >>> scan.transform_one({"ranges": [2, 1, 81.9]})
    {'x0': [2.0, 0.0], 'x1': [0.0, 1.0]}
    >>> scan.transform_one({"ranges": [2, 1, 81.9], "heading": math.pi / 2})
    {'x0': [0.0, -1.0], 'x1': [2.0, 0.0]}

    """

    def __init__(
        self,
        start: float = 0.0,
        step: float | None = None,
        max_range: float | None = None,
        on: str | Sequence[str] = "ranges",
    ) -> None:
        self.start = start
        self.step = step
        self.max_range = max_range
        self.on = on

    def transform_one(self, x: dict[Any, Any]) -> Bag:
        start, step, max_range = (
            x.get(name, getattr(self, name)) for name in ("start", "step", "max_range")
        )
        scan = Scan(_reading(x, self.on), start or 0.0, step, max_range)
        scan.min_range, scan.mount = x.get("range_min"), x.get("mount")
        scan.upside_down = bool(x.get("upside_down"))
        return as_bag(_mappings.scan_points(scan, x.get("heading") or 0.0))
