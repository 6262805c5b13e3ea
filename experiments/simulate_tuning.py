"""How often a study's table and headline are wrong with tuning included, where no activation truly differs.

    python -m experiments.simulate_tuning [STUDIES [ROW ...]]

prints that table of docs/statistics.md, or the rows numbered (from 0). The tuner and the report are the real
ones. Only the training is simulated, in the worlds of simulate_statistics.py.
"""

import dataclasses
import re
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd

from activations_jax.report.comparison import conclude
from activations_jax.report.headline import headline
from activations_jax.study.config import resolve
from activations_jax.study.record import Entry
from activations_jax.study.results import Results
from activations_jax.study.trials import best_trial, keys_of
from activations_jax.study.tuning import Search, Tuner
from activations_jax.tasks import METRICS
from experiments.simulate_statistics import WORLDS, World

ACCURACY, CHANCE, SEEDS = METRICS["accuracy"], 0.1, (2, 3, 5, 10, 30)
# A world, its activations, and what a trial's margin loses per squared step from the best trial.
CASES = {
    "a flat optimum": (WORLDS["seeds and test set alike"], 4, 0.01),
    "a sharp optimum": (WORLDS["seeds and test set alike"], 4, 0.15),
    "mostly seeds, and an optimum as deep as their noise": (WORLDS["mostly seeds"], 4, 0.15),
    "the same with 2,000 examples": (World(0.9, 0.02, 0.1, 0.3, examples=2000), 4, 0.06),
    "the same with one rival": (World(0.9, 0.02, 0.1, 0.3, examples=2000), 2, 0.06),
    "labels that are noise": (World(0.9, 0.3, 0.0, 0.3, level=-1.275), 4, 0.0),
}


@dataclasses.dataclass(frozen=True, eq=False)
class Simulated(Results):
    """`files` holds each run's test scores themselves."""

    def arrays(self, key, *names):
        return {"test_scores": self.files[key]}

    def data_arrays(self, *names):
        return {"constant_scores": self.record.constant_scores}


def simulate(world, activations, curvature, seeds, rng, gain=0.0):
    """One study, concluded. Every activation has the same landscape, around an optimum of its own.

    The second one's margins are `gain` higher.
    """
    search, hardness = Search.of(resolve({"seeds": seeds})), rng.normal(0, world.example, (2, world.examples))
    constant = {"validation_accuracy": CHANCE, "test_accuracy": CHANCE}
    tuner, rows, scores, counted = Tuner(search, ACCURACY, constant, epochs=1), [], {}, []
    for name in (f"a{number}" for number in range(activations)):
        # On the lattice of trials, so that every activation's best trial is equally good.
        optimum = rng.choice([3e-4, 1e-3, 3e-3, 1e-2, 3e-2]), rng.choice([0.5, 0.7, 1.0, 1.4])
        margins, own = world.level + hardness + rng.normal(0, world.steady, hardness.shape), []
        margins += gain * (name == "a1")

        def train(keys, optimum=optimum, margins=margins, own=own):
            for key in keys:
                steps = np.round(2 * np.log(np.divide(key.trial, optimum)) / np.log([10, 2]))
                luck = rng.normal(0, world.seed) + world.noise * rng.standard_normal(margins.shape)
                right = margins + luck - curvature * (steps**2).sum() > 0
                scores[key] = right[1]
                own.append((*key, "ok", *right.mean(axis=1)))
            return pd.DataFrame(own, columns=[*key._fields, "status", *constant])

        runs = train(keys_of(name, search.first_stage, search.seeds))
        while trials := tuner.next_trials(runs):
            runs = train(keys_of(name, trials, search.seeds))
        final = keys_of(name, [best_trial(runs, ACCURACY)], range(seeds))
        rows.append(train(final[search.seed_count :]) if seeds > search.seed_count else runs)
        counted += final
    runs = pd.concat(rows, ignore_index=True)
    record = SimpleNamespace(
        metric=ACCURACY, constant=constant, constant_scores=rng.random(world.examples) < CHANCE
    )
    entries = {name: Entry(name, 0) for name in runs["activation"]}
    return conclude(Simulated([SimpleNamespace(record=record)], entries, runs, runs[:0], counted, scores, {}))


def error_rates(world, activations, curvature, seeds, studies, rng):
    found = []
    for _ in range(studies):
        comparison = simulate(world, activations, curvature, seeds, rng)
        table, words = comparison.summary[1:], headline(comparison)
        claims = re.search(r"^(Use|Keep) | worse|did better", words)
        found.append(
            {
                "table": table.verdict.isin(["better", "worse"]).any(),
                "headline": bool(claims or (world.level < 0 and comparison.trained)),
                "p < 0.001": (table.p_unadjusted < 0.001).mean(),
            }
        )
    return pd.DataFrame(found).mean()


def main(studies=1000, *rows):
    print("| World | False verdict in the table | In the headline | p < 0.001 |\n|---|---|---|---|")
    for row in rows or range(len(CASES)):
        (name, case), rng = list(CASES.items())[row], np.random.default_rng(row)
        rates = 100 * pd.DataFrame([error_rates(*case, seeds, studies, rng) for seeds in SEEDS])
        cells = (
            " / ".join(f"{share:.{1 + (column[0] == 'p')}f}" for share in rates[column]) for column in rates
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
