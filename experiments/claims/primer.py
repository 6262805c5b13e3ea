"""The textbook claims: vanishing gradients, dying ReLUs, and what the step and the identity cannot do."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.claims.evidence import kept, minus
from experiments.claims.figures import line_panels
from experiments.claims.jobs import GIVEN_RATES, Job
from experiments.claims.rule import Estimate, difference, mean, ratio
from experiments.claims.wording import Section, claim, section

MNIST = {"data.name": "mnist", "data.train_size": 10_000, "data.validation_size": 2000, "train.epochs": 10}
DEEP = MNIST | GIVEN_RATES | {"model.hidden": (64,) * 10}
# Only the gradient before training is read.
VANISHING = DEEP | {"activations": "relu,sigmoid,tanh", "optimizer.learning_rates": 1e-3, "train.epochs": 1}
DYING = DEEP | {"activations": "relu,silu", "optimizer.learning_rates": (1e-3, 1e-2)}
SHALLOW = MNIST | {"optimizer.schedule": "cosine"}
PROBED = ("diagnostics",)
STUDIES = {
    "primer-vanishing-glorot": Job(None, VANISHING | {"model.init": "glorot"}, PROBED),
    "primer-vanishing-critical": Job(None, VANISHING, PROBED),
    "primer-dying": Job(None, DYING, PROBED),
    "primer-degenerate": Job(
        None, SHALLOW | {"activations": "binary_step,identity", "model.hidden": (64,) * 3}, PROBED
    ),
    # Its loss is convex, and tuning would only chase the start down to zero.
    "primer-one-layer": Job(
        None, SHALLOW | {"activations": "identity", "model.hidden": (), "model.init_scale": 0}
    ),
}


def gradients(scheme: str) -> pd.DataFrame:
    """The gradient's size before training: a row per activation and seed, a column per layer."""
    start = kept(f"primer-vanishing-{scheme}", "diagnostics").query("epoch == 0")
    return start.pivot(index=["activation", "seed"], columns="layer", values="gradient")


def first_over_last(scheme: str, name: str) -> Estimate:
    sizes = gradients(scheme).loc[name]
    return ratio(sizes.iloc[:, 0] / sizes.iloc[:, -1])


def dead(rate: float) -> pd.Series:
    """The percentage of dead units over all layers, by activation, epoch and seed."""
    probed = kept("primer-dying", "diagnostics").query("learning_rate == @rate")
    return 100 * probed.groupby(["activation", "epoch", "seed"])["dead"].mean()


def died(rate: float) -> Estimate:
    return mean(dead(rate)["relu", 10] - dead(rate)["relu", 0], "+.1f")


def page_section() -> Section:
    step = kept("primer-degenerate", "diagnostics").query("activation == 'binary_step'")
    linear = minus(("primer-degenerate", "identity"), ("primer-one-layer", "identity"))
    claims = [
        claim(
            "Sigmoid's gradient vanishes: layer 1 gets under 0.1 of layer 10's",
            first_over_last("glorot", "sigmoid"),
            below=0.1,
        ),
        claim("So does tanh's", first_over_last("glorot", "tanh"), below=0.1),
        claim(
            "Sigmoid's does under `critical` weights too", first_over_last("critical", "sigmoid"), below=0.1
        ),
        claim("ReLU units die: the rise in % dead, at a rate of 0.01", died(0.01), above=0),
        claim("And at 0.001", died(0.001), above=0),
        claim("Swish's do not: under 1% at 0.01", mean(dead(0.01)["silu", 10], ".1f"), below=1),
        claim(
            "A step cannot learn: no gradient passes",
            mean(step.groupby("seed")["gradient"].max(), "g"),
            below=1e-30,
        ),
        claim("Three linear layers gain under a point on none", difference(linear), below=1),
    ]
    return section(
        "Textbook claims", PROTOCOL, claims, "![Gradient by layer, and dead units](images/primer.png)"
    )


def figure() -> Figure:
    sizes = gradients("glorot").groupby("activation").median().T
    return line_panels(
        (sizes, {"yscale": "log", "xlabel": "layer", "ylabel": "gradient before training, Glorot weights"}),
        (
            dead(0.01).groupby(["epoch", "activation"]).mean().unstack(),
            {"xlabel": "epoch", "ylabel": "dead units (%), Adam at 0.01"},
        ),
    )


PROTOCOL = """\
`primer`: MLPs with ten layers of 64, and 10 epochs of Adam on 10,000 MNIST images.
[Gradients](models.md#diagnostics) are taken before training, under Glorot's weights."""
