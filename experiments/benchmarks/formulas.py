"""How long a formula takes to train, beside the catalogue function that it spells.

Run: python experiments/benchmarks/formulas.py [mlp] [alexnet] [resnet] [--repeats=5]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from cases import Case

import activations_jax as aj

FORMULAS = {
    "x*sigmoid(x)": "silu",
    "x/(1+exp(-x))": "silu",
    "x*cos(x)": "gcu",
    "x*tanh(softplus(x))": "mish",
}
MODELS = {
    "mlp": (Case("mlp", steps=100, side=28, channels=1, epochs=10), {"model.hidden": (256, 128)}),
    "alexnet": (Case("small", steps=8), {"model.variant": "small"}),
    "resnet": (Case("resnet", steps=8), {"model.norm": "batch"}),
}


def training_seconds(model: str, spec: str, data: Path) -> float:
    """One run at one learning rate, without compilation and evaluation."""
    case, keys = MODELS[model]
    overrides = {
        "activations": [spec],
        "seeds": 1,
        "data.name": "file",
        "data.path": data,
        "data.validation_size": 40,
        "model.name": model,
        "optimizer.learning_rates": 1e-4,
        "train.epochs": case.epochs,
        "train.batch_size": case.batch,
        "train.diagnostics": False,
    }
    with tempfile.TemporaryDirectory() as folder:
        study = aj.run_study(aj.load_config(None, overrides | keys), folder, report=False)
        assert (study.runs.status == "ok").all()
        return study.info["seconds"]["training"]


def compare(model: str, repeats: int) -> None:
    case, _ = MODELS[model]
    specs = list(dict.fromkeys([*FORMULAS.values(), *FORMULAS]))
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "data.npz"
        (x, y), (x_test, y_test) = case.data(case.steps * case.batch + 40), case.data(40)
        np.savez(data, x_train=x, y_train=y, x_test=x_test, y_test=y_test)
        # In turns, and the least of each, so that a busy moment does not count against one of them.
        seconds = [[training_seconds(model, spec, data) for spec in specs] for _ in range(repeats)]
    least = dict(zip(specs, np.min(seconds, axis=0), strict=True))
    for formula, name in FORMULAS.items():
        print(
            f"{model:8}{formula:21}{least[formula]:6.2f} s, {least[formula] / least[name]:.2f} times {name}'s"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    for name in arguments.models:
        compare(name, arguments.repeats)
