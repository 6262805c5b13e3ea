"""Claims about a function alone: one neuron on XOR, and the cost per element, which needs an idle machine."""

import re
import tempfile
from pathlib import Path

import pandas as pd

import activations_jax as aj
from experiments.claims.evidence import kept
from experiments.claims.rule import Estimate, ratio, share
from experiments.claims.wording import Section, claim, section

STARTS, ROUNDS = 100, 7
RIVALS = ("prelu", "sigmoid", "tanh", "arctan", "elu", "softplus")


def solve_xor() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        text = aj.xor(out=Path(folder) / "xor.png")
    return pd.DataFrame(re.findall(r"^(\w+) +(\d+)%", text, re.MULTILINE), columns=["activation", "solved"])


def time_elements() -> pd.DataFrame:
    names = ("relu", *RIVALS, "silu", "mish", "gcu")
    return pd.DataFrame(
        {"activation": name, **vars(aj.describe(name).cost)} for _ in range(ROUNDS) for name in names
    )


STUDIES = {"xor": solve_xor, "per_element": time_elements}


def solved(name: str) -> Estimate:
    count = kept("xor").set_index("activation")["solved"][name]
    return share([start < count for start in range(STARTS)])


def cost(name: str) -> Estimate:
    rounds = kept("per_element").query("activation == @name")
    return ratio(rounds["nanoseconds"] / rounds["relu_nanoseconds"])


def page_section() -> Section:
    claims = [
        claim(
            f"One GCU neuron learns XOR, from most starts (ReLU: {solved('relu').bare()})",
            solved("gcu"),
            above=0.5,
        ),
        claim("ReLU is the cheapest of DeepTrainer's seven", {name: cost(name) for name in RIVALS}, above=1),
        claim("Swish costs about as much: under 1.5 times", cost("silu"), below=1.5),
    ]
    return section("A function alone", PROTOCOL, claims)


PROTOCOL = """\
`xor` runs [that command](your-activation.md#xor). `per_element` times value and gradient as `describe`
does, over ReLU's, in seven rounds."""
