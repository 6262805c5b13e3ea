"""Reading what is kept in experiments/results/, and comparing it as a report would."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import activations_jax as aj

RESULTS = Path(__file__).parents[1] / "results"


def info(study: str) -> dict:
    return json.loads((RESULTS / study / "study.json").read_text(encoding="utf-8"))


def kept(study: str, stem: str = "runs") -> pd.DataFrame:
    return pd.read_csv(RESULTS / study / f"{stem}.csv")


def summary(study: str, baseline: str) -> pd.DataFrame:
    """The report's own table."""
    if (RESULTS / study / "scores.npz").exists():
        return versus(runs(study), baseline)
    table = kept(study, "summaries").astype({"cautions": object}).fillna({"cautions": ""})
    return table[table["against"] == baseline].set_index("activation")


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
    """The table of summary.csv, by activation."""
    baseline = baseline or table["activation"].iloc[0]
    return aj.compare(table, baseline, scores=np.stack(table["right"])).set_index("activation")


def minus(first: tuple[str, str], second: tuple[str, str]) -> pd.Series:
    """The row of one (study, activation) against another."""
    return versus(gathered({"first": first, "second": second}), "second").loc["first"]


def at_best_trials(study: str, stem: str = "runs") -> pd.DataFrame:
    best = versus(runs(study)).reset_index()
    return kept(study, stem).merge(best[["activation", "learning_rate", "init_scale"]])


def cautions(*studies: str) -> str:
    return "; ".join(clause for study in studies for clause in versus(runs(study))["cautions"])
