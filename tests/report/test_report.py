"""What a report concludes. Nothing here draws a figure unless it must."""

import numpy as np
import pandas as pd
import pytest

from activations_jax.errors import UsageError
from activations_jax.report.folders import write_report
from activations_jax.report.report import build_report
from activations_jax.study.results import load_results
from activations_jax.study.storage import read_table, write_table
from tests.work_folders import edit_info, write_folder

SKILLS = {"relu": 1.0, "gcu": 0.3, "prelu": 1.8, "mish": 1.78}


def report_on(*folders, baseline=None):
    return build_report([load_results(folder) for folder in folders], baseline)


def edit_runs(folder, edit):
    write_table(edit(read_table(folder / "runs.csv")), folder / "runs.csv")


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "study", SKILLS)


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "loss", "rmse"])
def test_the_headline_names_the_best_and_its_equals(tmp_path, metric):
    report = report_on(write_folder(tmp_path, SKILLS, metric=metric))
    best, rival = ("prelu", "mish") if report.headline.startswith("Use prelu") else ("mish", "prelu")
    assert report.headline.startswith(f"Use {best} (test")
    assert report.headline.endswith(f"): {rival} cannot be told from it; relu and gcu are worse.")
    assert report.summary.verdict.tolist() == ["baseline", "worse", "better", "better"]
    assert (report.summary.learning_rate == 0.01).all()
    assert (report.summary.trials == 9).all() and (report.summary.cautions == "").all()
    assert (report.summary.uncertainty == "seeds and test set").all()


@pytest.mark.parametrize("metric", ["accuracy", "rmse"])
def test_with_no_difference_the_headline_says_so_and_what_gain_is_ruled_out(tmp_path, metric):
    report = report_on(write_folder(tmp_path, {"relu": 1.0, "gcu": 1.01, "mish": 0.99}, metric=metric))
    assert report.headline.startswith("No activation can be told from relu (test")
    high, low = report.summary.difference_high.max(), report.summary.difference_low.min()
    gain = f"{100 * high:.2f} points" if metric == "accuracy" else f"{-low:.3g} in RMSE"
    assert report.headline.endswith(f"The data rule out a gain of more than {gain}.")


@pytest.mark.parametrize(
    ("skills", "opening"),
    [
        ({"relu": 2.0, "gcu": 1.0}, "Keep relu (test accuracy"),
        ({"relu": 2.0, "gcu": 1.0, "mish": 2.0}, "No activation is shown to be better than relu"),
        # Better than the constant's 10% on validation and on the test split, but within the test set's noise.
        ({"relu": -1.25, "gcu": -1.2}, "No activation beat a constant predictor"),
    ],
)
def test_the_headline_recommends_only_on_evidence(tmp_path, skills, opening):
    report = report_on(write_folder(tmp_path, skills))
    assert (report.summary["mean"] > 0.1).all() and report.headline.startswith(opening)


def test_a_baseline_that_diverges_in_every_run_did_not_train(tmp_path):
    report = report_on(write_folder(tmp_path, SKILLS, diverges=lambda name, rate, seed: name == "relu"))
    assert report.headline.startswith("The baseline, relu, did not train") and "worse" not in report.headline
    assert report.summary.cautions.str.contains("relu diverged in every run").all()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rates": [0.01], "scales": [1.0]}, "only one learning rate"),
        ({"rates": [0.01, 0.1, 1.0]}, "before trying a lower learning rate"),
        ({"rates": [1e-4, 1e-3, 0.01]}, "before trying a higher learning rate"),
        ({"scales": [1.0, 2.0]}, "before trying a lower start scale"),
        ({"scales": [1.0]}, "the start scale was not tuned"),
        ({"seeds": [3]}, "one seed says nothing"),
    ],
)
def test_a_caution_travels_with_the_headline_and_every_table(tmp_path, changes, words):
    report = report_on(write_folder(tmp_path, {"relu": 1.0, "gcu": 2.0}, **changes))
    table = report.tables["summary"]
    latex = [line for line in table.latex().splitlines() if not line.startswith("%")]
    for text in (report.headline, *report.summary.cautions, table.text(), table.markdown(), "\n".join(latex)):
        assert words in text


def test_a_caution_on_one_activation_marks_its_row_alone(tmp_path):
    report = report_on(write_folder(tmp_path, SKILLS, cautions={"gcu": ["gcu fails `check`"]}))
    assert report.summary.cautions.tolist() == ["", "gcu fails `check`", "", ""]
    table = report.tables["summary"]
    assert [row[table.header.index("Cautions")] for row in table.rows] == ["", "1", "", "", ""]


def test_a_function_that_works_at_one_point_is_a_finding(tmp_path):
    write_folder(tmp_path, {"relu": 5.0, "gcu": 0.5})
    text = report_on(tmp_path).text
    assert "gcu works well at only one of its 9 trials" in text and "relu works" not in text


def test_parameter_counts_are_shown_when_they_differ(folder):
    assert "Parameters" not in report_on(folder).tables["summary"].header
    edit_info(folder, lambda info: info["activations"]["gcu"].update(parameters=1300))
    report = report_on(folder)
    assert report.summary.parameters.tolist() == [1234, 1300, 1234, 1234]
    assert "1,300" in report.tables["summary"].latex()


def test_the_stored_choice_stands_whatever_a_rule_would_choose_now(folder):
    chosen = {"learning_rate": 0.1, "init_scale": 0.5}
    edit_info(folder, lambda info: info["requests"][0]["tunings"]["mish"].update(chosen=chosen))
    assert report_on(folder).summary.loc[3, list(chosen)].to_dict() == chosen


@pytest.mark.parametrize(
    ("first_seed", "seeds", "runs_before", "extended", "left_out"),
    [(0, 2, 24, True, False), (0, 2, 0, False, False), (8, 2, 24, False, True), (0, 6, 72, False, True)],
)
def test_a_study_extended_after_a_look_says_so(folder, first_seed, seeds, runs_before, extended, left_out):
    def edit(info):
        (last,) = info["requests"]
        search = last["search"] | {"first_seed": first_seed, "seed_count": seeds}
        info["requests"] = [
            last | {"search": search, "seed_count": seeds},
            last | {"runs_before": runs_before},
        ]

    edit_info(folder, edit)
    report = report_on(folder)
    for text in (report.headline, report.summary.cautions[1], report.tables["summary"].markdown()):
        assert ("extended after a look" in text) == extended
    assert ("leaves out" in report.text) == left_out


def test_an_unfinished_study_says_so(folder):
    edit_runs(folder, lambda runs: runs[:52])
    report = report_on(folder)
    assert "unfinished, with 52 of 180 runs" in report.headline
    assert "No run has finished for prelu and mish." in report.text
    with pytest.raises(UsageError, match="'mish' has no finished run"):
        report_on(folder, baseline="mish")
    edit_runs(folder, lambda runs: runs[:0])
    with pytest.raises(UsageError, match="Carry on with: activations-jax run"):
        report_on(folder)


def test_a_diverged_run_is_counted_and_scored_as_the_constant_predictor(tmp_path):
    write_folder(
        tmp_path,
        SKILLS,
        rates=[0.01],
        scales=[1.0],
        diverges=lambda name, rate, seed: (name, seed) == ("mish", 2),
    )
    runs, report = load_results(tmp_path).runs, report_on(tmp_path)
    healthy = runs.query("activation == 'mish' and status == 'ok'").test_accuracy
    assert report.summary["mean"][3] == pytest.approx((healthy.sum() + 0.1) / 5)
    assert "5 (1 diverged)" in report.text


def test_a_run_that_overflows_on_the_test_split_counts_as_diverged(tmp_path):
    write_folder(tmp_path, {"relu": 1.0}, rates=[0.01], scales=[1.0], seeds=[0], metric="loss")
    edit_runs(tmp_path, lambda runs: runs.assign(test_loss=np.inf))
    assert report_on(tmp_path).summary.loc[0, ["diverged", "mean"]].tolist() == [1, 4.0]


def test_published_figures_and_notes_are_shown(folder):
    published = {"gcu": 0.6036, "mish": 0.7143}
    edit_info(folder, lambda info: info["config"].update(published=published, notes="An inference."))
    edit_info(folder, lambda info: info["data"].update(notes=["Ages were imputed."]))
    report = report_on(folder)
    rows = report.tables["published"].rows
    assert [[*row[:2], row[4]] for row in rows] == [["gcu", "60.36", ""], ["mish", "71.43", "+11.07"]]
    for shown in (report.text, report.html):
        assert all(text in shown for text in ("An inference.", "Ages were imputed.", "+11.07"))


def test_another_baseline_changes_the_verdicts(folder):
    report = report_on(folder, baseline="PReLU")
    assert report.summary.verdict.tolist() == ["worse", "worse", "baseline", "inconclusive"]
    assert report.headline.startswith("No activation is shown to be better than prelu")


def test_a_study_split_by_first_seed_gives_the_whole_studys_report(folder, tmp_path):
    parts = [write_folder(tmp_path / f"from{seeds[0]}", SKILLS, seeds=seeds) for seeds in ([3, 4], [0, 1, 2])]
    merged = report_on(*parts)
    pd.testing.assert_frame_equal(merged.summary, report_on(folder).summary)
    assert "Merged from 2 work folders" in merged.text


def test_each_merged_seed_counts_at_the_trial_that_its_folder_chose(tmp_path):
    parts = [
        write_folder(tmp_path / str(seeds[0]), SKILLS, seeds=seeds, best_rate=rate)
        for seeds, rate in (([0, 1, 2], 0.01), ([3, 4], 0.001))
    ]
    merged, own = report_on(*parts), [report_on(part).summary for part in parts]
    assert [each.learning_rate[0] for each in (*own, merged.summary)] == [0.01, 0.001, 0.01]
    assert (merged.summary.pairs == 5).all() and "its own folder chose" in merged.text
    np.testing.assert_allclose(merged.summary["mean"], (3 * own[0]["mean"] + 2 * own[1]["mean"]) / 5)


def test_folders_that_share_their_seeds_meet_at_the_better_trial(folder, tmp_path):
    parts = [write_folder(tmp_path / str(rate), SKILLS, rates=[rate]) for rate in (0.1, 0.01)]
    columns = ["learning_rate", "seeds", "mean"]
    pd.testing.assert_frame_equal(report_on(*parts).summary[columns], report_on(folder).summary[columns])


def test_settings_are_counted_and_no_folders_own_report_is_replaced(folder, tmp_path):
    other = write_folder(tmp_path / "other", {"gcu": 2.0, "relu": 1.0}, metric="rmse")
    report = write_report([folder, other])
    assert report.headline.startswith(
        "Against relu in 2 settings, gcu is better in 1 (metric=rmse) and is worse in 1 (metric=accuracy)."
    )
    assert read_table(report.path.with_name("counts.csv")).iloc[1:, :5].to_numpy().tolist() == [
        ["gcu", 1, 0, 1, 0],
        ["prelu", 1, 0, 0, 0],
        ["mish", 1, 0, 0, 0],
    ]
    assert list(tmp_path.glob("*/report.html")) == [report.path]
    assert report.path.parent not in (folder, other)
    with pytest.raises(UsageError, match="own report"):
        write_report([folder, other], out=other)
    with pytest.raises(UsageError, match="did not try the baseline 'mish'"):
        report_on(folder, other, baseline="mish")
