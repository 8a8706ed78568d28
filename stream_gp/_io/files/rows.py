"""Tables that have a whole bag, scan or signature on each row."""

import re
from collections.abc import Iterator

import numpy as np

from stream_gp._io.files.columns import Layout
from stream_gp._io.files.source import Origin, misnumbered, natural_key, quoted
from stream_gp._io.files.spool import Piece


def reading_order(origin: Origin, titles: list[str]) -> list[int]:
    """The places of a row's readings. Headings that were sorted as text, r10 before r2, are not."""
    # pandas numbers the repeats of a heading, and not its first use: x, y, x.1, y.1.
    plain = [title for title in titles if not (re.search(r"\d", title) or f"{title}.1" in titles)]
    if 0 < 2 * len(plain) <= len(titles):  # such as a pose, beside the numbered ranges
        cause = f"{', '.join(map(quoted, plain[:8]))} would be read among the numbered readings"
        raise origin.error(None, f"{cause}; leave it out with --ignore-column, or number it too")
    places = list(range(len(titles)))
    if (remark := misnumbered(titles)) and titles == sorted(titles):
        origin.warn(None, f"{remark}, so the columns are read in the order of their numbers")
        places.sort(key=lambda j: natural_key(titles[j]))
    return places


def unfolded(
    origin: Origin, pieces: Iterator[Piece], titles: list[str], layout: Layout
) -> tuple[Iterator[Piece], list[str]]:
    """Rows that each hold a bag, as points end to end, and the names of the coordinates."""
    places = np.array(_point_columns(origin, titles, layout.point_size))

    def unfold(piece: Piece) -> Piece:
        points = np.array(piece.values)[places]
        missing = np.isnan(points)
        # A point with no coordinates at all is padding.
        partly = missing.any(axis=1) & ~missing.all(axis=1)
        if partly.any() and not layout.drop_missing:
            cause = f"point {partly.argmax() + 1} lacks a coordinate"
            raise origin.error(piece.line, f"{cause}; --drop-missing leaves such points out")
        return piece._replace(values=points[~missing.any(axis=1)].ravel().tolist())

    return map(unfold, pieces), [f"x{j}" for j in range(places.shape[1])]


def _point_columns(origin: Origin, titles: list[str], size: int | None) -> list[list[int]]:
    """For each point of a row that holds a bag, the places of its coordinates in the row.

    Headings such as x1, y1, x2, y2 or x1, x2, y1, y2 say which. Otherwise neighbours make a point.
    """
    axes: dict[str, list[int]] = {}
    for j, title in enumerate(titles):
        axes.setdefault(re.sub(r"\d+", "", title, count=1).casefold(), []).append(j)
    counts = set(map(len, axes.values()))
    if len(axes) > 1 and len(counts) == 1 and counts != {1} and size in (None, len(axes)):
        return [list(point) for point in zip(*axes.values(), strict=True)]
    size = size or 2
    if len(titles) % size:
        cause = f"{len(titles)} columns, up to {quoted(titles[-1])}, do not make points of {size}"
        raise origin.error(None, f"{cause}; give --point-size, --label-column or --ignore-column")
    return [list(range(j, j + size)) for j in range(0, len(titles), size)]
