"""The claims of an OpenStax module on cost functions, dropout and ReLU's learning rate."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from experiments.claims.evidence import at_best_rates, at_given_rates, gathered, kept, versus
from experiments.claims.figures import line_panels
from experiments.claims.wording import (
    Claim,
    Section,
    comparison,
    difference,
    holds,
    holds_if,
    interval,
    size,
    written,
)

MNIST = {
    "data.name": "mnist",
    "data.train_size": 5000,
    "data.validation_size": 2000,
    "train.diagnostics": False,
}
SGD = {"optimizer.name": "sgd", "optimizer.momentum": 0, "train.epochs": 10}
# With no hidden layer, only the output can saturate.
OUTPUT_ONLY = SGD | {
    "activations": "identity",
    "model.hidden": (),
    "optimizer.learning_rates": (0.01, 0.03, 0.1, 0.3, 1, 3, 10),
    "optimizer.tuning_seeds": 2,
}
COSTS = {
    "sigmoid_squared": {"train.loss": "squared_error", "train.output_activation": "sigmoid"},
    "sigmoid_entropy": {"train.loss": "sigmoid_cross_entropy"},
    "softmax_squared": {"train.loss": "squared_error", "train.output_activation": "softmax"},
    "softmax_likelihood": {"train.loss": "softmax_cross_entropy"},
}
STARTS = {"plain": 1, "saturated": 20}
OVERFITTING = {
    "activations": "relu",
    "model.hidden": (256, 256),
    "optimizer.learning_rates": (3e-4, 1e-3, 3e-3, 1e-2),
    "optimizer.tuning_seeds": 1,
    "optimizer.schedule": "cosine",
    "train.epochs": 30,
    "train.select": "last",
}
RATES = SGD | {
    "activations": "relu,sigmoid",
    "model.hidden": (64, 64),
    "model.init": "glorot",
    "optimizer.learning_rates": (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30),
}
SETTINGS = {
    **{
        f"{cost}-{start}": OUTPUT_ONLY | keys | {"model.init_scale": scale}
        for cost, keys in COSTS.items()
        for start, scale in STARTS.items()
    },
    "dropout-0": OVERFITTING,
    "dropout-0.5": OVERFITTING | {"model.dropout": 0.5},
    "rates": RATES,
}
STUDIES = {f"costs-{name}": at_given_rates(None, MNIST | keys) for name, keys in SETTINGS.items()}
ALSO_KEPT = {f"costs-{cost}-saturated": ("history",) for cost in COSTS}


def label(cost: str, start: str) -> str:
    return f"{cost.replace('_', ' with ')}, {start}"


def by_rate() -> pd.DataFrame:
    """Validation accuracy: a row per activation and seed, a column per rate."""
    return kept("costs-rates").pivot(
        index=["activation", "seed"], columns="learning_rate", values="validation_accuracy"
    )


def saturation() -> tuple[list[Claim], str]:
    table = gathered(
        {label(*each): ("costs-{}-{}".format(*each), "identity") for each in product(COSTS, STARTS)}
    )

    def claim(text: str, ours: str, theirs: str, start: str) -> Claim:
        pair = table[table["activation"].isin([label(ours, start), label(theirs, start)])]
        row = versus(pair, label(theirs, start)).loc[label(ours, start)]
        return Claim(
            text,
            "No figure",
            difference(row),
            holds_if(row, "worse"),
            size(f"costs-{ours}-{start}"),
            f"costs-{ours.split('_')[0]}",
        )

    return [
        claim(
            "Squared error stalls a saturated sigmoid: it minus cross-entropy",
            "sigmoid_squared",
            "sigmoid_entropy",
            "saturated",
        ),
        claim(
            "Log-likelihood goes with softmax: squared error minus it, when saturated",
            "softmax_squared",
            "softmax_likelihood",
            "saturated",
        ),
    ], comparison(versus(table, label("softmax_likelihood", "plain")), "Output, cost and start")


def dropout() -> tuple[list[Claim], str]:
    studies = {rate: f"costs-dropout-{rate}" for rate in ("0", "0.5")}
    without, dropped = (at_best_rates(study).set_index("seed") for study in studies.values())
    claims = []
    for measure, (higher, lower), factor, form in (
        ("loss", ("validation_loss", "train_loss"), 1, "+.3f"),
        ("accuracy", ("train_accuracy", "validation_accuracy"), 100, "+.2f"),
    ):
        gap = without[higher] - without[lower]
        change = factor * interval(dropped[higher] - dropped[lower] - gap)
        claim = f"Dropout narrows the gap between training and validation {measure}"
        ours = f"{written(change, form)}, from {factor * gap.mean():.3g}"
        verdict = holds(change[2] < 0, change[1] > 0)
        claims.append(Claim(claim, "No figure", ours, verdict, size(studies["0"]), "costs-dropout"))
    summary = versus(gathered({rate: (study, "relu") for rate, study in studies.items()}))
    return claims, comparison(summary, "Dropout")


def learning_rate() -> tuple[list[Claim], str]:
    study, text = "costs-rates", "ReLU needs a lower rate: each seed's best, over sigmoid's"
    best = np.log(by_rate().idxmax(axis=1))
    ratio = np.exp(interval(best["relu"] - best["sigmoid"]))
    claim = Claim(
        text, "No figure", written(ratio, ".2g"), holds(ratio[2] < 1, ratio[1] > 1), size(study), study
    )
    return [claim], "![Learning from a saturated start, and accuracy by rate](images/costs.png)"


def section() -> Section:
    return Section.of(
        "Cost functions, dropout and rates", INTRODUCTION, saturation(), dropout(), learning_rate()
    )


def figure() -> Figure:
    histories = {
        cost.replace("_", " with "): at_best_rates(f"costs-{cost}-saturated", "history") for cost in COSTS
    }
    curves = pd.DataFrame(
        {name: rows.groupby("epoch")["validation_accuracy"].mean() for name, rows in histories.items()}
    )
    accuracy = {"ylabel": "validation accuracy (%)"}
    return line_panels(
        (100 * curves, accuracy | {"xlabel": "epoch, from a saturated start"}),
        (
            100 * by_rate().groupby("activation").mean().T,
            accuracy | {"xscale": "log", "xlabel": "learning rate"},
        ),
    )


INTRODUCTION = """\
From a module of OpenStax's *Elec 301 projects fall 2015*, tried on MNIST. The cost functions train one
layer by plain SGD, so that only the output can saturate; a saturated start has 20 times the usual weights.
From a plain start they cannot be told apart. Log-likelihood without softmax was not tried. Dropout is 0.5
in an MLP of 256 and 256 units, scored at its last epoch. Rates are those of plain SGD in an MLP of 64 and
64."""
