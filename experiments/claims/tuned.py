"""Not reproductions: the paper's comparison under a modern recipe, and in the ResNet that it only names."""

import pandas as pd

import activations_jax as aj
from experiments.claims.evidence import at_best_rates, at_given_rates, gradients, info, runs, versus
from experiments.claims.wording import (
    Claim,
    Section,
    comparison,
    difference,
    first_over_last,
    holds,
    holds_if,
    interval,
    percent,
    score,
    smaller,
    written,
)
from experiments.markdown import table

ALEXNET = {
    "activations": "relu,gcu",
    "model.norm": "batch_after",
    "model.dropout": 0,
    "optimizer.learning_rates": (3e-3, 1e-3, 1e-2),
    "optimizer.tuning_seeds": 1,
}
MNIST = ALEXNET | {"data.name": "mnist", "data.augment": False, "model.width": 0.125, "train.epochs": 3}
CIFAR10 = ALEXNET | {"model.width": 0.25}
RESNET = {
    "activations": "relu,gcu,prelu,mish,x*cos(x/2)",
    "data.augment": False,
    "data.train_size": 25_000,
    "data.validation_size": 2000,
    "model.width": 0.5,
    "optimizer.learning_rates": (0.01, 0.03, 0.1, 0.3),
    "optimizer.tuning_seeds": 1,
    "train.epochs": 3,
    "train.batch_size": 64,
}
# Under SGD, GCU diverges at all of those rates. Adam's steps do not grow with the gradient.
ADAM = {
    "activations": "gcu",
    "optimizer.name": "adam",
    "optimizer.learning_rates": (3e-4, 3e-3, 3e-2),
    "optimizer.weight_decay": 0,
}
SHORT_RESNET = {"activations": "relu,gcu", "data.train_size": 10_000, "model.width": 0.5, "train.epochs": 2}
STUDIES = {
    "tuned-mnist": at_given_rates("cifar10_alexnet", MNIST),
    "tuned-cifar10": at_given_rates("cifar10_alexnet", CIFAR10),
    "tuned-resnet": at_given_rates("cifar10_resnet", RESNET),
    "tuned-adam": at_given_rates("cifar10_resnet", RESNET | ADAM),
    "tuned-start": aj.load_config("cifar10_resnet", SHORT_RESNET),
}
ALSO_KEPT = {"tuned-resnet": ("diagnostics",)}
PAPERS_BEST = {"tuned-mnist": ("MNIST", "99.45"), "tuned-cifar10": ("CIFAR-10", "71.43")}


def behind(claim: str, published: str, row: pd.Series, studies: str) -> Claim:
    ours = difference(row) + (", diverged" if row["diverged"] else "")
    protocol = smaller(studies.split()[0])
    return Claim(claim, published, ours, holds_if(row, "worse"), protocol, studies)


def alexnet(study: str) -> tuple[list[Claim], str]:
    (data, published), summary = PAPERS_BEST[study], versus(runs(study))
    gap = behind(f"{data}: GCU is behind ReLU in a tuned AlexNet", "Not tried", summary.loc["gcu"], study)
    best = summary["validation"].idxmax()
    ours = percent(interval(at_best_rates(study).query("activation == @best")["validation_accuracy"]))
    cells = published, f"{ours}, `{best}`", "Not a reproduction", gap.protocol, study
    return [Claim(f"{data}: the best validation accuracy", *cells), gap], comparison(
        summary, f"AlexNet, {data}"
    )


def resnet_with_a_tuned_start() -> tuple[list[Claim], str]:
    study = "tuned-start"
    summary = versus(runs(study))
    gcu = summary.loc["gcu"]
    trains = holds(gcu["ci_low"] > 0.2, gcu["ci_high"] < 0.2)
    claims = [
        Claim(
            "ResNet-20: GCU trains under SGD, to twice chance",
            "Never reported",
            score(gcu),
            trains,
            smaller(study),
            study,
        ),
        behind("ResNet-20: GCU is behind ReLU", "Never reported", gcu, study),
    ]
    scales = ", and ".join(f"{row['init_scale']:g} for `{name}`" for name, row in summary.iterrows())
    return claims, f"{comparison(summary, 'ResNet-20, tuned start')}\n\nThe chosen start scale is {scales}."


def resnet_at_a_gain_of_one() -> tuple[list[Claim], str]:
    study = "tuned-resnet"
    summary = versus(
        pd.concat([runs(study), runs("tuned-adam").assign(activation="gcu, Adam")], ignore_index=True)
    )
    claims = [
        behind(
            f"ResNet-20 with its gains started at 1: GCU {under} is behind ReLU",
            "Never reported",
            summary.loc[name],
            studies,
        )
        for name, under, studies in (
            ("gcu", "under SGD", study),
            ("gcu, Adam", "under Adam", f"{study} tuned-adam"),
        )
    ]
    sizes = gradients(study)
    rows = (
        [f"`{name}`", written(first_over_last(sizes.loc[name]), ".2g")]
        for name in info(study)["config"]["activations"]
    )
    growth = table(["ResNet-20, before training", "Gradient, layer 1 over layer 19"], rows)
    return claims, f"{comparison(summary, 'ResNet-20, gains started at 1')}\n\n{growth}"


def section() -> Section:
    return Section.of(
        "Tuned AlexNets, and ResNet",
        INTRODUCTION,
        *map(alexnet, PAPERS_BEST),
        resnet_with_a_tuned_start(),
        resnet_at_a_gain_of_one(),
    )


INTRODUCTION = """\
These are not reproductions. The AlexNets are `cifar10_alexnet` with batch norm after each activation and
no dropout, at width 0.125 on MNIST and, with flips and crops, at 0.25 on CIFAR-10. That recipe came from
short trials judged on validation. Three rates were tried on the first seed. Both activations do best at an
edge of them, so more tuning could move the gap either way.

The paper announces a ResNet comparison and never reports it. Ours is `cifar10_resnet` at half width.
**GCU trains in it once its start is tuned**, as it is by default, which sets batch norm's starting gain.
That study is short, so it does not show where either activation ends.

A longer one, without augmentation and at four rates from 0.01 to 0.3, has every gain started at 1. It
measures that start, and not GCU. Batch norm comes before the activation, and keeps restoring a spread of
inputs at which GCU's gradient grows in every layer. Every SGD run then diverges in its first epoch, and is
scored as guessing. Two remedies were tried after seeing that: under Adam GCU stays finite but barely learns,
and `x*cos(x/2)` still diverges. ReLU, PReLU and Mish all want the highest rate, and cannot be told apart."""
