"""Claims, and figures with their 95% intervals, as text for docs/results.md."""

from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from activations_jax.report.numbers import with_interval
from activations_jax.tasks.metrics import ACCURACY
from experiments.claims.evidence import info
from experiments.markdown import table


class Claim(NamedTuple):
    claim: str
    published: str
    ours: str
    holds: str
    protocol: str
    studies: str  # how their names start


class Section(NamedTuple):
    title: str
    introduction: str
    claims: list[Claim]
    details: str = ""

    @classmethod
    def of(cls, title: str, introduction: str, *parts: tuple[list[Claim], str]) -> "Section":
        claims, details = zip(*parts, strict=True)
        return cls(title, introduction, list(chain(*claims)), "\n\n".join(details))


def holds(shown: bool, refuted: bool) -> str:
    return "**No**" if refuted else "**Yes**" if shown else "Undecided"


def holds_if(row: pd.Series, verdict: str) -> str:
    return holds(row["verdict"] == verdict, row["verdict"] not in (verdict, "inconclusive"))


def size(study: str) -> str:
    config, examples = info(study)["config"], info(study)["data"]["sizes"]["train"]
    return f"{examples:,} images, {config['train']['epochs']} epochs, {config['seeds']} seeds"


def smaller(study: str) -> str:
    return f"Smaller: {size(study)}; narrow net"


def interval(values: ArrayLike) -> np.ndarray:
    """The mean of independent values, and the ends of its t interval."""
    values = np.asarray(values, float)
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return values.mean() + np.array([0, -margin, margin])


def first_over_last(sizes: pd.DataFrame) -> np.ndarray:
    """The ratio of two layers' gradients and its interval, from one activation's rows of `gradients`."""
    return 10 ** interval(sizes.iloc[:, 0] - sizes.iloc[:, -1])


def share(successes: ArrayLike) -> np.ndarray:
    """The share of true values, and the ends of its Wilson interval."""
    test = stats.binomtest(int(np.sum(successes)), np.size(successes))
    return np.array([test.statistic, *test.proportion_ci(method="wilson")])


def written(three: ArrayLike, form: str) -> str:
    return "{} [{}, {}]".format(*(format(value, form) for value in np.asarray(three))).replace("-", "−")


def percent(three: ArrayLike, sign: str = "") -> str:
    return with_interval(*np.asarray(three, float), ACCURACY, sign)


def rate(row: pd.Series) -> str:
    return f"{row['learning_rate']:g}" + "†" * row["at_edge"]


def score(row: pd.Series) -> str:
    return percent(row[["mean", "ci_low", "ci_high"]])


def difference(row: pd.Series) -> str:
    return percent(row[["difference", "difference_low", "difference_high"]], "+")


def comparison(summary: pd.DataFrame, heading: str = "Activation") -> str:
    rows = [
        [
            str(name),
            rate(row),
            f"{100 * row['validation']:.2f}",
            score(row),
            "" if row["verdict"] == "baseline" else difference(row),
            row["verdict"] + (f"; {row['diverged']} of {row['seeds']} diverged" if row["diverged"] else ""),
        ]
        for name, row in summary.iterrows()
    ]
    return table([heading, "Best rate", "Validation %", "Test %", "Difference", "Verdict"], rows)
