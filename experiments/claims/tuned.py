"""Not reproductions: the paper's comparison under a modern recipe, and in the ResNet that it only names."""

import activations_jax as aj
from experiments.claims.evidence import at_best_rates, runs, versus
from experiments.claims.wording import (
    Claim,
    Section,
    comparison,
    difference,
    holds_if,
    interval,
    percent,
    size,
)

ALEXNET = {
    "activations": "relu,gcu",
    "model.norm": "batch_after",
    "model.dropout": 0,
    "optimizer.learning_rates": (3e-3, 1e-3, 1e-2),
    "optimizer.tuning_seeds": 1,
}
MNIST = {"data.name": "mnist", "data.augment": False, "model.width": 0.125, "train.epochs": 3}
CIFAR10 = {"model.width": 0.25}
RESNET = {
    "data.augment": False,
    "data.train_size": 25_000,
    "data.validation_size": 2000,
    "model.width": 0.5,
    "optimizer.learning_rates": (0.01, 0.03, 0.1, 0.3),
    "optimizer.tuning_seeds": 1,
    "train.epochs": 3,
    "train.batch_size": 64,
}
STUDIES = {
    "tuned-mnist": aj.load_config("cifar10_alexnet", ALEXNET | MNIST),
    "tuned-cifar10": aj.load_config("cifar10_alexnet", ALEXNET | CIFAR10),
    "tuned-resnet": aj.load_config("cifar10_resnet", RESNET),
}
PUBLISHED_BEST = {"tuned-mnist": ("MNIST", 0.9945), "tuned-cifar10": ("CIFAR-10", 0.7143)}


def section() -> Section:
    claims, details = [], []
    for study, (data, published) in PUBLISHED_BEST.items():
        summary = versus(runs(study))
        best = summary["validation"].idxmax()
        ours = interval(at_best_rates(study).query("activation == @best")["validation_accuracy"])
        claim, cells = (
            f"{data}: AlexNet's best validation accuracy",
            (f"{100 * published:.2f}", f"{percent(ours)}, `{best}`"),
        )
        claims.append(
            Claim(claim, *cells, "Not a reproduction", f"Smaller: {size(study)}; narrow net", study)
        )
        details.append(comparison(summary, f"AlexNet, {data}"))
    for study, network in (("tuned-cifar10", "the tuned AlexNet"), ("tuned-resnet", "ResNet-20")):
        gap = versus(runs(study)).loc["gcu"]
        published = "Announced, never reported" if study == "tuned-resnet" else "Not tried"
        claim = f"CIFAR-10: GCU is behind ReLU in {network}"
        claims.append(
            Claim(
                claim, published, difference(gap), holds_if(gap, "worse"), f"{size(study)}; narrow net", study
            )
        )
    details.append(comparison(versus(runs("tuned-resnet")), "ResNet-20, CIFAR-10"))
    return Section("Tuned AlexNets, and ResNet", INTRODUCTION, claims, "\n\n".join(details))


INTRODUCTION = """\
INTRO"""
