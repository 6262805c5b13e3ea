"""How often `aj.compare` is wrong, on simulated studies whose truth is known.

    python experiments/simulate_statistics.py [STUDIES [ROW ...]]

prints the table of docs/statistics.md, or the rows numbered (from 0).
A study has 8 activations, and draws new seeds and a new test set.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

import activations_jax as aj

ACTIVATIONS = 8


@dataclass(frozen=True)
class World:
    """A run's margin on an example is `level` plus normal effects with these standard deviations.

    The example is right if the margin is positive. Its loss or error falls exponentially with the margin.
    """

    example: float  # how hard an example is for every run
    steady: float  # how it suits one activation, whatever the seed
    seed: float  # how well one run went
    noise: float  # one run on one example
    examples: int = 360
    level: float = 1.7
    metric: str = "accuracy"

    def truth(self, gain=0.0):
        variance = self.example**2 + self.steady**2 + self.seed**2 + self.noise**2
        level = self.level + gain
        if self.metric == "loss":
            return np.exp(-level + variance / 2)
        if self.metric == "rmse":  # the mean over seeds of a root of the mean over examples
            return np.exp(-level + variance - self.seed**2 / 2)
        return special.ndtr(level / np.sqrt(variance))

    def draw(self, rng, seeds, gains):
        """Scores (activations, seeds, examples), the metric of each run, and the examples' classes."""
        count = len(gains)
        margin = (
            self.level
            + np.reshape(gains, (count, 1, 1))
            + rng.normal(0, self.example, self.examples)
            + rng.normal(0, self.steady, (count, 1, self.examples))
            + rng.normal(0, self.seed, (count, seeds, 1))
            + rng.normal(0, self.noise, (count, seeds, self.examples))
        )
        rare = np.arange(self.examples) < self.examples // 10
        if self.metric == "loss":
            return np.exp(-margin), np.exp(-margin).mean(-1), rare
        if self.metric == "rmse":
            return np.exp(-2 * margin), np.sqrt(np.exp(-2 * margin).mean(-1)), rare
        right = margin > 0
        if self.metric == "balanced_accuracy":
            return right, (right[..., rare].mean(-1) + right[..., ~rare].mean(-1)) / 2, rare
        return right, right.mean(-1), rare


WORLDS = {
    "seeds and test set alike": World(0.9, 0.2, 0.08, 0.3),
    "mostly seeds": World(0.9, 0.05, 0.3, 0.3),
    "steady disagreement on 1%": World(1.0, 0.1, 0.0, 0.01),
    "no steady disagreement": World(1.0, 0.0, 0.0, 0.15),
    "99% accuracy": World(0.9, 0.2, 0.05, 0.3, level=2.3),
    "5,000 examples": World(0.9, 0.2, 0.03, 0.3, examples=5000),
    "balanced accuracy, 9 to 1": World(0.9, 0.2, 0.08, 0.3, level=1.0, metric="balanced_accuracy"),
    "loss, log-normal": World(0.9, 0.2, 0.03, 0.3, metric="loss"),
    "rmse, log-normal errors": World(0.5, 0.2, 0.03, 0.2, metric="rmse"),
}


def simulate(world, seeds, rng, gain=0.0):
    """One study in which the second activation's margins are `gain` higher: its runs, scores and classes."""
    scores, test, targets = world.draw(rng, seeds, gain * (np.arange(ACTIVATIONS) == 1))
    runs = pd.DataFrame(
        {
            "activation": np.repeat([f"a{i}" for i in range(ACTIVATIONS)], seeds),
            "learning_rate": 0.1,
            "seed": np.tile(np.arange(seeds), ACTIVATIONS),
            "status": "ok",
            f"validation_{world.metric}": 0.5,  # there is one rate, so nothing to choose
            f"test_{world.metric}": test.ravel(),
        }
    )
    return runs, scores.reshape(len(runs), -1), targets


def summaries(world, seeds, studies, rng, gain=0.0, with_scores=True):
    tables = []
    for _ in range(studies):
        runs, scores, targets = simulate(world, seeds, rng, gain)
        tables.append(aj.compare(runs, "a0", world.metric, scores if with_scores else None, targets=targets))
    return pd.concat(tables, keys=range(studies))


def false_winners(tables):
    """The share of studies with any `better` or `worse`."""
    return tables.verdict.isin(["better", "worse"]).groupby(level=0).any().mean()


def covered(low, truth, high):
    return ((low <= truth) & (truth <= high)).mean()


def without_difference(world, seeds, studies, rng):
    tables = summaries(world, seeds, studies, rng)
    others = tables[tables.verdict != "baseline"]
    return {
        "false winner": false_winners(tables),
        "p < 0.001": (others.p_unadjusted < 0.001).mean(),
        "mean covered": covered(tables.ci_low, world.truth(), tables.ci_high),
        "difference covered": covered(others.difference_low, 0, others.difference_high),
    }


def worse_by(errors, world, difference, studies=500):
    """The gain that costs so many standard errors of `difference(gain)`, which draws one study's."""
    gains = np.linspace(0, -2, 2001)
    gain = 0.0
    for _ in range(4):  # the standard error itself depends on what is planted
        error = np.std([difference(gain) for _ in range(studies)])
        gain = gains[np.argmax(np.abs(world.truth(gains) - world.truth()) >= errors * error)]
    return gain


def with_planted_difference(world, seeds, studies, rng):
    """One activation is worse by five standard errors."""
    gain = worse_by(5, world, lambda gain: np.diff(world.draw(rng, seeds, [0, gain])[1].mean(1)))
    planted = summaries(world, seeds, studies, rng, gain).query("activation == 'a1'")
    truth = world.truth(gain) - world.truth()
    return {
        "planted found": (planted.verdict == "worse").mean(),
        "planted covered": covered(planted.difference_low, truth, planted.difference_high),
    }


def main(studies=1000, *rows):
    print(
        "| World | False winner | p < 0.001 | Mean covered | Difference covered | Planted: found, covered "
        "| Seeds alone |"
    )
    print("|---|---|---|---|---|---|---|")
    for row in rows or range(len(WORLDS)):
        name, world = list(WORLDS.items())[row]
        rng = np.random.default_rng(row)
        null = pd.DataFrame([without_difference(world, seeds, studies, rng) for seeds in (2, 3, 5, 10)])
        cells = [
            " / ".join(f"{100 * share:.{1 + (column[0] == 'p')}f}" for share in null[column])
            for column in null
        ]
        planted = with_planted_difference(world, 10, studies, rng)
        cells.append(", ".join(f"{100 * share:.1f}" for share in planted.values()))
        cells.append(f"{100 * false_winners(summaries(world, 5, studies, rng, with_scores=False)):.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
