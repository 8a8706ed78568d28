"""Gathers each bag's rows through a temporary file, so that memory does not grow with the input."""

import sqlite3
from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from stream_gp._io.files.labels import Label, LabelKind, Labels
from stream_gp._io.files.leaks import Leaks
from stream_gp._io.files.source import Origin, quoted
from stream_gp.encoders._mappings import Points

_GROUPED = 0.8  # with fewer changes of bag than this a row, a table keeps each bag's rows together


class Piece(NamedTuple):
    """Some of a bag: any number of its points, end to end, and its label as written."""

    line: int
    id: str
    label: str
    values: list[float]


class FileBag(NamedTuple):
    id: str
    names: list[str]
    points: Points
    label: Label

    def example(self) -> tuple[dict[str, list[float]], Label]:
        return dict(zip(self.names, self.points.T.tolist(), strict=True)), self.label


def gather(
    origin: Origin,
    pieces: Iterable[Piece],
    names: list[str],
    kind: LabelKind | None,
    *,
    whole: bool = False,
    joints: Sequence[int] = (),
) -> Iterator[FileBag]:
    """The bags, in the order of their first rows. Every error comes before the first bag.

    If `whole`, each piece is a bag, and a repeated id is an error. By the time that the pieces
    end, `joints` holds the lines at which the header came again.
    """
    labels, leaks = Labels(origin, kind), Leaks(origin, names)

    def rows() -> Iterator[tuple[int, str, str, bytes]]:
        for line, id_, label, values in pieces:
            labels.note(line, label)
            yield line, id_, label, array("d", values).tobytes()

    try:
        # SQLite keeps a nameless database in a file of its own, and sorts on disk too.
        with closing(sqlite3.connect("", check_same_thread=False)) as spool:
            spool.execute("CREATE TABLE pieces (line, id, label, points)")
            spool.executemany("INSERT INTO pieces VALUES (?, ?, ?, ?)", rows())
            meanings = labels.meanings()
            total = _check(origin, spool, meanings, whole)
            _note_restarted_ids(origin, spool, total, joints)
            for done, bag in enumerate(_bags(spool, names, meanings), 1):
                leaks.see(bag.points, bag.label)
                yield bag
                origin.progress("Bags", done, total)
            leaks.note()
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot spool to disk: {error}; set TMPDIR to a roomy folder") from None


def _check(
    origin: Origin, spool: sqlite3.Connection, meanings: dict[str, Label], whole: bool
) -> int:
    """Make sure that each bag has one label, and count the bags."""
    count = 0
    ordered = spool.execute("SELECT id, line, label FROM pieces ORDER BY id, line")
    for id_, rows in groupby(ordered, itemgetter(0)):
        count += 1
        first = None
        for _, line, label in rows:
            if first and whole:
                raise origin.error(line, f"bag {quoted(id_)} is on {origin.unit} {first[0]} too")
            if meanings[label] is None and not whole:
                continue
            first = first or (line, label)
            if meanings[label] != meanings[first[1]]:
                raise origin.error(
                    line,
                    f"the rows of bag {quoted(id_)} disagree on its label: {quoted(label)} here, "
                    f"but {quoted(first[1])} on {origin.unit} {first[0]}",
                )
    if not count:
        raise origin.error(None, "there are no rows of data")
    for one, other, line in spool.execute(
        "SELECT min(id), max(id), max(line) FROM pieces"
        " GROUP BY lower(id) HAVING min(id) != max(id) LIMIT 1"
    ):
        origin.warn(line, f"{quoted(one)} and {quoted(other)} differ in case, so they are two bags")
    return count


def _note_restarted_ids(
    origin: Origin, spool: sqlite3.Connection, bags: int, joints: Sequence[int]
) -> None:
    """Two files that were joined may each have counted their bags from 1."""
    ids = spool.execute("SELECT id FROM pieces ORDER BY rowid")
    runs = sum(1 for _ in groupby(ids))
    (rows,) = spool.execute("SELECT count(*) FROM pieces").fetchone()
    comes_round = bags + 2 <= runs <= _GROUPED * rows
    if not (joints or comes_round):
        return
    for id_, first, last, is_split in spool.execute(
        "SELECT id, min(line), max(line), max(rowid) - min(rowid) >= count(*)"
        " FROM pieces GROUP BY id ORDER BY min(line)"
    ):
        if (comes_round and is_split) or bisect(joints, first) != bisect(joints, last):
            remark = f"bag {quoted(id_)} is on {origin.unit} {first} too"
            advice = "if the ids start again here, give the parts as two files"
            if (
                is_split
                and runs <= _GROUPED * rows
                and bisect(joints, first) < bisect(joints, last)
            ):
                raise origin.error(last, f"{remark}, under another header; {advice}")
            origin.warn(last, f"{remark}, and is read as one bag; {advice}")
            return


def _bags(
    spool: sqlite3.Connection, names: list[str], meanings: dict[str, Label]
) -> Iterator[FileBag]:
    ordered = spool.execute(
        "SELECT id, label, points FROM pieces ORDER BY min(line) OVER (PARTITION BY id), line"
    )
    for id_, rows in groupby(ordered, itemgetter(0)):
        _, labels, parts = zip(*rows, strict=True)
        points = np.frombuffer(b"".join(parts)).reshape(-1, len(names))
        label = next((meanings[text] for text in labels if meanings[text] is not None), None)
        yield FileBag(id_, names, points, label)
