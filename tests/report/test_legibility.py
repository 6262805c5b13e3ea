"""Real studies of each kind of task are held to the same standard where they are trained."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from activations_jax.report.report import build_report
from activations_jax.study.results import load_results
from activations_jax.study.storage import read_table, write_table
from tests.legibility import assert_fit_for_a_column, faults
from tests.work_folders import write_folder

UNTUNED = {"rates": [0.01], "scales": [1.0], "seeds": [0]}
LONG = "softplus(x)*tanh(W*x)/(1+abs(x))**2+0.01*x*sin(x)"
STUDIES = {
    "long names and wide tuning": (
        {LONG: 1.0, "prelu": 3.0, "sigmoid": -2.0},
        {
            "metric": "balanced_accuracy",
            "rates": [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.1, 1.0],
            "scales": [1.0, 0.125],
            "seeds": [0, 1],
            "layers": 19,
            "diverges": lambda name, rate, seed: rate == 1 or seed == 1,
        },
    ),
    "many activations": (
        {f"a{i}": 17 + i / 10 for i in range(7)},
        UNTUNED | {"metric": "rmse", "picture": True, "layers": 1, "rates": [0.001, 0.01]},
    ),
    "one of everything": ({"prelu": 1.0}, UNTUNED | {"epochs": [1], "layers": 1}),
    "all diverged at once": (
        {"relu": 1.0, "prelu": 1.0},
        UNTUNED | {"metric": "rmse", "picture": True, "layers": 1, "diverges": lambda *key: True},
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", STUDIES)
def test_every_figure_is_legible_in_a_column_and_has_no_empty_panel(tmp_path, case):
    skills, changes = STUDIES[case]
    write_folder(tmp_path, skills, **changes)
    if case == "all diverged at once":
        write_table(read_table(tmp_path / "runs.csv").assign(epoch=1), tmp_path / "runs.csv")
        write_table(read_table(tmp_path / "history.csv")[:0], tmp_path / "history.csv")
    figures = build_report(load_results(tmp_path)).figures
    assert {"seeds", "learning_curves", "rate_and_time", "layers", "inputs"} <= set(figures)
    assert ("learned" in figures) == ("prelu" in skills and case != "all diverged at once")
    assert_fit_for_a_column(figures)


def test_the_standard_finds_each_kind_of_fault():
    figure = Figure(figsize=(6.6, 2))
    axes = figure.add_subplot(xticks=[], yticks=[])
    axes.plot([0, 1], [0.5, np.nan])
    axes.axhline(0.5)
    figure.text(0.5, 0.5, "small", fontsize=13)
    figure.text(0.5, 0.5, "over", fontsize=14.1)
    figure.text(0.98, 0.5, "beyond", fontsize=15)
    assert faults(figure) == [
        "'small' is too small", "'beyond' is cut off", "'small' is on 'over'", "panel 0 is empty",
    ]  # fmt: skip
