"""How often a suite's verdicts are wrong, and how often it finds a difference in one setting.

    python -m experiments.simulate_suites [SUITES]

prints that table of docs/statistics.md. A suite has eight settings and five seeds, in the worlds of
simulate_statistics.py.
"""

import sys

import numpy as np
import pandas as pd

from activations_jax.study.statistics import Contest, Evidence, independent_terms, judged
from activations_jax.tasks import METRICS
from experiments.simulate_statistics import WORLDS, World, worse_by

SEEDS, SETTINGS = 5, 8
# Here nearly all the noise is in five seeds, which is where the test has least to spare either way.
SEEDS_ALONE = World(0.3, 0.0, 0.1, 0.1, metric="loss")
SUITES = {
    "the first eight worlds above": list(WORLDS.values())[:SETTINGS],
    "seeds alone, in every setting": [SEEDS_ALONE] * SETTINGS,
}


def contest(world, rng, gain, tuning_seeds):
    scores, test, classes = world.draw(rng, SEEDS, [0, gain])
    metric, names = METRICS[world.metric], ["baseline", "rival"]
    runs = pd.DataFrame(
        {
            "activation": np.repeat(names, SEEDS),
            "seed": np.tile(np.arange(SEEDS), 2),
            f"test_{metric.name}": test.ravel(),
        }
    )
    terms = independent_terms(scores.reshape(len(runs), -1), metric, classes, None)
    return Contest(Evidence(runs, terms, metric, dict.fromkeys(names, tuning_seeds)), "rival", "baseline")


def verdicts(worlds, gains, rng, tuning_seeds):
    contests = [contest(world, rng, gain, tuning_seeds) for world, gain in zip(worlds, gains, strict=True)]
    return [row["verdict"] for row in judged(contests)]


def any_verdict(worlds, suites, rng, tuning_seeds=SEEDS):
    """The share of suites in which an activation that is no different gets `better` or `worse` anywhere."""
    found = (set(verdicts(worlds, np.zeros(SETTINGS), rng, tuning_seeds)) for _ in range(suites))
    return np.mean([each != {"inconclusive"} for each in found])


def planted_found(worlds, suites, rng, tuning_seeds=SEEDS):
    """The same for `worse` in the one setting where it is so by six standard errors. Each takes its turn."""
    gains = {world: worse_by(6, world, SEEDS, rng) for world in dict.fromkeys(worlds)}
    planted = np.diag([gains[world] for world in worlds])
    places = np.arange(suites) % SETTINGS
    return np.mean([verdicts(worlds, planted[at], rng, tuning_seeds)[at] == "worse" for at in places])


def main(suites=2000):
    print("| Settings | Any false verdict | Six standard errors found |\n|---|---|---|")
    for row, (name, worlds) in enumerate(SUITES.items()):
        rng = np.random.default_rng(row)
        cells = (
            " / ".join(f"{100 * rate(worlds, suites, rng, tuned):.1f}" for tuned in (SEEDS, 2))
            for rate in (any_verdict, planted_found)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
