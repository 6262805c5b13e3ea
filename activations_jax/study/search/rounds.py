"""The search's course: many short runs, longer ones for the best, and a few distinct finalists.

It follows from the scores alone. So a search resumes by starting over, and finds the scores that it has.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from activations_jax.analysis.check import CheckFailed, check
from activations_jax.analysis.likeness import SHAPE_POINTS, distance
from activations_jax.analysis.sampling import curve
from activations_jax.functions.formulas.tree import Node
from activations_jax.study.plan import Plan
from activations_jax.study.search.grammar import Grammar
from activations_jax.study.search.screening import GROUP
from activations_jax.study.search.sieve import Contender, Sieve, sampled

PILOTS = 16  # the first candidates, which choose the learning rate
SHORT = 6  # the first round's runs are this many times shorter
KEPT = 8  # one in so many goes on to the next round
FINALISTS, MOST_IN_LAST_ROUND = 4, 24
LEAST_DISTANCE = 0.1  # between any two in the last round, and from those of the config
SEEDS = 4  # one for each of the first two rounds, and two for the last


class Attempt(NamedTuple):
    """One run, but for its formula."""

    round: int
    learning_rate: float
    seed: int
    epochs: int


class Standing(NamedTuple):
    """A formula's validation loss and score in a round, which are NaN if it diverged."""

    contender: Contender
    loss: float
    score: float


# Gives the loss and the score of each run. They differ in formula and rate alone.
Scorer = Callable[[Sequence[tuple[Contender, Attempt]]], np.ndarray]


def round_sizes(candidates: int) -> tuple[int, int, int]:
    second = min(candidates, max(math.ceil(candidates / KEPT), 2 * FINALISTS))
    return candidates, second, min(second, int(np.clip(second // KEPT, FINALISTS + 2, MOST_IN_LAST_ROUND)))


def expected_epochs(plan: Plan, candidates: int) -> int:
    (first, second, third), epochs = round_sizes(candidates), plan.settings.train.epochs
    rates = len(plan.settings.optimizer.learning_rates)
    pilots = min(PILOTS, first) * (rates - 1)
    whole_runs = second + third * 2 * (3 if rates > 1 else 1)
    return (first + pilots) * math.ceil(epochs / SHORT) + whole_runs * epochs


class Rounds:
    def __init__(self, plan: Plan, scorer: Scorer):
        self.plan, self.scorer = plan, scorer
        self.drawn: list[Contender] = []  # in order, with those that cannot train
        self.standings: dict[int, list[Standing]] = {1: [], 2: [], 3: []}  # by round
        self.grammar, self.random = Grammar.suiting(plan.task), Random(plan.settings.first_seed)
        # Half the range of seeds away from the study's, which are therefore fresh.
        self._seeds = [(2**31 + SEEDS * plan.settings.first_seed + n) % 2**32 for n in range(SEEDS)]

    def finalists(self, candidates: int, most: int = FINALISTS) -> list[Standing]:
        """Run the search. A larger one begins with the same candidates."""
        _, second, third = round_sizes(candidates)
        rate = self._first_round(candidates)
        best = [each.contender for each in self.ranked(self.standings[1])[:second]]
        self.standings[2] = self._tried(best, 2, [rate], self._seeds[1:2])
        ranked = (each.contender for number in (2, 1) for each in self.ranked(self.standings[number]))
        is_tuned = len(self.plan.settings.optimizer.learning_rates) > 1
        rates = [float(f"{rate * factor:.2g}") for factor in (1 / 3, 1, 3)] if is_tuned else [rate]
        self.standings[3] = self._tried(self._unlike(ranked, third), 3, rates, self._seeds[2:])
        sound = (each for each in self.ranked(self.standings[3]) if _passes_check(each.contender))
        return list(itertools.islice(sound, most))

    def ranked(self, standings: Iterable[Standing]) -> list[Standing]:
        """The best first, without those that diverged. A shorter formula wins a tie."""
        worse = -self.plan.task.metric.direction
        finite = (each for each in standings if not math.isnan(each.score))
        return sorted(
            finite, key=lambda each: (round(worse * each.score, 12), each.contender.size, each.loss)
        )

    def trees(self) -> Iterator[Node]:
        while True:
            yield self.grammar.drawn(self.random)

    def _first_round(self, candidates: int) -> float:
        """Returns its learning rate."""
        standings, found, rate = self.standings[1], Sieve().distinct(self.trees()), None
        while wanted := min(GROUP, candidates - len(standings)):
            group = list[Contender]()
            while len(group) < wanted:
                self.drawn.append(contender := next(found))
                group += [] if contender.fault else [contender]
            rate = rate or self._piloted(group[:PILOTS])
            standings += self._tried(group, 1, [rate], self._seeds[:1])
        assert rate
        return rate

    def _piloted(self, pilots: Sequence[Contender]) -> float:
        """The config's rate at which the best quarter of these does best."""

        def merit(rate: float) -> float:
            best = self.ranked(self._tried(pilots, 1, [rate], self._seeds[:1]))[len(pilots) // 4 :]
            return self.plan.task.metric.direction * best[0].score if best else -math.inf

        return max(sorted(self.plan.settings.optimizer.learning_rates), key=merit)

    def _tried(
        self, contenders: Sequence[Contender], number: int, rates: Sequence[float], seeds: Sequence[int]
    ) -> list[Standing]:
        """Each one's mean over the seeds, at its best rate."""
        epochs = math.ceil(self.plan.settings.train.epochs / (SHORT if number == 1 else 1))
        pairs = list(itertools.product(contenders, rates))
        by_seed = [
            self.scorer([(each, Attempt(number, rate, seed, epochs)) for each, rate in pairs])
            for seed in seeds
        ]
        means = np.mean(by_seed, axis=0).reshape(len(contenders), len(rates), 2).tolist()
        by_rate = [
            [Standing(each, *mean) for mean in own] for each, own in zip(contenders, means, strict=True)
        ]
        return [(self.ranked(own) or own)[0] for own in by_rate]

    def _unlike(self, ranked: Iterable[Contender], count: int) -> list[Contender]:
        """The first that are like neither each other nor an activation of the config."""
        given = (each.activation for each in self.plan.candidates.values())
        shapes, chosen = (
            [curve(each, SHAPE_POINTS)[0] for each in given if each.elementwise],
            list[Contender](),
        )
        for contender in ranked:
            shape = sampled([contender.program], SHAPE_POINTS)[0, 0]
            if all(distance(shape, other) >= LEAST_DISTANCE for other in shapes):
                shapes.append(shape)
                chosen.append(contender)
            if len(chosen) == count:
                break
        return chosen


def _passes_check(contender: Contender) -> bool:
    try:
        check(contender.formula)
    except CheckFailed:
        return False
    return True
