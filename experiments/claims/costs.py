"""The claims of an OpenStax module on cost functions, dropout and ReLU's learning rate."""

import pandas as pd
from matplotlib.figure import Figure

from experiments.claims.evidence import at_best_trials, cautions, kept, minus
from experiments.claims.figures import line_panels
from experiments.claims.jobs import GIVEN_RATES, Job
from experiments.claims.rule import Estimate, difference, mean, ratio
from experiments.claims.wording import Section, claim, section

MNIST = {
    "data.name": "mnist",
    "data.train_size": 5000,
    "data.validation_size": 2000,
    "train.diagnostics": False,
}
SGD = MNIST | {"optimizer.name": "sgd", "optimizer.momentum": 0, "train.epochs": 10}
# With no hidden layer, only the output can saturate.
SATURATED = SGD | {
    "activations": "identity",
    "model.hidden": (),
    "model.init_scale": 20,
    "optimizer.learning_rates": (0.3, 1, 3, 10),
}
COSTS = {
    "sigmoid_squared": {"train.loss": "squared_error", "train.output_activation": "sigmoid"},
    "sigmoid_entropy": {"train.loss": "sigmoid_cross_entropy"},
    "softmax_squared": {"train.loss": "squared_error", "train.output_activation": "softmax"},
    "softmax_likelihood": {"train.loss": "softmax_cross_entropy"},
}
OVERFITTING = MNIST | {
    "activations": "relu",
    "model.hidden": (256, 256),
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
DROPOUT = {f"costs-dropout-{rate}": Job(None, OVERFITTING | {"model.dropout": rate}) for rate in (0, 0.5)}
STUDIES = {
    **{f"costs-{cost}": Job(None, SATURATED | keys, ("history",)) for cost, keys in COSTS.items()},
    **DROPOUT,
    "costs-rates": Job(None, RATES | GIVEN_RATES),
}


def by_rate() -> pd.DataFrame:
    """Validation accuracy: a row per activation and seed, a column per rate."""
    return kept("costs-rates").pivot(
        index=["activation", "seed"], columns="learning_rate", values="validation_accuracy"
    )


def with_dropout(higher: str, lower: str, form: str) -> Estimate:
    """The change in the gap between two columns."""
    without, dropped = (
        at_best_trials(study).set_index("seed").eval(f"{higher} - {lower}") for study in DROPOUT
    )
    return mean(dropped - without, form, cautions(*DROPOUT))


def page_section() -> Section:
    def squared_minus(output: str, cost: str) -> Estimate:
        return difference(
            minus((f"costs-{output}_squared", "identity"), (f"costs-{output}_{cost}", "identity"))
        )

    best = by_rate().idxmax(axis=1)
    claims = [
        claim(
            "Squared error stalls a saturated sigmoid: minus cross-entropy",
            squared_minus("sigmoid", "entropy"),
            below=0,
        ),
        claim("And a softmax: minus log-likelihood", squared_minus("softmax", "likelihood"), below=0),
        claim(
            "Dropout narrows the gap from training to validation loss",
            with_dropout("validation_loss", "train_loss", "+.3f"),
            below=0,
        ),
        claim(
            "And in accuracy",
            with_dropout("train_accuracy", "validation_accuracy", "+.2f").times(100),
            below=0,
        ),
        claim(
            "ReLU needs a lower rate: its best over sigmoid's",
            ratio(best["relu"] / best["sigmoid"], cautions("costs-rates")),
            below=1,
        ),
    ]
    picture = "![Learning from a saturated start, and accuracy by rate](images/costs.png)"
    return section("Costs, dropout and rates", PROTOCOL, claims, picture)


def figure() -> Figure:
    histories = {cost.replace("_", " with "): at_best_trials(f"costs-{cost}", "history") for cost in COSTS}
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


PROTOCOL = """\
`costs`, from OpenStax's *Elec 301 projects fall 2015*, on 5,000 MNIST images. Costs train one layer by
plain SGD, from 20 times the usual weights. Dropout is 0.5 in two layers of 256, for 30 epochs. Rates are
plain SGD's in two layers of 64."""
