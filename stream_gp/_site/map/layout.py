"""All submaps in one frame, for drawing only: no prediction depends on it."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph, linalg

from stream_gp._base.compiled import Ints
from stream_gp._site.map.atlas import Atlas
from stream_gp._site.map.graph import COST

Complex = NDArray[np.complex128]

_MARGIN = 12  # spacings between two parts that no link joins


def parts(atlas: Atlas) -> list[Ints]:
    """The slots of each set of linked submaps, the largest set first, and its oldest slot first."""
    slots, columns = np.nonzero(atlas.graph.ends >= 0)
    size, numbers = len(atlas.entries), atlas.entries["number"]
    links = sparse.csr_array(
        (np.ones(len(slots)), (slots, atlas.graph.ends[slots, columns])), shape=(size, size)
    )
    part = csgraph.connected_components(links)[1] if size else numbers
    live = numbers.argsort()[size - len(atlas.submaps) :]
    groups = (live[part[live] == number] for number in dict.fromkeys(part[live].tolist()))
    return sorted(groups, key=len, reverse=True)


def layout(atlas: Atlas) -> tuple[Complex, Complex]:
    """Each slot's origin and heading as complex numbers, so a point p lies at origin + heading * p.

    Least squares spreads the drift of a loop over its links: headings first, then origins.
    """
    origins, headings = np.zeros(len(atlas.entries), complex), np.ones(len(atlas.entries), complex)
    if not atlas.submaps:
        return origins, headings
    groups = parts(atlas)
    slots, columns = np.nonzero(atlas.graph.ends > np.arange(len(origins))[:, None])
    ends, links = atlas.graph.ends[slots, columns], atlas.graph.links[slots, columns]
    pinned = np.flatnonzero(atlas.entries["number"] == 0).tolist() + [g[0] for g in groups]
    eye = sparse.eye_array(len(origins), dtype=complex, format="csr")
    weights = sparse.diags_array(1 / np.sqrt(links[:, COST]))

    def solve(rows: sparse.csr_array, wanted: Complex, pins: Complex) -> Complex:
        system = sparse.vstack([weights @ rows, eye[pinned]])
        goal = system.conj().T @ np.concatenate([weights @ wanted, pins])
        return np.atleast_1d(linalg.spsolve((system.conj().T @ system).tocsc(), goal))

    turns = sparse.diags_array(links[:, 2] + 1j * links[:, 3])
    headings = solve(eye[ends] - turns @ eye[slots], origins[slots], headings[pinned])
    headings = np.exp(1j * np.angle(headings))
    steps = headings[slots] * (links[:, 0] + 1j * links[:, 1])
    origins = solve(eye[ends] - eye[slots], steps, origins[pinned])
    edge = None
    for group in groups:
        square = _squaring(atlas, group[0])
        origins[group], headings[group] = origins[group] * square, headings[group] * square
        if edge is not None:
            origins[group] += edge - origins[group].real.min()
        edge = origins[group].real.max() + _MARGIN * atlas.submaps[group[0]].spacing
    return origins, headings


def _squaring(atlas: Atlas, slot: int) -> complex:
    """The turn that sets a submap's walls square to the axes."""
    normals = atlas.submaps[slot].points[:, 2:].astype(float) @ [1, 1j]
    return complex(np.exp(-1j * np.angle((normals**4).sum()) / 4))
