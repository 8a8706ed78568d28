"""Fits the weights that turn a match into odds, and scores them on sites that were left out.

python -m benchmarks.evidence DATA_FOLDER

Each update of a woken robot is one choice among its hypotheses and "somewhere unmapped". The
weights are those of a multinomial logit. One wake in three has passers-by and pallets added.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import optimize, special

from benchmarks import fleets, wakes
from benchmarks.report import show
from stream_gp._site.localisation.evidence import View, Weights
from stream_gp._site.odometry.poses import compose
from stream_gp._site.tuning import Tuning

RIGHT, WRONG = 1.5, 3.0  # metres; a pose that lies between is left out
NEVER_SURE = Tuning(confirming_odds=np.inf, carried=0)


def true_positions(site, trial, fixes):
    """From a pose in a submap to the log's own frame, by the tour's scans round that submap."""
    atlas = site._state.tracker.atlas
    if site.imported:
        return lambda slot, pose: complex(*atlas.framed(slot, pose)[:2])
    places = [atlas.resolve(fix.submap, (fix.x, fix.y, 1.0, 0.0)) for fix in fixes]
    pairs = [(p, s.at) for p, s in zip(places, trial.tour, strict=True) if p and np.isfinite(s.at)]
    slots = np.array([place[0] for place, _ in pairs])
    ours, theirs = np.array([(complex(*atlas.framed(*place)[:2]), at) for place, at in pairs]).T

    def position(slot, pose):
        near = np.isin(slots, atlas.graph.around(slot).slots[:4])
        if near.sum() < 4:
            return np.nan
        a, b = ours[near], theirs[near]
        turn = np.exp(1j * np.angle(np.vdot(a - a.mean(), b - b.mean())))
        return b.mean() + turn * (complex(*atlas.framed(slot, pose)[:2]) - a.mean())

    return position


def among_clutter(trip, rng):
    path = np.array([shot.at for shot in trip])
    pallets = path.mean() + rng.uniform(-14, 14, (rng.integers(10, 60), 2)) @ [1, 1j]
    pallets, crowd = pallets[abs(pallets[:, None] - path).min(axis=1) > 0.7], rng.integers(7)
    people = path[:, None] + rng.uniform(-4, 4, (len(trip), crowd, 2)) @ [1, 1j]
    pairs = zip(trip, people, strict=True)
    return [fleets.hidden(fleets.hidden(shot, pallets, 0.4), near, 0.2) for shot, near in pairs]


def choices(trial, site, fixes):
    """For each update, its weight, and each option's features and error. The last is "unmapped"."""
    tracker, truth = site._state.tracker, true_positions(site, trial, fixes)
    tracker.tuning, tracker.growing, rng = NEVER_SURE, False, np.random.default_rng(0)
    for number, (trip, _) in enumerate(trial.wakes()):
        rows = {}
        for shot in among_clutter(trip, rng) if number % 3 == 2 and not trip[0].mount else trip:
            site.observe(shot.robot, shot.points, shot.wheels)
            track = tracker.tracks[shot.robot]
            if track.updates in rows or not np.isfinite(shot.at):
                continue
            view, options = View.of_robot(track.trajectory.odometer), NEVER_SURE.hypotheses + 1
            features, errors = np.zeros((options, len(Weights()))), np.full(options, RIGHT)
            for k, each in enumerate(track.localiser.hypotheses):
                slot, pose = each.locate(tracker.atlas)
                features[k] = view.match(tracker.atlas.submaps[slot], pose).features
                errors[k] = abs(truth(slot, compose(pose, track.pose)) - shot.at) / trial.scale
            errors[-1] = np.inf if (errors < RIGHT).any() else 0
            rows[track.updates] = features, errors
        site.drop_robot("woken")
        yield from ((1 / len(rows), *row) for row in rows.values())


def loss(weights, shares, features, errors):
    """The mean negative log likelihood of the right option, and its gradient."""
    scores = np.where((errors < RIGHT) | (errors > WRONG), features @ weights, -np.inf)
    right = np.where(errors < RIGHT, scores, -np.inf)
    each = special.logsumexp(scores, axis=1) - special.logsumexp(right, axis=1)
    slope = special.softmax(scores, axis=1) - special.softmax(right, axis=1)
    shares = shares / shares.sum()
    return shares @ each, np.einsum("i,ij,ijk->k", shares, slope, features)


def fit(sites):
    data = tuple(map(np.concatenate, zip(*sites, strict=True)))
    return optimize.minimize(loss, np.zeros(len(Weights())), data, "L-BFGS-B", jac=True).x


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data files")
    folder, sites = parser.parse_args().data, {}
    for name in wakes.SITES:
        trial = wakes.trial(folder, name)
        rows = [*choices(trial, *trial.toured())]
        rows += choices(trial, trial.imported(), None) if trial.scale == 1 else []
        sites[name] = tuple(map(np.array, zip(*rows, strict=True)))
    fitted, rows = fit(sites.values()), {}
    for name, own in sites.items():
        others = fit(data for data in sites.values() if data is not own)
        tried = np.array(Weights()), fitted, others
        rows[name] = [f"{loss(weights, *own)[0]:.2f}" for weights in tried]
    show(["Loss, as shipped", "Fitted to all", "Fitted to the other sites"], rows)
    print(Weights(*fitted.round(2).tolist()))


if __name__ == "__main__":
    main()
