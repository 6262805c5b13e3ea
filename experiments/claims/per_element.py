"""What each activation costs. Run it on an idle machine."""

import numpy as np
import pandas as pd

import activations_jax as aj
from experiments.claims.evidence import kept
from experiments.claims.wording import Claim, Section, holds, interval, written
from experiments.markdown import table

SEVEN = ("relu", "prelu", "sigmoid", "tanh", "arctan", "elu", "softplus")
ROUNDS = 7


def measure() -> pd.DataFrame:
    names = (*SEVEN, "silu", "mish", "gcu")
    return pd.DataFrame(
        {"activation": name, **vars(aj.describe(name).cost)} for _ in range(ROUNDS) for name in names
    )


STUDIES = {"per_element": measure}


def section() -> Section:
    rounds = dict(list(kept("per_element").groupby("activation", sort=False)))
    ratios = {
        name: np.exp(interval(np.log(each["nanoseconds"] / each["relu_nanoseconds"])))
        for name, each in rounds.items()
    }
    rival = min(SEVEN[1:], key=lambda name: ratios[name][0])
    cheapest = holds(
        all(ratios[name][1] > 1 for name in SEVEN[1:]), any(ratios[name][2] < 1 for name in SEVEN[1:])
    )
    swish, protocol = ratios["silu"], f"A CPU, {ROUNDS} rounds"
    claims = [
        Claim(
            "ReLU is the cheapest of seven: the next, over ReLU",
            "No figure",
            f"{written(ratios[rival], '.2f')}, `{rival}`",
            cheapest,
            protocol,
            "per_element",
        ),
        Claim(
            "Swish costs about as much: under 1.5 times ReLU",
            "No figure",
            written(swish, ".2f"),
            holds(swish[2] < 1.5, swish[1] > 1.5),
            protocol,
            "per_element",
        ),
    ]
    rows = (
        [f"`{name}`", f"{each['nanoseconds'].median():.2f}", written(ratios[name], ".2f")]
        for name, each in rounds.items()
    )
    return Section(
        "Cost per element", INTRODUCTION, claims, table(["Activation", "Median ns", "Over ReLU's"], rows)
    )


INTRODUCTION = """\
The value and the gradient of 2²⁰ float32 elements under `jit`, as `describe` times them, on two idle
cores. The seven are DeepTrainer's, the first in the table. ReLU is timed again beside each function, so
its own row shows the noise. In a network the matrix products [dominate](speed.md#what-bounds-them)."""
