"""Estimates, and the one rule by which a claim about them holds, fails or is undecided."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from activations_jax.study.uncertainty import ALPHA

HOLDS, UNDECIDED, FAILS = "holds", "undecided", "fails"
# The report's cautions, in a word or two.
LIMITS = {
    "only one learning rate": "untuned",
    "start scale was not tuned": "fixed start",
    "tuning ended before": "tuning cut short",
    "leave out its luck": "few tuning seeds",
    "diverged in every run": "diverged",
    "cannot suit": "unsuited",
}


@dataclass(frozen=True)
class Estimate:
    at: Callable[[float], np.ndarray]  # from a level alpha, the value and the ends of its interval
    form: str
    cautions: str = ""  # those of the rows of summary.csv that it comes from

    @property
    def value(self) -> float:
        return float(self.at(ALPHA)[0])

    def times(self, factor: float, form: str = "") -> "Estimate":
        order = [0, 1, 2] if factor > 0 else [0, 2, 1]
        return replace(self, at=lambda alpha: factor * self.at(alpha)[order], form=form or self.form)

    def bare(self) -> str:
        return _written(self.value, self.form)

    def text(self, alpha: float = ALPHA) -> str:
        return "{} [{}, {}]".format(*(_written(each, self.form) for each in self.at(alpha)))


def mean(values: ArrayLike, form: str, cautions: str = "") -> Estimate:
    """Of independent values, with its t interval."""
    values = np.asarray(values, float)
    margin = _t(ALPHA, len(values)) * stats.sem(values)
    return Estimate(_widening(values.mean() + np.array([0, -margin, margin]), len(values)), form, cautions)


def ratio(ratios: ArrayLike, cautions: str = "") -> Estimate:
    """Their geometric mean."""
    logarithm = mean(np.log(ratios), "")
    return Estimate(lambda alpha: np.exp(logarithm.at(alpha)), ".2g", cautions)


def share(successes: ArrayLike, cautions: str = "") -> Estimate:
    """Of true values, with Wilson's interval."""
    test = stats.binomtest(int(np.sum(successes)), np.size(successes))
    return Estimate(
        lambda alpha: np.array([test.statistic, *test.proportion_ci(1 - alpha, "wilson")]), ".0%", cautions
    )


def score(row: pd.Series) -> Estimate:
    """From a row of summary.csv, as is `difference`. An accuracy is in percent."""
    return _from_row(row, ["mean", "ci_low", "ci_high"], "")


def difference(row: pd.Series) -> Estimate:
    return _from_row(row, ["difference", "difference_low", "difference_high"], "+")


def lead(gap: Estimate, rival: pd.Series) -> Estimate:
    """From a score minus the rival's, the lead in percent of that, so that one margin serves every metric."""
    return gap.times((1 if rival["metric"] == "accuracy" else -100) / rival["mean"], "+.1f")


def level(parts: Sequence[Estimate]) -> float:
    """Any part can fail a claim, so Bonferroni's correction widens them all."""
    return ALPHA / len(parts)


def outcomes(parts: Sequence[Estimate], above: float = -math.inf, below: float = math.inf) -> list[str]:
    """Of the claim that each part lies between two bounds."""

    def outcome(low: float, high: float) -> str:
        return HOLDS if above < low and high < below else FAILS if high < above or low > below else UNDECIDED

    return [outcome(*part.at(level(parts))[1:]) for part in parts]


def verdict(found: Sequence[str]) -> str:
    return FAILS if FAILS in found else UNDECIDED if UNDECIDED in found else HOLDS


def limits(parts: Sequence[Estimate]) -> list[str]:
    return [word for clause, word in LIMITS.items() if any(clause in part.cautions for part in parts)]


def _from_row(row: pd.Series, columns: list[str], sign: str) -> Estimate:
    factor, digits = (100, ".2f") if row["metric"] == "accuracy" else (1, ".3f")
    three = factor * row[columns].to_numpy(float)
    return Estimate(_widening(three, row["seeds"]), sign + digits, row["cautions"])


def _widening(three: np.ndarray, seeds: int) -> Callable[[float], np.ndarray]:
    """As a t interval over the seeds widens. The part that is due to test examples would widen less."""
    return lambda alpha: three[0] + (three - three[0]) * _t(alpha, seeds) / _t(ALPHA, seeds)


def _t(alpha: float, count: int) -> float:
    return stats.t.ppf(1 - alpha / 2, count - 1)


def _written(value: float, form: str) -> str:
    return format(value, form).replace("-", "−")
