"""Pieces of sentences: accuracies in percent, other scores to four digits, counts with their nouns, lists."""

import math
from collections.abc import Sequence

from activations_jax.report.markup import MINUS
from activations_jax.tasks import Metric


def number(value: float, metric: Metric, sign: str = "") -> str:
    text = f"{100 * value:{sign}.2f}" if metric.is_share else f"{value:{sign}#.{3 if sign else 4}g}"
    return text.removesuffix(".").replace("-", MINUS)


def with_interval(value: float, low: float, high: float, metric: Metric, sign: str = "") -> str:
    if math.isnan(value):
        return ""
    interval = "" if math.isnan(low) else f" [{number(low, metric, sign)}, {number(high, metric, sign)}]"
    return number(value, metric, sign) + interval


def score_text(value: float, metric: Metric) -> str:
    return f"{value:.2%}" if metric.is_share else f"{value:#.4g}".removesuffix(".")


def gain_text(gain: float, metric: Metric) -> str:
    return f"{100 * gain:.2f} points" if metric.is_share else f"{gain:.3g} in {metric.title}"


def with_unit(metric: Metric) -> str:
    return metric.title + " (%)" * metric.is_share


def listing(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def span(counts: Sequence[int], noun: str) -> str:
    fewest, most = min(counts), max(counts)
    return f"{fewest:,} to " * int(fewest < most) + counted(int(most), noun)
