"""Scores as text: accuracies in percent, anything else to four digits."""

import math

from activations_jax.report.markup import MINUS
from activations_jax.training.metrics import ACCURACIES


def number(value: float, metric: str, sign: str = "") -> str:
    text = f"{100 * value:{sign}.2f}" if metric in ACCURACIES else f"{value:{sign}#.{3 if sign else 4}g}"
    return text.removesuffix(".").replace("-", MINUS)


def with_interval(value: float, low: float, high: float, metric: str, sign: str = "") -> str:
    if math.isnan(value):
        return ""
    interval = "" if math.isnan(low) else f" [{number(low, metric, sign)}, {number(high, metric, sign)}]"
    return number(value, metric, sign) + interval


def score_text(value: float, metric: str) -> str:
    return f"{value:.2%}" if metric in ACCURACIES else f"{value:#.4g}".removesuffix(".")
