"""The rule by which every activation's learning rate and start scale are tuned: see docs/tuning.md."""

import itertools
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from activations_jax.study.config import Settings
from activations_jax.study.trials import Trial, best_trial, is_at, trial_means
from activations_jax.tasks import Metric
from activations_jax.training.loop import Cutoff

SEEDS_PER_TUNING_SEED = 3  # with more, the luck of tuning widens the intervals much further
NEXT_RATE = 5  # a rate within this factor of another is its neighbour
SHARP = 0.01  # of the best gain: where doubling or halving the scale loses more, finer steps are tried
LEAST_GAIN = 0.05  # of the constant predictor's error: a trial that gains less has not trained


@dataclass(frozen=True)
class Search:
    """All that an activation's tuning depends on, besides its scores."""

    learning_rates: tuple[float, ...]
    init_scale: float | None  # None where it is tuned
    most_trials: int  # 0 where the given rates are all there is
    first_seed: int
    seed_count: int

    @classmethod
    def of(cls, settings: Settings) -> "Search":
        optimizer, scale = settings.optimizer, settings.model.init_scale
        rates, seeds = optimizer.learning_rates, optimizer.tuning_seeds
        most_trials = optimizer.tuning_trials if len(rates) > 1 else 0
        if seeds == "auto":
            seeds = max(2, math.ceil(settings.seeds / SEEDS_PER_TUNING_SEED))
        count = seeds if 0 < seeds < settings.seeds and len(rates) > 1 else settings.seeds
        fixed = (None if most_trials else 1.0) if scale == "auto" else scale
        return cls(rates, fixed, most_trials, settings.first_seed, count)

    @property
    def seeds(self) -> range:
        return range(self.first_seed, self.first_seed + self.seed_count)

    @property
    def first_stage(self) -> list[Trial]:
        return [
            Trial(rate, 1.0 if self.init_scale is None else self.init_scale) for rate in self.learning_rates
        ]

    @property
    def usual_stages(self) -> list[int]:
        """The trials in each stage of a typical tuning, for planning only."""
        later = (1,) if self.init_scale is not None else (1, 2, 1, 2, 1)
        totals = np.cumsum([len(self.learning_rates), *later]).clip(
            max=max(self.most_trials, len(self.learning_rates))
        )
        return [int(trials) for trials in np.diff(totals, prepend=0) if trials]


@dataclass(frozen=True)
class Tuner:
    """Its methods take one activation's finished trials, on the tuning seeds."""

    search: Search
    metric: Metric
    constant: Mapping[str, float]  # the constant predictor's row of runs.csv
    epochs: int

    def next_trials(self, runs: pd.DataFrame) -> list[Trial]:
        """The trials to make next. With none, the best so far is the choice."""
        if runs.empty:
            return self.search.first_stage
        gains = {trial: self._gain(score) for trial, score in trial_means(runs, self._column).items()}
        best = best_trial(runs, self.metric)
        stages = itertools.chain(
            self._further_afield() if gains[best] < LEAST_GAIN else (),
            self._neighbours(best, gains) if gains[best] > 0 else (),
        )
        untried = ([trial for trial in stage if trial not in gains] for stage in stages)
        return next(filter(None, untried), [])[: max(self.search.most_trials - len(gains), 0)]

    def likely_trials(self, best: Trial, tried: Collection[Trial]) -> list[Trial]:
        """Trials that later stages will ask for, if `best` stays the best."""
        if len(tried) >= self.search.most_trials:
            return []
        scales = _other_scales(best, 2) if self.search.init_scale is None else []
        return [trial for trial in (*_other_rates(best, tried), *scales) if trial not in tried]

    def cutoff(self, runs: pd.DataFrame, history: pd.DataFrame) -> Cutoff | None:
        """A third of the way in, a run must have gained half as much as the best trial had by then."""
        epoch = stopping_epoch(self.epochs)
        if not self.search.most_trials or epoch == self.epochs:
            return None
        early = history[is_at(history, best_trial(runs, self.metric))] if len(runs) else history[:0]

        def bar(column: str, better: int, least_gain: float) -> float:
            gain = 0.0
            if len(early):
                gains = better * (early[column][early["epoch"] <= epoch] - self.constant[column])
                gain = gains.groupby(early["seed"]).max().mean() / 2
            return self.constant[column] + better * float(max(gain, least_gain))

        score = bar(self._column, self.metric.direction, LEAST_GAIN * self._constant_error)
        return Cutoff(epoch, bar("validation_loss", -1, 0), score)

    def _neighbours(self, best: Trial, gains: Mapping[Trial, float]) -> Iterator[list[Trial]]:
        """A stage is asked for once those before it are tried."""
        rates, scale = _other_rates(best, gains), best.init_scale
        if self.search.init_scale is not None or scale == 1:
            yield rates  # first, since the best rate may be far off
        if self.search.init_scale is not None:
            return
        scales, finer = _other_scales(best, 2), _other_scales(best, 1)
        is_sharp = not math.log2(scale).is_integer()  # or this scale would not have been tried
        if not is_sharp:
            yield scales
        if is_sharp or min(gains[trial] for trial in scales) < (1 - SHARP) * gains[best]:
            yield (scales := finer)
        yield rates
        # A ridge may run between the two, so the better way along each is tried together.
        across, along = (max(each, key=gains.__getitem__) for each in (rates, scales))
        yield [Trial(across.learning_rate, along.init_scale)]

    def _further_afield(self) -> Iterator[list[Trial]]:
        """Where to look while nothing trains: narrower starts, then other rates, then wider starts."""
        given = sorted(self.search.first_stage)
        (lowest, scale), middle = given[0], given[(len(given) - 1) // 2].learning_rate
        low, high = (_rounded(rate) for rate in (lowest / 10, given[-1].learning_rate * 10))
        if self.search.init_scale is None:
            yield [Trial(middle, 0.5), Trial(middle, 0.25), Trial(lowest, 0.125)]
        yield [Trial(low, scale), Trial(high, scale)]
        yield [Trial(_rounded(low / 10), scale), Trial(_rounded(high * 10), scale)]
        if self.search.init_scale is None:
            yield [Trial(low, 0.25), Trial(middle, 2.0), Trial(middle, 4.0)]

    def _gain(self, score: float) -> float:
        """The share of the constant predictor's error that a score does away with."""
        return (
            self.metric.direction * (score - self.constant[self._column]) / (self._constant_error or math.inf)
        )

    @property
    def _constant_error(self) -> float:
        return self.metric.error(self.constant[self._column])

    @property
    def _column(self) -> str:
        return f"validation_{self.metric.name}"


def runs_at_once(settings: Settings) -> int:
    """The most runs of one activation that can train together: at the start, or once it is tuned."""
    search = Search.of(settings)
    return max(len(search.learning_rates) * search.seed_count, settings.seeds - search.seed_count)


def stopping_epoch(epochs: int) -> int:
    return math.ceil(epochs / 3)


def _other_rates(trial: Trial, tried: Collection[Trial]) -> list[Trial]:
    known = sorted({each.learning_rate for each in tried})
    return [Trial(_next_rate(trial.learning_rate, way, known), trial.init_scale) for way in (-1, 1)]


def _other_scales(trial: Trial, steps: int) -> list[Trial]:
    return [Trial(trial.learning_rate, _next_scale(trial.init_scale, way * steps)) for way in (-1, 1)]


def _next_rate(rate: float, way: int, known: Sequence[float]) -> float:
    """The next rate up (1) or down (−1): a known one if it is near, else a step along 1, 3, 10, 30, ..."""
    near = [other for other in known[::way] if 1 < (other / rate) ** way <= NEXT_RATE]
    if near:
        return near[0]
    from_a_three = f"{rate:e}"[0] == "3"
    return _rounded(rate * (10 / 3 if from_a_three == (way > 0) else 3) ** way)


def _next_scale(scale: float, steps: int) -> float:
    """In steps of √2, along ..., 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, ..."""
    octaves, odd = divmod(round(2 * math.log2(scale)) + steps, 2)
    return 2.0**octaves * (1.4 if odd else 1)


def _rounded(rate: float) -> float:
    return float(f"{rate:.2g}")
