"""One GCU neuron learns XOR."""

import re
import tempfile
from pathlib import Path

import pandas as pd

import activations_jax as aj
from experiments.claims.evidence import kept
from experiments.claims.wording import Claim, Section, holds, share, written
from experiments.markdown import table

STARTS = 100


def measure() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        text = aj.xor(out=Path(folder) / "xor.png")
    return pd.DataFrame(re.findall(r"^(\w+) +(\d+)%", text, re.MULTILINE), columns=["activation", "solved"])


STUDIES = {"xor": measure}


def section() -> Section:
    shares = {
        row.activation: share([start < row.solved for start in range(STARTS)])
        for row in kept("xor").itertuples()
    }
    gcu, protocol = shares["gcu"], f"{STARTS} random starts"
    claim = Claim(
        "One GCU neuron learns XOR",
        "No figure",
        written(gcu, ".0%"),
        holds(gcu[0] > 0, gcu[0] == 0),
        protocol,
        "xor",
    )
    introduction = "The share of starts from which [`xor`](your-activation.md#xor) gets all four right."
    solved = table([f"`{name}`" for name in shares], [[f"{each[0]:.0%}" for each in shares.values()]])
    return Section("One neuron on XOR", introduction, [claim], solved)
