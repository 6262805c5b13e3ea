"""The textbook claims: vanishing gradients, dying ReLUs, and what the step and the identity cannot do."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.claims.evidence import at_given_rates, gathered, gradients, kept, runs, versus
from experiments.claims.figures import line_panels
from experiments.claims.wording import (
    Claim,
    Section,
    comparison,
    difference,
    first_over_last,
    holds,
    interval,
    percent,
    score,
    size,
    written,
)
from experiments.markdown import table

MNIST = {"data.name": "mnist", "data.train_size": 10_000, "data.validation_size": 2000, "train.epochs": 5}
DEEP = {"model.hidden": (64,) * 10}
VANISHING = DEEP | {
    "activations": "relu,sigmoid,tanh",
    "optimizer.name": "sgd",
    "optimizer.learning_rates": (0.001, 0.003, 0.01, 0.03),
    "optimizer.tuning_seeds": 1,
}
SHALLOW = {
    "optimizer.learning_rates": (3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1, 0.3),
    "optimizer.schedule": "cosine",
    "optimizer.tuning_seeds": 1,
    "train.epochs": 10,
}
SETTINGS = {
    "vanishing-glorot": VANISHING | {"model.init": "glorot"},
    "vanishing-critical": VANISHING,
    "dying": DEEP
    | {"activations": "relu,silu", "optimizer.learning_rates": (1e-3, 1e-2), "train.epochs": 10},
    "degenerate": SHALLOW | {"activations": "relu,binary_step,identity", "model.hidden": (64,) * 3},
    "one-layer": SHALLOW | {"activations": "identity", "model.hidden": ()},
}
STUDIES = {f"primer-{name}": at_given_rates(None, MNIST | keys) for name, keys in SETTINGS.items()}
ALSO_KEPT = {name: ("diagnostics",) for name in STUDIES if name != "primer-one-layer"}


def units(rate: float) -> pd.DataFrame:
    """The shares of dead and saturated units over all layers, by activation, epoch and seed."""
    probed = kept("primer-dying", "diagnostics").query("learning_rate == @rate")
    return probed.groupby(["activation", "epoch", "seed"])[["dead", "saturated"]].mean()


def vanishing() -> tuple[list[Claim], str]:
    claims, rows = [], []
    for scheme in ("glorot", "critical"):
        study = f"primer-vanishing-{scheme}"
        sizes = gradients(study)
        for name, row in versus(runs(study)).iterrows():
            ratio = first_over_last(sizes.loc[name])
            rows.append([f"`{name}`, `{scheme}`", written(ratio, ".2g"), score(row)])
            if scheme == "glorot" and name != "relu":
                claim = f"{name.capitalize()}'s gradient vanishes: layer 1 gets under a tenth of layer 10's"
                verdict = holds(ratio[2] < 0.1, ratio[1] > 0.1)
                claims.append(Claim(claim, "No figure", written(ratio, ".2g"), verdict, size(study), study))
    return claims, table(["Activation and initialiser", "Gradient, layer 1 over layer 10", "Test %"], rows)


def dying() -> tuple[list[Claim], str]:
    study, fast = "primer-dying", units(0.01)["dead"]
    died, swish = interval(fast["relu", 10] - fast["relu", 0]), interval(fast["silu", 10])
    claims = [
        Claim(
            "ReLU units die: the rise in % dead",
            "No figure",
            percent(died, "+"),
            holds(died[1] > 0, died[2] < 0),
            size(study),
            study,
        ),
        Claim(
            "Swish units do not: under 1% dead",
            "No figure",
            percent(swish.clip(0)),
            holds(swish[2] < 0.01, swish[1] > 0.01),
            size(study),
            study,
        ),
    ]
    rows = [
        [
            f"`{name}` at {rate:g}",
            *(
                percent(interval(units(rate).loc[name, epoch][measure]).clip(0))
                for epoch, measure in ((0, "dead"), (10, "dead"), (10, "saturated"))
            ),
        ]
        for name in ("relu", "silu")
        for rate in (1e-3, 1e-2)
    ]
    return claims, table(
        ["Activation and rate", "% dead at the start", "At the end", "% saturated at the end"], rows
    )


def degenerate() -> tuple[list[Claim], str]:
    study = "primer-degenerate"
    stacks = {f"three layers of `{name}`": (study, name) for name in ("relu", "identity", "binary_step")}
    summary = versus(gathered({"no hidden layer": ("primer-one-layer", "identity"), **stacks}))
    _, _, linear, step = (row for _, row in summary.iterrows())
    largest = kept(study, "diagnostics").query("activation == 'binary_step'")["gradient"].max()
    claims = [
        Claim(
            "A step cannot learn: no gradient reaches its layers",
            "No figure",
            f"Gradient {largest:g}; test {score(step)}",
            holds(largest == 0, largest > 0),
            size(study),
            study,
        ),
        Claim(
            "Three linear layers gain under a point on none",
            "No figure",
            difference(linear),
            holds(linear["difference_high"] < 0.01, linear["difference_low"] > 0.01),
            size(study),
            f"{study} primer-one-layer",
        ),
    ]
    return claims, comparison(summary, "Network")


def section() -> Section:
    return Section.of("Vanishing gradients and dying units", INTRODUCTION, vanishing(), dying(), degenerate())


def figure() -> Figure:
    sizes = 10 ** gradients("primer-vanishing-glorot").groupby("activation").mean().T
    dead = 100 * units(0.01)["dead"].groupby(["epoch", "activation"]).mean().unstack()
    return line_panels(
        (sizes, {"yscale": "log", "xlabel": "layer", "ylabel": "gradient before training, Glorot weights"}),
        (dead, {"xlabel": "epoch", "ylabel": "dead units (%), Adam at 0.01"}),
    )


INTRODUCTION = """\
Textbook claims, in MLPs of 64 units a layer on MNIST: ten layers for the first four, under SGD for the
gradients and Adam for the dead units. The [diagnostics](models.md#diagnostics) define the measures, and
the [catalogue](catalogue.md) draws every function and its derivative on [−10, 10].

Whether a gradient vanishes is a matter of the initialiser as much as of the function. Under Glorot's
weights ReLU's fades faster than tanh's, and under `critical` not even sigmoid's does. ReLU units die at
Adam's 0.01, the rate of the claims, and hardly at 0.001. Swish's keep a slope, but many go flat. With a
step, only the output layer learns.

![Gradient by layer, and dead units by epoch](images/primer.png)"""
