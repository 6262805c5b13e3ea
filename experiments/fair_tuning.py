"""Does the default tuning find each activation's best, and do rescaled copies of a function end alike?

    python experiments/fair_tuning.py CASE [--data=FOLDER] [--work=FOLDER] [--grid]

`--grid` also trains every point of a wide grid, and gives the test accuracy of its best on validation.
An interrupted case resumes.
"""

import argparse
from pathlib import Path

import pandas as pd

import activations_jax as aj

SMALL = {
    "seeds": 3,
    "data.name": "mnist",
    "data.train_size": 8000,
    "data.validation_size": 3000,
    "train.epochs": 3,
    "train.diagnostics": False,
}
USUAL = "relu,gelu,tanh,sigmoid,sine,gcu,squared_relu,softplus(x)+sin(x)/2"
COPIES = "tanh,tanh(8*x),tanh(x/8),relu,10*relu(x),gcu,gcu(steepness=4)"
CASES = {
    "shallow": {"activations": USUAL, "model.hidden": (64,) * 4},
    "deep": {"activations": USUAL, "model.hidden": (64,) * 12},
    "copies-shallow": {"activations": COPIES, "model.hidden": (64,) * 4},
    "copies-deep": {"activations": COPIES, "model.hidden": (64,) * 12},
    # Nothing here was looked at while the rule was made.
    "held-out": {
        "activations": "elu,gaussian,snake,hard_sigmoid,x*abs(x)/(1+abs(x))",
        "data.name": "fashion_mnist",
        "model.hidden": (64,) * 7,
    },
}
GRID_RATES, GRID_SCALES = (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 1e-1), (0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 2.8)
SHOWN = ["learning_rate", "init_scale", "trials", "mean"]

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("case", choices=CASES)
parser.add_argument("--data", type=Path, help="holds mnist/ and fashion_mnist/, or they download")
parser.add_argument("--work", type=Path, default=Path("runs/fair_tuning"))
parser.add_argument("--grid", action="store_true")
arguments = parser.parse_args()

keys = SMALL | CASES[arguments.case]
if arguments.data:
    keys["data.path"] = arguments.data / keys["data.name"]


def study(folder, changes):
    return aj.run_study(aj.load_config(None, keys | changes), arguments.work / folder, report=False)


table = study(arguments.case, {}).summary.set_index("activation")[[*SHOWN, "cautions"]]
if arguments.grid:
    exhaustive = {
        "optimizer.learning_rates": GRID_RATES,
        "optimizer.tuning_trials": 0,
        "optimizer.tuning_seeds": 0,
    }
    runs = pd.concat(
        study(f"{arguments.case}-grid", exhaustive | {"model.init_scale": scale}).runs
        for scale in GRID_SCALES
    )
    best = aj.compare(runs, table.index[0]).set_index("activation")[SHOWN]
    table = table.join(best.add_suffix(" (grid)")).assign(loss=best["mean"] - table["mean"])
print(table.round(4).to_string())
