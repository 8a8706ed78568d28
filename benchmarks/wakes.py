"""Robots that are switched on somewhere in a real site, and drive ten metres.

The floor is cut into named squares, which a site learns from one labelled tour, or imports with a
map. The wakes come from other stretches of driving, and some start where the site has never been.
"""

from typing import NamedTuple

import numpy as np

from benchmarks import fleets
from benchmarks.maps import drawn_map
from stream_gp._base.floor import Polygons
from stream_gp._io.maps import read_map
from stream_gp._site.site import TrackedSite

SITES = ("Intel", "Freiburg", "FHW", "ACES", "Killian", "Wean Hall", "Victoria Park")
SQUARE, TRIP, KNOWN, STRANGE = 5.0, 10.0, 2.0, 6.0  # metres; the last two are gaps from the tour
WAKES = 30, 15  # on known and on strange ground, at most


class Trial(NamedTuple):
    tour: list
    others: list
    scale: float = 1.0  # of every length
    map_file: object = None  # a real map; otherwise one is drawn from the tour

    def square(self, at):
        side = SQUARE * self.scale
        return int(at.real // side), int(at.imag // side)

    def gap(self, square, at):
        offset = at / self.scale - SQUARE * (complex(*square) + 0.5 + 0.5j)
        return np.hypot(*np.maximum(np.abs([offset.real, offset.imag]) - SQUARE / 2, 0))

    def toured(self):
        """The site, and where it says that each of the tour's scans was taken."""
        site, fixes = TrackedSite(), []
        for shot in self.tour:
            fixes.append(site.observe("tour", shot.points, shot.wheels).fix)
            if np.isfinite(shot.at):
                site.learn(fixes[-1], self.square(shot.at))
        site.drop_robot("tour")
        return site, fixes

    def imported(self):
        map = read_map(self.map_file) if self.map_file else drawn_map(self.tour)
        site = TrackedSite.from_map(map)
        for u, v in sorted({self.square(shot.at) for shot in self.tour}):
            corners = [(u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1)]
            site.place((u, v), Polygons([[[(SQUARE * x, SQUARE * y) for x, y in corners]]]))
        return site

    def wakes(self):
        """Each trip, and whether it starts on ground that the tour covered."""
        toured, found = np.array([shot.at for shot in self.tour]), ([], [])
        for shots in self.others:
            gaps = np.array([np.fmin.reduce(abs(toured - shot.at)) for shot in shots]) / self.scale
            metres, last = travelled(shots) / self.scale, -np.inf
            for start, end in enumerate(np.searchsorted(metres, metres + TRIP)):
                known = gaps[start] < KNOWN and np.mean(gaps[start:end] < KNOWN) > 0.7
                apart = end < len(shots) and metres[start] > last + KNOWN
                if apart and (known or gaps[start] > STRANGE):
                    found[not known].append(fleets.switched_on(shots[start : end + 1], "woken"))
                    last = metres[start]
        return [
            (trips[k], trips is found[0])
            for trips, most in zip(found, WAKES, strict=True)
            for k in np.linspace(0, len(trips) - 1, min(most, len(trips))).astype(int)
        ]


def travelled(shots):
    steps = np.diff([complex(*shot.wheels[:2]) for shot in shots])
    return np.r_[0, abs(steps).cumsum()]


def trial(folder, name):
    """The second half of a log teaches and the first wakes. Wean Hall has five drives and a map."""
    if name == "Wean Hall":
        first, tour, *rest = (fleets.recorded(folder / f"wean/run{k}.npz") for k in range(1, 6))
        return Trial(tour, [first, *rest], map_file=folder / "wean/map.yaml")
    outdoors = name == "Victoria Park"
    shots = (
        fleets.recorded(folder / "victoria-park.npz", 80)
        if outdoors
        else fleets.drive(folder, name)
    )
    half = np.searchsorted(metres := travelled(shots), metres[-1] / 2)
    return Trial(shots[half:], [shots[: half - 30]], 4 if outdoors else 1)
