"""Does mutating the best candidates find better formulas than drawing all of them at random?

    python experiments/search_strategies.py

Both get the same number of candidates, and the same seeds. Each search's first finalist is then trained on
four seeds that no search used, and scored on the validation split.
"""

import os

import jax
import numpy as np
from scipy import stats

import activations_jax as aj
from activations_jax.study.config import resolve
from activations_jax.study.plan import make_plan
from activations_jax.study.search.rounds import GENERATION, MUTATED_SHARE, Rounds
from activations_jax.study.search.screening import Screen

CANDIDATES, REPEATS, FRESH_SEEDS = 512, 10, range(4)
SHARED = {"activations": "relu", "optimizer.learning_rates": "0.003,0.01,0.03", "train.batch_size": 64}
TASKS = {
    "digits": ("quickstart", {"model.hidden": "32,32", "train.epochs": 12, "train.metric": "loss"}),
    "photograph": ("image_fit", {"data.image_size": 40, "model.hidden": "32,32", "train.epochs": 12}),
}


def found(plan, screen, mutated_share):
    """The best finalist, and its score on fresh seeds at its best rate."""

    def scorer(runs):
        groups = (
            runs[first : first + screen.layout.runs] for first in range(0, len(runs), screen.layout.runs)
        )
        _, _, seed, epochs = runs[0][1]
        return np.concatenate(
            [
                screen.scores([c for c, _ in group], [a.learning_rate for _, a in group], seed, epochs)
                for group in groups
            ]
        )

    best, settings = Rounds(plan, scorer, mutated_share).finalists(CANDIDATES)[0], plan.settings
    rates = settings.optimizer.learning_rates
    scores = [
        screen.scores([best] * len(rates), rates, seed, settings.train.epochs)[:, 1] for seed in FRESH_SEEDS
    ]
    return best.formula, np.nanmin(np.mean(scores, axis=0))


if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", os.cpu_count())
    for task, (base, keys) in TASKS.items():
        plans = [
            make_plan(resolve(aj.load_config(base, SHARED | keys | {"first_seed": n})))
            for n in range(REPEATS)
        ]
        screen, scores = Screen(plans[0], GENERATION // 4), []
        for plan in plans:
            results = [found(plan, screen, share) for share in (0, MUTATED_SHARE)]
            scores.append([score for _, score in results])
            print(task, *(f"{formula} {score:.4f}" for formula, score in results), sep="  ", flush=True)
        drawn, mutated = np.transpose(scores)
        low, high = stats.ttest_rel(mutated, drawn).confidence_interval()
        print(
            f"{task}, {plan.task.metric.title}: random {drawn.mean():.4f}, mutation {mutated.mean():.4f}, difference "
            f"[{low:+.4f}, {high:+.4f}]; mutation ahead in {(mutated < drawn).sum()} and behind in {(mutated > drawn).sum()}",
            flush=True,
        )
