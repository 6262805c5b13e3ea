"""DeepTrainer's claims: which recipes survive a change of initial weights or input range, and steepness."""

import numpy as np

from experiments.claims.evidence import at_best_rates, at_given_rates, runs, versus
from experiments.claims.wording import Claim, Section, comparison, difference, holds, share, size, written
from experiments.markdown import table

SMALL = {
    "data.name": "mnist",
    "data.train_size": 2000,
    "data.validation_size": 500,
    "data.normalize": "unit",
    "model.hidden": (32, 32),
    "model.init": "glorot",
    "train.diagnostics": False,
}
CLASSIC = SMALL | {"seeds": 20, "optimizer.tuning_seeds": 2, "train.loss": "squared_error"}
BACKPROP = {
    "optimizer.name": "sgd",
    "optimizer.momentum": 0,
    "optimizer.learning_rates": (1e-5, 1e-3, 0.01, 0.1, 0.3, 1, 3),
    "train.batch_size": 32,
    "train.epochs": 20,
}
RPROP = {
    "optimizer.name": "rprop",
    "optimizer.learning_rates": (1e-4, 1e-3, 1e-2),
    "train.batch_size": 0,
    "train.epochs": 50,
}
RECIPES = {  # the hidden activation, the output's, and the optimiser
    "relu_backprop": ("relu", "relu", BACKPROP),
    "relu_rprop": ("relu", "relu", RPROP),
    "tanh_rprop": ("tanh", "tanh", RPROP),
    "sigmoid_backprop": ("sigmoid", "sigmoid", BACKPROP),
    "mixed_backprop": ("relu", "sigmoid", BACKPROP),
}
CONDITIONS = {
    "plain": {},
    "small": {"model.init_scale": 0.1},
    "large": {"model.init_scale": 5},
    "symmetric": {"data.normalize": "symmetric"},
    "raw": {"data.normalize": "none"},
}
TUNED = SMALL | BACKPROP | {"optimizer.learning_rates": (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)}
STEEPNESS = TUNED | {"activations": ["tanh", *(f"tanh(steepness={s})" for s in (0.25, 4, 16))]}
SETTINGS = {
    **{
        f"{recipe}-{condition}": CLASSIC
        | optimizer
        | change
        | {"activations": hidden, "train.output_activation": output}
        for recipe, (hidden, output, optimizer) in RECIPES.items()
        for condition, change in CONDITIONS.items()
    },
    "steepness": STEEPNESS,
    "seven": TUNED | {"activations": "tanh,sigmoid,arctan,relu,prelu,elu,softplus"},
}
STUDIES = {f"robustness-{name}": at_given_rates(None, keys) for name, keys in SETTINGS.items()}
LEARNED = 0.8  # the validation accuracy from which a run counts as having learned


def accuracies(recipe: str, condition: str) -> np.ndarray:
    return at_best_rates(f"robustness-{recipe}-{condition}")["validation_accuracy"].to_numpy()


def recipes() -> tuple[list[Claim], str]:
    found = {recipe: {each: accuracies(recipe, each) for each in CONDITIONS} for recipe in RECIPES}
    claims = []

    def extremes(recipe: str, *conditions: str) -> tuple[np.ndarray, np.ndarray]:
        shares = [share(found[recipe][each] >= LEARNED) for each in conditions]
        return min(shares, key=tuple), max(shares, key=tuple)

    def add(
        text: str, recipe: str, ours: list[np.ndarray], verdict: str, published: str = "No figure"
    ) -> None:
        figures, study = " to ".join(written(each, ".0%") for each in ours), f"robustness-{recipe}"
        claims.append(Claim(text, published, figures, verdict, size(f"{study}-plain"), study))

    relu, mixed = (extremes(recipe, "plain")[0] for recipe in ("relu_backprop", "mixed_backprop"))
    add(
        "An all-ReLU network seldom learns",
        "relu_backprop",
        [relu],
        holds(relu[1] <= 0.1, relu[1] > 0.1),
        "10%",
    )
    for cause, changes in {"its weights": ("small", "large"), "its inputs": ("symmetric", "raw")}.items():
        worst, best = extremes("relu_backprop", "plain", *changes)
        add(f"It is sensitive to {cause}", "relu_backprop", [worst, best], holds(worst[2] < best[1], False))
    for recipe, name in {"tanh_rprop": "RProp with tanh", "sigmoid_backprop": "SGD with sigmoid"}.items():
        worst, best = extremes(recipe, *CONDITIONS)
        verdict = holds(worst[1] > 0.5, worst[2] < 0.5)
        add(f"{name} is robust: most seeds learn in all five", recipe, [worst, best], verdict)
    verdict = holds(mixed[1] > relu[2], mixed[2] < relu[1])
    add("Activations per layer help ReLU: with a sigmoid output", "mixed_backprop", [mixed], verdict)

    header = ["Seeds that learn (mean validation %)", "Plain", "Weights × 0.1", "Weights × 5"]
    rows = (
        [f"`{hidden}`, output `{output}`, `{optimizer['optimizer.name']}`"]
        + [f"{np.mean(each >= LEARNED):.0%} ({100 * each.mean():.0f})" for each in found[recipe].values()]
        for recipe, (hidden, output, optimizer) in RECIPES.items()
    )
    return claims, table([*header, "Inputs in [−1, 1]", "Inputs in [0, 255]"], rows)


def steepness() -> tuple[list[Claim], str]:
    study, text = "robustness-steepness", "Steepness matters: tanh(16x) minus tanh(x)"
    summary = versus(runs(study))
    row = summary.iloc[-1]
    verdict = holds(row["verdict"] != "inconclusive", False)
    return [Claim(text, "No figure", difference(row), verdict, size(study), study)], comparison(summary)


def shape() -> tuple[list[Claim], str]:
    study, text = "robustness-seven", "An S shape adds little: ReLU is not a point behind tanh"
    summary = versus(runs(study))
    row = summary.loc["relu"]
    verdict = holds(row["difference_low"] > -0.01, row["difference_high"] < -0.01)
    return [Claim(text, "No figure", difference(row), verdict, size(study), study)], comparison(summary)


def section() -> Section:
    return Section.of("Robust recipes", INTRODUCTION, recipes(), steepness(), shape())


INTRODUCTION = """\
The author of the DeepTrainer library names no task, so this one is ours: an MLP of 32 and 32 units on
MNIST, with squared error and the activation on the output too. "Plain" is Glorot's weights and inputs in
[0, 1]. SGD has no momentum. Each recipe gets its best rate in each of the five conditions, and a seed has
learned if it reaches 80% on validation. A range runs from the worst condition to the best. The last two
claims use softmax and cross-entropy.

Tanh and sigmoid learn from every seed in the plain condition and with symmetric inputs, where all-ReLU
networks often fail. None of the recipes survives all five."""
