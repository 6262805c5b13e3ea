"""The standard suite on the usual activations."""

import pandas as pd
from matplotlib.figure import Figure

from activations_jax.study.uncertainty import ALPHA, holm
from activations_jax.tasks import METRICS
from experiments.claims.evidence import summary
from experiments.claims.figures import score_board
from experiments.claims.jobs import Job
from experiments.claims.rule import Estimate, difference
from experiments.claims.wording import Section, section

NAMES = {
    "relu": "ReLU",
    "leaky_relu": "leaky ReLU",
    "prelu": "PReLU",
    "softplus": "softplus",
    "elu": "ELU",
    "selu": "SELU",
    "gelu": "GELU",
    "silu": "SiLU",
    "swish": "Swish",
    "mish": "Mish",
    "gcu": "GCU",
    "sine": "sine",
    "swiglu": "SwiGLU",
}
SETTINGS = {
    "shallow_mlp": "shallow MLP",
    "deep_mlp": "deep MLP",
    "alexnet": "AlexNet",
    "resnet": "ResNet",
    "text": "text",
    "photograph": "photograph",
    "burgers": "Burgers",
    "helmholtz": "Helmholtz",
}
BASELINES = ("relu", "gelu", "swish", "gcu", "sine")
# A job for each setting, so that each is kept as soon as it ends.
STUDIES = {
    f"leaderboard-{each}": Job("suite", {"activations": tuple(NAMES)}, baselines=BASELINES, setting=each)
    for each in SETTINGS
}
EQUATIONS = ("burgers", "helmholtz")


def baseline_of(setting: str) -> str:
    """A win over ReLU says nothing in an equation that ReLU cannot suit."""
    return "gelu" if setting in EQUATIONS else "relu"


def minus_rival(setting: str, name: str, rival: str) -> Estimate:
    """One of the two is among the `BASELINES`."""
    study = f"leaderboard-{setting}"
    if rival in BASELINES:
        return difference(summary(study, rival).loc[name])
    return difference(summary(study, name).loc[rival]).times(-1)


def board() -> pd.DataFrame:
    """A row for each setting and activation, with a suite's correction over each activation's settings."""
    tables = {each: summary(f"leaderboard-{each}", baseline_of(each)) for each in SETTINGS}
    rows = pd.concat(tables, names=["setting"]).reset_index()
    direction = rows["metric"].map(lambda name: METRICS[name].direction)
    tested = rows.dropna(subset="p_unadjusted").groupby("activation")["p_unadjusted"]
    rows["p_value"] = tested.transform(lambda own: holm(own.to_numpy(), len(own)))
    decided = (direction * rows["difference"] > 0).map({True: "better", False: "worse"})
    rows["verdict"] = decided.where(rows["p_value"] < ALPHA, "inconclusive").where(
        rows["p_value"].notna(), "baseline"
    )
    return rows.assign(rank=(-direction * rows["mean"]).groupby(rows["setting"]).rank())


def figure() -> Figure:
    return score_board(board().replace({"activation": NAMES, "setting": SETTINGS}))


def page_section() -> Section:
    return section(
        "The leaderboard",
        "![Test scores of thirteen activations in eight settings](images/leaderboard.png)",
        PROTOCOL,
    )


PROTOCOL = """\
`leaderboard` is [the standard suite](suites.md#the-standard-suite): tuned, on five seeds, and short,
which favours a fast start. Verdicts are [a suite's](statistics.md#suites), against ReLU, or GELU in the
equations. Swish learns its β, and SiLU has it fixed at 1."""
