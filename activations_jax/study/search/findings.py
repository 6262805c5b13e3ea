"""A finished search as its folder keeps it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from activations_jax.analysis.likeness import SHAPE_POINTS, nearest_in_catalogue
from activations_jax.functions import get
from activations_jax.functions.formulas.evaluation import on_numbers
from activations_jax.functions.formulas.reading import template
from activations_jax.study.search.rounds import Rounds, Standing
from activations_jax.study.search.search_folder import CURVE_POINTS, Confirmation, Finalist


def candidates_table(rounds: Rounds, finalists: Sequence[Standing]) -> pd.DataFrame:
    """A row for each distinct candidate, in the order drawn, with the last round that it reached."""
    column = f"validation_{rounds.plan.task.metric.name}"
    rows = {
        each.formula: {"round": 0, "status": each.fault, "operations": each.size} for each in rounds.drawn
    }
    for number, standings in rounds.standings.items():
        for contender, _, score in standings:
            status = "diverged" if math.isnan(score) else "ok"
            rows[contender.formula] |= {
                "round": number,
                "status": status,
                column: score,
                f"round_{number}": score,
            }
    for each in finalists:
        rows[each.contender.formula]["status"] = "finalist"
    columns = ["round", "status", column, "operations", *(f"round_{number}" for number in rounds.standings)]
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="formula"), columns).reset_index()


def confirmation(rounds: Rounds, finalists: Sequence[Standing], command: str) -> Confirmation:
    reached = [len(standings) for standings in rounds.standings.values()]
    return Confirmation(reached, len(rounds.drawn) - reached[0], list(map(_finalist, finalists)), command)


def _finalist(standing: Standing) -> Finalist:
    def values(formula: str, x: np.ndarray) -> np.ndarray:
        return on_numbers(template(formula), {"x": x})

    formula = standing.contender.formula
    nearest, distance = nearest_in_catalogue(values(formula, SHAPE_POINTS))
    curves = (values(each, CURVE_POINTS).round(6).tolist() for each in (formula, nearest))
    return Finalist(formula, get(formula).spec, standing.score, nearest, distance, *curves)
