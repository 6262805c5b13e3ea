"""Scores for a search's runs: from its log where it has them, and else by training, with a progress bar."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from activations_jax.study.plan import Plan
from activations_jax.study.progress_bar import ProgressBar
from activations_jax.study.search.rounds import Attempt
from activations_jax.study.search.screening import Screen
from activations_jax.study.search.search_folder import RunLog
from activations_jax.study.search.sieve import Contender

NAME = "search"


class LoggedScorer:
    """The bar counts epochs, since the rounds' runs differ in length."""

    def __init__(self, plan: Plan, log: RunLog, bar: ProgressBar, epochs: int):
        self.plan, self.log, self.bar = plan, log, bar
        self._best: dict[int, tuple[float, str]] = {}  # by round; the score's sign makes more better
        bar.expect(NAME, max(epochs - sum(Attempt(*key[1:]).epochs for key in log.scores), 0))

    def __call__(self, runs: Sequence[tuple[Contender, Attempt]]) -> np.ndarray:
        lacking = []
        for contender, attempt in runs:
            if scores := self.log.scores.get((contender.formula, *attempt)):
                self._note(contender, attempt, scores[1])
            else:
                lacking.append((contender, attempt))
        while lacking:
            size = self._screen.layout.runs
            self._train(lacking[:size])
            del lacking[:size]
        return np.array([self.log.scores[contender.formula, *attempt] for contender, attempt in runs])

    def _train(self, runs: Sequence[tuple[Contender, Attempt]]) -> None:
        (contenders, attempts), (_, _, seed, epochs) = zip(*runs, strict=True), runs[0][1]
        scores = self._screen.scores(contenders, [each.learning_rate for each in attempts], seed, epochs)
        self.log.add([(contender.formula, *attempt) for contender, attempt in runs], scores)
        for (contender, attempt), (_, score) in zip(runs, scores, strict=True):
            self._note(contender, attempt, score)
        self.bar.advance(NAME, len(runs) * epochs)

    def _note(self, contender: Contender, attempt: Attempt, score: float) -> None:
        merit = self.plan.task.metric.direction * score
        if merit > self._best.get(attempt.round, (-math.inf,))[0]:
            self._best[attempt.round] = merit, contender.formula
            self.bar.describe(f"round {attempt.round}, best {score:.4g}", contender.formula)

    @functools.cached_property
    def _screen(self) -> Screen:
        with self.bar.paused():
            return Screen(self.plan)
