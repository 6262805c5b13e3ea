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
from activations_jax.functions.formulas.interpreter import MOST_OPERATIONS, operands, unary
from activations_jax.functions.formulas.tree import apply
from activations_jax.study.config import resolve
from activations_jax.study.plan import make_plan
from activations_jax.study.search.grammar import CONSTANTS, part_at, places, size_of, with_part
from activations_jax.study.search.rounds import Rounds
from activations_jax.study.search.screening import Screen

PARENTS, MUTATED_SHARE = 16, 0.75
CANDIDATES, REPEATS, FRESH_SEEDS = 512, 10, range(4)
SHARED = {"activations": "relu", "optimizer.learning_rates": "0.003,0.01,0.03", "train.batch_size": 64}
TASKS = {
    "digits": ("quickstart", {"model.hidden": "32,32", "train.epochs": 12, "train.metric": "loss"}),
    "photograph": ("image_fit", {"data.image_size": 40, "model.hidden": "32,32", "train.epochs": 12}),
}


def mutated(grammar, random, tree):
    """With one part drawn afresh, or given another operation, one more or one fewer."""
    place = random.choice(list(places(tree)))
    part = part_at(tree, place)
    if part.number is not None:
        return with_part(tree, place, random.choice(CONSTANTS))
    kept = [each for each in operands(part) if each.number is None] or [part]
    match random.randrange(4):
        case 0:
            new = grammar.drawn(random, random.randrange(3))
        case 1 if len(operands(part)) == 2:
            new = apply(random.choice(grammar.binary), *operands(part))
        case 1:
            new = unary(random.choice(grammar.unary), kept[0])
        case 2 if random.random() < 0.5:
            new = unary(random.choice(grammar.unary), part)
        case 2:
            new = grammar.joined(random, part, random.randrange(2))
        case _:
            new = random.choice(kept)
    changed = with_part(tree, place, new)
    return changed if size_of(changed) <= MOST_OPERATIONS else grammar.drawn(random)


class Mutating(Rounds):
    def trees(self):
        parents, known = [], 0
        for drawn in super().trees():
            if known < len(self.standings[1]):
                parents, known = self.ranked(self.standings[1])[:PARENTS], len(self.standings[1])
            is_mutated = parents and self.random.random() < MUTATED_SHARE
            yield (
                mutated(self.grammar, self.random, self.random.choice(parents).contender.tree)
                if is_mutated
                else drawn
            )


def found(plan, screen, strategy):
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

    best, settings = strategy(plan, scorer).finalists(CANDIDATES, 1)[0].contender, plan.settings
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
        screen, scores = Screen(plans[0]), []
        for plan in plans:
            results = [found(plan, screen, strategy) for strategy in (Rounds, Mutating)]
            scores.append([score for _, score in results])
            print(task, *(f"{formula} {score:.4f}" for formula, score in results), sep="  ", flush=True)
        drawn, bred = np.transpose(scores)
        low, high = stats.ttest_rel(bred, drawn).confidence_interval()
        print(f"{task}, {plan.task.metric.title}: random {drawn.mean():.4f}, mutation {bred.mean():.4f}")
        print(f"Difference [{low:+.4f}, {high:+.4f}], ahead in {(bred < drawn).sum()}", flush=True)
