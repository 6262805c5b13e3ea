"""How far a mean over seeds and test examples may lie from the truth: see docs/statistics.md."""

import bisect
import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05
POWER = 0.8
MOST_SEEDS = 1000
SMALLEST_P = 1e-16
TUNING_LUCK = 0.75  # set by experiments/simulate_tuning.py: with 0.5, false verdicts pass 5% at 30 seeds
_ROUNDING = 1e-6  # relative differences below this are float32's, not the models'


@dataclass(frozen=True)
class Estimate:
    mean: float
    seeds: int
    seed_variance: float
    """Of one seed's score on this test set."""
    examples: float = math.inf
    test_variance: float = 0.0
    """Of the mean, from the draw of the test set. No number of seeds reduces it."""

    def margin(self, alpha: float = ALPHA, seeds: int | None = None) -> float:
        """Half the width of the interval at level 1 - alpha, with the seeds at hand or another number.

        Each part has its own t quantile. Pooling their degrees of freedom, as Welch does, gives too many
        false winners with few seeds: whenever the seeds happen to agree, it forgets how few they are.
        """
        count = self.seeds if seeds is None else seeds
        from_seeds = special.stdtrit(count - 1, alpha / 2) ** 2 * self.seed_variance / count
        from_test = special.stdtrit(max(self.examples - 1, 1), alpha / 2) ** 2 * self.test_variance
        return math.sqrt(from_seeds + from_test)

    def tuned_on(self, tuning_seeds: int) -> "Estimate":
        """With the luck of tuning on fewer seeds: a second-best trial shifts every seed's score alike."""
        factor = 1 + TUNING_LUCK * max(self.seeds / tuning_seeds - 1, 0)
        return replace(self, seed_variance=factor * self.seed_variance)

    def p_value(self) -> float:
        """The alpha at which the interval just reaches zero."""
        low, high = SMALLEST_P, 1.0
        for _ in range(32):
            middle = math.sqrt(low * high)
            low, high = (low, middle) if self.margin(middle) < abs(self.mean) else (middle, high)
        return high

    def beyond_seeds(self, alpha: float) -> bool:
        """Whether the test set's own noise would hide this mean, however many seeds were run."""
        return abs(self.mean) <= -special.ndtri(alpha / 2) * math.sqrt(self.test_variance)

    def seeds_needed(self, alpha: float) -> float:
        """The seeds with which a new study would show this mean 80% of the time; inf if over MOST_SEEDS."""

        def enough(seeds: int) -> bool:
            bad_luck = special.ndtri(POWER) * math.sqrt(self.seed_variance / seeds)
            return abs(self.mean) - bad_luck > self.margin(alpha, seeds)

        needed = bisect.bisect_left(range(MOST_SEEDS + 1), True, lo=2, key=enough)
        return needed if needed <= MOST_SEEDS else math.inf


def by_group(terms: np.ndarray, groups: ArrayLike) -> np.ndarray:
    """Terms (runs, examples) as terms (runs, groups) with the same means, which vary as whole groups do."""
    _, places = np.unique(np.ravel(np.asarray(groups)), return_inverse=True)
    means = terms.mean(axis=1, keepdims=True)
    sums = np.array([np.bincount(places, row) for row in terms - means])
    return means + sums * sums.shape[1] / len(places)


def estimate(values: np.ndarray, terms: np.ndarray | None, scale: float) -> Estimate:
    """The mean of one value per seed, for two seeds or more.

    `terms` (seeds, examples) has those values as its row means. `scale` is the size of a typical score, which
    stands in when nothing varies at all.
    """
    seeds, mean, seed_variance = len(values), float(values.mean()), float(values.var(ddof=1))
    if terms is None:
        if math.sqrt(seed_variance) <= _ROUNDING * scale:
            seed_variance = seeds * _error_without_spread(mean, seeds, scale) ** 2
        return Estimate(mean, seeds, seed_variance)

    # Seeds and examples are crossed random effects. What is particular to one seed on one example is in the
    # seeds' variance already, so it comes out of the examples'.
    examples = terms.shape[1]
    centred = terms - terms.mean(axis=1, keepdims=True)
    effects = centred.mean(axis=0)
    residual = np.square(centred - effects).sum() / (seeds * (seeds - 1))
    squares = np.square(effects)
    steady = max(squares.sum() - residual, 0.0)
    # Few examples may carry all the variance, and then it is often underestimated. So two imagined ones are
    # added, one each way, as large as those that carry it.
    varies = squares.max() > (_ROUNDING * scale) ** 2
    imagined = 2 * (np.average(squares, weights=squares / squares.max()) if varies else scale**2)
    pairs = examples * max(examples - 1, 1)
    # A few seeds may tie by luck, so their variance is at least what the noise on single examples implies.
    seed_variance = max(seed_variance, residual * seeds / pairs)
    return Estimate(mean, seeds, seed_variance, examples, (steady + imagined) / pairs)


def _error_without_spread(mean: float, seeds: int, scale: float) -> float:
    """A standard error for seeds that all agree, where nothing is known of single examples."""
    if abs(mean) <= _ROUNDING * scale:
        return 1e-3 * scale
    # All that is known is that every seed fell on one side: this error gives the sign test's p-value.
    return mean / special.stdtrit(seeds - 1, max(0.5**seeds, SMALLEST_P))


def wilson(share: float, margin: float, examples: int) -> tuple[float, float]:
    """share ± margin, leaning away from 0 and 1 as Wilson's interval does.

    A share that came out too near either end also looks steadier than it is, so a symmetric interval misses.
    """
    shrunk = (share * examples + 2) / (examples + 4)
    # The test set may by chance hold none of the examples that every run gets wrong, so allow for one.
    widened = margin**2 + (special.ndtri(ALPHA / 2) / examples) ** 2
    k = widened / (shrunk * (1 - shrunk))  # the ends p solve (share - p)² = k p (1 - p)
    reach = math.sqrt(k * max(share * (1 - share), 0) + k**2 / 4)
    return (share + k / 2 - reach) / (1 + k), (share + k / 2 + reach) / (1 + k)


def holm(p_values: np.ndarray, family: int) -> np.ndarray:
    """Holm's adjustment of p-values that belong to a family of at least as many tests."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (family - np.arange(len(order))))
    return np.minimum(adjusted, 1)
