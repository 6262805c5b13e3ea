"""Which initialiser is fairest, and do 50 layers train from the edge of chaos?

    python experiments/initialisers.py [MNIST_FOLDER]

An activation's loss under an initialiser is how far its validation accuracy falls short of that under its
own best one. The fairest initialiser is the one whose worst loss is least.
"""

import sys
import tempfile

import pandas as pd

import activations_jax as aj

MNIST = {"data.name": "mnist", "data.path": "".join(sys.argv[1:2]), "seeds": 3, "train.diagnostics": False}
MNIST |= {"optimizer.tuning_trials": 0, "optimizer.tuning_seeds": 0}  # the initialisers as they are
FAIRNESS = {
    "activations": "relu,tanh,sigmoid,softplus,selu,silu,mish,gcu",
    "data.train_size": 10_000,
    "model.hidden": [64] * 8,
    "optimizer.learning_rates": (3e-4, 1e-3, 3e-3, 1e-2),
    "train.epochs": 3,
}
DEPTH = {
    "activations": "relu,tanh",
    "model.hidden": [128] * 50,
    "optimizer.learning_rates": 1e-4,
    "train.epochs": 1,
}


def accuracies(settings: dict, schemes: tuple[str, ...], split: str) -> pd.DataFrame:
    """The mean over seeds at each activation's best rate."""
    columns = {}
    for scheme in schemes:
        with tempfile.TemporaryDirectory() as folder:
            study = aj.run_study(
                aj.load_config(None, MNIST | settings | {"model.init": scheme}), folder, report=False
            )
        means = study.runs.groupby(["activation", "learning_rate"], sort=False)[f"{split}_accuracy"].mean()
        columns[scheme] = 100 * means.groupby("activation", sort=False).max()
    return pd.DataFrame(columns)


table = accuracies(FAIRNESS, ("lecun", "glorot", "he", "matched", "critical"), "validation")
losses = table.rsub(table.max(axis=1), axis=0)
table.loc["worst loss"], table.loc["mean loss"] = losses.max(), losses.mean()
print(f"Validation accuracy (%), 8 layers:\n{table.round(2)}\n", flush=True)
print(f"Test accuracy (%), 50 layers:\n{accuracies(DEPTH, ('lecun', 'critical'), 'test').round(2)}")
