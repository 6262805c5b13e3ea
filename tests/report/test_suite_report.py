"""What the report on several settings concludes, from made-up folders."""

import html
import re

import numpy as np
import pandas as pd
import pytest

import activations_jax as aj
from activations_jax.report.folders import write_report
from activations_jax.report.report import build_report
from activations_jax.report.trends import along_keys, along_sweeps
from activations_jax.study.results import load_results
from activations_jax.study.storage import read_table
from activations_jax.study.suite_folder import SuiteRecord, setting_folder
from activations_jax.study.uncertainty import holm
from experiments.simulate_suites import SUITES, error_rates
from tests.legibility import assert_fit_for_a_column
from tests.work_folders import edit_info, write_folder

ONE_TRIAL = {"rates": [0.01], "scales": [1.0], "layers": 0, "epochs": (1,)}
SKILLS = {
    1: {"relu": 1.0, "gcu": 2.0, "mish": 1.0},
    2: {"relu": 1.0, "gcu": 1.0, "mish": 2.0},
    4: {"relu": 1.5, "gcu": 0.5, "mish": 1.0},
}


def write_suite(folder, skills, key="model.depth", names=None, **changes):
    """`skills` has each setting's by the key's value."""
    values = {name: {key: value} for name, value in zip(names or map(str, skills), skills, strict=True)}
    SuiteRecord(list(dict.fromkeys(name for each in skills.values() for name in each)), values).write(folder)
    for name, own in zip(values, skills.values(), strict=True):
        write_folder(setting_folder(folder, name), own, **ONE_TRIAL | changes)
    return folder


def verdicts(table):
    return table.groupby("activation", sort=False).verdict.agg(list).to_dict()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_suite(tmp_path_factory.mktemp("suite"), SKILLS)


def test_simulated_suites_seldom_give_a_false_verdict_and_find_six_standard_errors():
    wrong, found = error_rates(
        SUITES["the first eight worlds of the first table"], 64, np.random.default_rng(0)
    )
    assert wrong <= 0.05 and found >= 0.5
    # Uncorrected, a third of these suites would have one. The bound allows for the noise of so few.
    wrong, found = error_rates(SUITES["a loss that varies by seed alone"], 100, np.random.default_rng(0))
    assert wrong <= 0.1 and found >= 0.5


def test_a_cell_is_its_own_studys_difference_corrected_over_that_activations_settings(folder):
    suite = aj.load_study(folder)
    own = pd.concat([study.summary for study in suite.settings.values()], ignore_index=True)
    same = ["activation", "mean", "difference", "difference_low", "difference_high", "p_unadjusted"]
    pd.testing.assert_frame_equal(suite.summary[same], own[same])
    for _, rows in suite.summary.query("activation != 'relu'").groupby("activation"):
        np.testing.assert_allclose(rows.p_value, holm(rows.p_unadjusted.to_numpy(), 3))
    assert verdicts(suite.summary) == {
        "relu": ["baseline"] * 3,
        "gcu": ["better", "inconclusive", "worse"],
        "mish": ["inconclusive", "better", "worse"],
    }
    table = suite.report.tables["summary"]
    assert re.fullmatch(r"\+[\d.]+ \[\+[\d.]+, \+[\d.]+\] better", table.rows[0][table.header.index("gcu")])


def test_any_baseline_and_the_best_rival(folder):
    report = aj.load_study(folder, baseline="GCU").report
    assert verdicts(report.summary)["relu"] == ["worse", "inconclusive", "better"]
    rivals = report.sheets["rivals"]
    assert rivals.against.tolist()[6:] == ["mish", "relu", "relu"]
    assert verdicts(rivals)["gcu"] == ["better", "worse", "worse"]
    gcu = rivals.query("activation == 'gcu'")
    np.testing.assert_allclose(gcu.p_value, holm(gcu.p_unadjusted.to_numpy(), 6))


def test_ranks_follow_each_metrics_direction_and_no_score_is_averaged(tmp_path):
    skills = {"relu": 1.0, "gcu": 2.0, "mish": 0.5}
    folders = [
        write_folder(tmp_path / each, skills, metric=each, **ONE_TRIAL) for each in ("accuracy", "rmse")
    ]
    counts = build_report(list(map(load_results, folders))).sheets["counts"]
    assert counts[["mean_rank", "better", "worse"]].to_numpy().tolist() == [[2, 0, 0], [1, 2, 0], [3, 0, 2]]


def test_where_the_baseline_cannot_serve_nothing_is_tested_and_it_ranks_last(tmp_path):
    write_suite(tmp_path, {1: {"gcu": 1.0}, 2: {"relu": 2.0, "gcu": 1.0}})
    edit_info(tmp_path / "1", lambda info: info["requests"][0].update(not_started={"relu": "It is odd."}))
    report = write_report(tmp_path, "relu")
    assert verdicts(report.summary) == {"gcu": ["untested", "worse"], "relu": ["cannot serve", "baseline"]}
    assert "It is odd" in report.summary.cautions[0] and np.isnan(report.summary.difference[0])
    assert report.sheets["counts"].mean_rank.tolist() == [1.5, 1.5]
    assert_fit_for_a_column(report.figures)


def test_suites_split_by_first_seed_give_the_whole_suites_report(tmp_path):
    parts = [tmp_path / "first", tmp_path / "second"]
    for part, seeds in zip([*parts, tmp_path / "whole"], ([0, 1], [2, 3], range(4)), strict=True):
        write_suite(part, {1: SKILLS[1], 2: SKILLS[2]}, seeds=seeds)
        edit_info(part / "2", lambda info: info["config"]["model"].update(dropout=0.5))
    pd.testing.assert_frame_equal(write_report(parts).summary, aj.load_study(tmp_path / "whole").summary)
    with pytest.raises(aj.UsageError, match="own report"):
        write_report(parts, out=parts[0])


def test_names_stay_text_and_the_figures_fit_a_column(tmp_path):
    names = ["<b>=1+1</b>", r"=$\bad{$_β|" + "long" * 30]
    skills = {f"swish(beta={beta})": beta / 4 for beta in range(1, 8)} | {names[0]: 1.0, names[1]: 0.2}
    write_suite(tmp_path, {0.001: skills, 0.1: skills}, "model.dropout", names, seeds=[0, 1], metric="loss")
    for name in names:
        edit_info(setting_folder(tmp_path, name), lambda info: info["config"].update(notes="It was short."))
    report = write_report(tmp_path)
    assert "<b>" not in report.html and all(name in html.unescape(report.html) for name in names)
    assert read_table(tmp_path / "summary.csv").setting.unique().tolist() == names
    assert pd.read_csv(tmp_path / "summary.csv").setting.iloc[-1] == f"'{names[1]}"
    for text in (report.headline, (tmp_path / "summary.tex").read_text(encoding="utf-8")):
        assert "It was short." in text
    assert list(report.figures) == ["differences", "against_model_dropout", "sweep"]
    assert_fit_for_a_column(report.figures)


def test_the_figure_against_a_key_has_each_mean_at_its_value(folder):
    suite = aj.load_study(folder)
    (axes,) = suite.figures["against_model_depth"].axes
    drawn = [line.get_xydata() for line in axes.lines if line.get_marker() != "_"]
    means = [rows[["model.depth", "mean"]] for _, rows in suite.summary.groupby("activation", sort=False)]
    np.testing.assert_allclose(drawn, means)


def test_a_zero_that_means_all_is_not_drawn_as_none(tmp_path):
    write_suite(tmp_path, {size: {"relu": 1.0} for size in (500, 0, 100)}, "data.train_size", seeds=[0])
    (trend,) = along_keys(aj.load_study(tmp_path).report.suite)
    assert list(trend.panels[0].lines["relu"]) == [100, 500]


@pytest.mark.parametrize(
    ("sweep", "found"),
    [
        ("swish(beta=[2,0.5,1])", [("beta", {"swish(beta)": [0.5, 1, 2]})]),
        ("x+[-1,1e-5]*sin(2*x)", [("c", {"x+c*sin(2*x)": [-1, 1e-5]})]),
        ("x**[2,3]/4", [("c", {"x**c/4": [2, 3]})]),
        (
            "x-[1,2]*cos([1/4,1]*x)",
            [("c", {"c2=0.25": [1, 2], "c2=1.0": [1, 2]}), ("c2", {"c=1.0": [0.25, 1], "c=2.0": [0.25, 1]})],
        ),
        ("relu6", []),
    ],
)
def test_a_sweep_is_found_in_a_plain_study(tmp_path, sweep, found):
    skills = dict.fromkeys(["relu", *(each.spec for each in aj.functions.expand(sweep))], 1.0)
    report = aj.load_study(write_folder(tmp_path, skills, seeds=[0], **ONE_TRIAL)).report
    trends = along_sweeps({"": report.comparison}, "relu")
    assert [(t.number, {name: list(xs) for name, xs in t.panels[0].lines.items()}) for t in trends] == found
    if sweep.startswith("swish"):
        assert_fit_for_a_column({"sweep": report.figures["sweep"]})


def test_a_damaged_list_of_settings_is_named(tmp_path):
    (tmp_path / "suite.json").write_text('{"format_version": 1, "settings": 3}')
    with pytest.raises(aj.UsageError, match=r"suite\.json is damaged"):
        aj.load_study(tmp_path)
