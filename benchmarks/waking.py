"""How soon a woken robot knows where it is, how often it is wrong, and what that costs.

python -m benchmarks.waking DATA_FOLDER [tours] [maps] [crowd] [aisles]
"""

import time
import tracemalloc

import numpy as np

from benchmarks import fleets, wakes, warehouse
from benchmarks.maps import drawn_map, with_copies
from benchmarks.report import run_sections, seconds, show
from stream_gp._site.site import TrackedSite

RIGHT, WRONG = 1.5, 3.0  # metres from the square that is named
HALLS = 10
ROBOTS, RATE = 100, 5  # Intel's scans come at about this many a second


def drive(site, shots):
    return [site.observe(shot.robot, shot.points, shot.wheels) for shot in shots]


def shares(needed):
    """Of the wakes on known ground. A whole trip's last step may end past 10 m."""
    return [f"{np.mean(np.array(needed) <= metres):.2f}" for metres in (0, 3.2, 20)]


def measure(folder, names, teach):
    rows, sure_of, was_right, all_needed, totals = {}, [], [], [], np.zeros(3, int)
    for name in names:
        trial = wakes.trial(folder, name)
        parts, needed, wrong, sure, errors = teach(trial).parts(), [], 0, 0, []
        for trip, known in (trips := trial.wakes()):
            said = drive(TrackedSite.restore(parts), trip)
            steps = [*zip(said, trip, wakes.travelled(trip) / trial.scale, strict=True)]
            named = [(trial.gap(a.label, s.at), a, m) for a, s, m in steps if a.label]
            far = [answer for gap, answer, _ in named if gap > WRONG]
            wrong += bool(far)
            sure += any(a.probability >= 0.9 or a.state == "placed" or a.entered for a in far)
            needed += [next((m for gap, _, m in named if gap < RIGHT), np.inf)] * known
            errors += [abs(complex(*a.pose[:2]) - s.at) for a, s, _ in steps if a.state == "placed"]
            judged = [(a, s) for a, s, _ in steps if a.label and np.isfinite(s.at)]
            sure_of += [answer.probability for answer, _ in judged]
            was_right += [answer.label == trial.square(shot.at) for answer, shot in judged]
        error = f"{np.median(errors):.2f}" if errors and teach is wakes.Trial.imported else "-"
        rows[name] = [*shares(needed), len(trips), wrong, sure, error]
        all_needed += needed
        totals += len(trips), wrong, sure
    rows["All"] = [*shares(all_needed), *totals, "-"]
    show(["At once", "In 3 m", "In 10 m", "Wakes", "Wrong", "Sure and wrong", "Pose, m"], rows)
    excess = np.histogram(sure_of, 10, (0, 1), weights=np.subtract(sure_of, was_right))[0]
    print(f"Calibration error of the names: {abs(excess).sum() / len(sure_of):.3f}\n")


def tours(folder):
    measure(folder, wakes.SITES, lambda trial: trial.toured()[0])


def maps(folder):
    measure(folder, wakes.SITES[:-1], wakes.Trial.imported)


def crowd(folder):
    """The Intel lab's map, alone and beside nine stretched copies of it; then a warehouse."""
    shots, rng = fleets.drive(folder, "Intel"), np.random.default_rng(0)
    map, hall = drawn_map(shots[::2]), warehouse.racked(340, rng)
    drive(TrackedSite.from_map(map), shots)  # compile
    starts = np.linspace(0, len(shots) - 10 * RATE, ROBOTS).astype(int)
    trips = [fleets.switched_on(shots[t : t + 10 * RATE], f"w{t}") for t in starts]
    rows = dict(_crowded(with_copies(map, copies), shots, trips) for copies in (1, 10))
    trips = [warehouse.trip(hall, f"w{k}", 10 * RATE, rng) for k in range(ROBOTS)]
    rows.update([_crowded(hall, warehouse.trip(hall, "r0", 1500, rng), trips)])
    columns = ["MB", "µs a placed scan", "Share of a core", "Longest delay, s", "Placed in 10 s"]
    show([*columns, "Wrongly", "Plan, s"], rows)


def aisles(_folder):
    """Halls of 100 m are mapped from nothing, by one robot or by three at once."""
    rows = {}
    for robots in (1, 3):
        folded = 0
        for rng in map(np.random.default_rng, range(HALLS)):
            hall, site = warehouse.racked(100, rng), TrackedSite()
            shares = enumerate(np.array_split(range(15), robots))
            tours = [warehouse.tour(hall, f"r{k}", share, rng) for k, share in shares]
            shots = [shot for turn in zip(*tours, strict=False) for shot in turn]
            folded += warehouse.is_folded(site, shots, drive(site, shots))
        rows[f"Robots: {robots}"] = [HALLS, folded]
    show(["Halls", "Folded"], rows)


def _crowded(map, shots, trips):
    tracemalloc.start()
    site = TrackedSite.from_map(map)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    drive(site, shots[:300])
    scans = [(shot.robot, shot.points, shot.wheels) for shot in shots[300:]]
    each = seconds(lambda: [site.observe(*scan) for scan in scans]) / len(scans)
    busy, delay, placed, wrong = _wake_at_once(site, trips)
    figures = f"{held / 1e6:.1f}", f"{1e6 * each:.0f}", f"{busy:.2f}", f"{delay:.2f}", placed, wrong
    drawing = seconds(site.floor_plan().walls)
    return f"{site._state.tracker.atlas.floor_area:,.0f} m²", (*figures, f"{drawing:.1f}")


def _wake_at_once(site, trips):
    """Scans queue for one core, so any robot's answer waits for all that came before it."""
    spent = backlog = delay = 0.0
    for turn in zip(*trips, strict=True):
        scans = [(shot.robot, shot.points, shot.wheels) for shot in turn]
        start = time.process_time()
        said = [site.observe(*scan) for scan in scans]
        took = time.process_time() - start
        spent, backlog = spent + took, max(backlog - 1 / RATE, 0) + took
        delay = max(delay, backlog)
    pairs = zip(said, turn, strict=True)
    errors = [abs(complex(*a.pose[:2]) - shot.at) for a, shot in pairs if a.state == "placed"]
    return spent / 10, delay, len(errors), sum(error > WRONG for error in errors)


if __name__ == "__main__":
    run_sections(__doc__, tours, maps, crowd, aisles)
