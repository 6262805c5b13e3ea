"""Reading what is kept in experiments/results/, and comparing it as a report would."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import activations_jax as aj

RESULTS = Path(__file__).parents[1] / "results"


def at_given_rates(base: str | None, keys: dict):
    """The config of a study that tries its own rates, at its own start scale, and tunes no further."""
    return aj.load_config(base, {"optimizer.tuning_trials": 0, "optimizer.tuning_seeds": 0} | keys)


def info(study: str) -> dict:
    return json.loads((RESULTS / study / "study.json").read_text(encoding="utf-8"))


def kept(study: str, stem: str = "runs") -> pd.DataFrame:
    return pd.read_csv(RESULTS / study / f"{stem}.csv")


def runs(study: str) -> pd.DataFrame:
    """With a column `right`, which says of each test example whether the run classified it rightly."""
    with np.load(RESULTS / study / "scores.npz") as scores:
        right = np.unpackbits(scores["right"], axis=1, count=info(study)["data"]["sizes"]["test"])
    return kept(study).assign(right=list(right))


def gathered(sources: Mapping[str, tuple[str, str]]) -> pd.DataFrame:
    """The runs of each (study, activation) under a label. The studies share their test set and seeds."""
    parts = []
    for label, (study, activation) in sources.items():
        table = runs(study)
        parts.append(table[table["activation"] == activation].assign(activation=label))
    return pd.concat(parts, ignore_index=True)


def versus(table: pd.DataFrame, baseline: str | None = None) -> pd.DataFrame:
    """The table of summary.csv, by activation, and whether each best rate is `at_edge` of its grid."""
    baseline = baseline or table["activation"].iloc[0]
    summary = aj.compare(table, baseline, scores=np.stack(table["right"])).set_index("activation")
    rates, best = table.groupby("activation")["learning_rate"], summary["learning_rate"]
    return summary.assign(at_edge=best.eq(rates.min()) != best.eq(rates.max()))


def at_best_rates(study: str, stem: str = "runs") -> pd.DataFrame:
    table = kept(study, stem)
    return table[table["learning_rate"] == table["activation"].map(versus(runs(study))["learning_rate"])]


def gradients(study: str) -> pd.DataFrame:
    """Before training, log₁₀ of the gradient's size: a row per activation and seed, a column per layer."""
    start = at_best_rates(study, "diagnostics").query("epoch == 0")
    return np.log10(start.pivot(index=["activation", "seed"], columns="layer", values="gradient"))
