"""How often a suite's verdicts are wrong, and how often it finds a difference in one setting.

    python -m experiments.simulate_suites [SUITES [ROW ...]]

prints that table of docs/statistics.md, or the rows numbered (from 0). A suite has eight settings and five
seeds, in the worlds of simulate_statistics.py.
"""

import sys
from typing import NamedTuple

import numpy as np
import pandas as pd

from activations_jax.study.statistics import Contest, Evidence, independent_terms, judged
from activations_jax.study.trials import seeds_tuned_on
from activations_jax.tasks import METRICS
from experiments import simulate_tuning
from experiments.simulate_statistics import WORLDS, World, worse_by

SEEDS, SETTINGS = 5, 8


class Setting(NamedTuple):
    world: World
    curvature: float | None = None  # of the landscape that is tuned, as in simulate_tuning.py

    def contest(self, rng, gain):
        """Of a1, whose margins are `gain` higher, with a0."""
        if self.curvature is not None:
            found = simulate_tuning.simulate(self.world, 2, self.curvature, SEEDS, rng, gain)
            evidence = Evidence(found.counted, found.terms, found.metric, seeds_tuned_on(found.runs))
            return Contest(evidence, "a1", "a0")
        (scores, test, classes), metric = self.world.draw(rng, SEEDS, [0, gain]), METRICS[self.world.metric]
        runs = pd.DataFrame(
            {
                "activation": np.repeat(["a0", "a1"], SEEDS),
                "seed": np.tile(np.arange(SEEDS), 2),
                f"test_{metric.name}": test.ravel(),
            }
        )
        terms = independent_terms(scores.reshape(len(runs), -1), metric, classes, None)
        return Contest(Evidence(runs, terms, metric, {}), "a1", "a0")

    def worse_by(self, errors, rng, studies):
        def difference(gain):
            samples = self.contest(rng, gain).evidence.samples
            return samples["a1"].values.mean() - samples["a0"].values.mean()

        return worse_by(errors, self.world, difference, studies)


SUITES = {
    "the first eight worlds of the first table": list(map(Setting, WORLDS.values()))[:SETTINGS],
    # With nearly all the noise in five seeds, the test has least to spare either way.
    "a loss that varies by seed alone": [Setting(World(0.3, 0.0, 0.1, 0.1, metric="loss"))] * SETTINGS,
    "tuned on two seeds, in the world with one rival": [
        Setting(*simulate_tuning.CASES["the same with one rival"][::2])
    ]
    * SETTINGS,
}


def error_rates(settings, suites, rng):
    """The shares of suites with any false verdict, and with `worse` in the one setting where that is so.

    It is so by six standard errors, in each setting in turn.
    """
    gains = {each: each.worse_by(6, rng, min(suites, 300)) for each in dict.fromkeys(settings)}
    wrong, found = [], []
    for place in np.arange(suites) % SETTINGS:
        contests = [each.contest(rng, 0.0) for each in settings]
        wrong.append(any(row["verdict"] in ("better", "worse") for row in judged(contests)))
        contests[place] = settings[place].contest(rng, gains[settings[place]])
        found.append(judged(contests)[place]["verdict"] == "worse")
    return np.mean(wrong), np.mean(found)


def main(suites=1000, *rows):
    print("| Settings | Suites | Any false verdict | Six standard errors found |\n|---|---|---|---|")
    for row in rows or range(len(SUITES)):
        name, settings = list(SUITES.items())[row]
        wrong, found = error_rates(settings, suites, np.random.default_rng(row))
        print(f"| {name} | {suites:,} | {100 * wrong:.1f} | {100 * found:.1f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
