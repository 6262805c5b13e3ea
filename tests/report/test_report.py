"""What a report concludes. Nothing here draws a figure unless it must."""

import numpy as np
import pandas as pd
import pytest

from activations_jax.errors import UsageError
from activations_jax.report.report import build_report, write_report
from activations_jax.study.keys import run_keys, run_name
from activations_jax.study.results import load_results
from activations_jax.study.tables import read_table, write_table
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
    best, rival = ("prelu", "mish") if report.headline.startswith("Use prelu,") else ("mish", "prelu")
    assert report.headline.startswith(f"Use {best}, the best on validation")
    assert report.headline.endswith(f"): {rival} cannot be told from it; relu and gcu are worse.")
    assert report.summary.verdict.tolist() == ["baseline", "worse", "better", "better"]
    assert (report.summary.learning_rate == 0.01).all()
    assert (report.summary.uncertainty == "seeds and test set").all()


def test_shuffled_test_labels_change_no_choice(folder):
    results, before = load_results(folder), report_on(folder)
    rng, means = np.random.default_rng(0), []
    for key in run_keys(results.runs):
        scores = rng.random(400) < 0.1  # against shuffled labels, any prediction is right by chance
        np.savez(folder / "arrays" / f"{run_name(*key)}.npz", test_scores=scores)
        means.append(scores.mean())
    edit_runs(folder, lambda runs: runs.assign(test_accuracy=means, test_loss=rng.random(len(runs))))
    after = report_on(folder)
    assert (after.summary["mean"] < 0.2).all()
    assert after.summary.learning_rate.equals(before.summary.learning_rate)
    assert after.headline.split(",")[0] == before.headline.split(",")[0]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rates": [0.01]}, "only one learning rate"),
        ({"rates": [0.01, 0.1, 1.0]}, "edge of the grid (the lowest for relu and gcu)"),
        ({"rates": [1e-4, 1e-3, 0.01]}, "edge of the grid (the highest for relu and gcu)"),
        ({"seeds": [3]}, "gcu is untested against it. But one seed"),
        ({"diverges": lambda *key: True}, "No activation did better than a constant predictor"),
    ],
)
def test_a_weak_protocol_qualifies_the_headline(tmp_path, changes, words):
    assert words in report_on(write_folder(tmp_path, {"relu": 2.0, "gcu": 1.0}, **changes)).headline


@pytest.mark.parametrize(
    ("earlier_seeds", "runs_before", "extended", "left_out"),
    [
        ([0, 1], 24, True, False),
        ([0, 1], 0, False, False),
        ([8, 9], 24, False, True),
        (range(6), 72, False, True),
    ],
)
def test_a_study_extended_after_a_look_says_so(folder, earlier_seeds, runs_before, extended, left_out):
    def edit(info):
        (last,) = info["requests"]
        info["requests"] = [last | {"seeds": list(earlier_seeds)}, last | {"runs_before": runs_before}]

    edit_info(folder, edit)
    report = report_on(folder)
    assert ("extended after a look" in report.headline) == extended
    assert ("leaves out" in report.text) == left_out


def test_an_unfinished_study_says_so(folder):
    edit_runs(folder, lambda runs: runs[:22])
    report = report_on(folder)
    assert "unfinished, with 22 of 60 runs" in report.headline
    assert "No run has finished for prelu and mish." in report.text
    with pytest.raises(UsageError, match="'mish' has no finished run"):
        report_on(folder, baseline="mish")
    edit_runs(folder, lambda runs: runs[:0])
    with pytest.raises(UsageError, match="Carry on with: activations-jax run"):
        report_on(folder)


def test_a_diverged_run_is_counted_and_scored_as_the_constant_predictor(tmp_path):
    write_folder(
        tmp_path, SKILLS, rates=[0.01], diverges=lambda name, rate, seed: (name, seed) == ("mish", 2)
    )
    runs, report = load_results(tmp_path).runs, report_on(tmp_path)
    healthy = runs.query("activation == 'mish' and status == 'ok'").test_accuracy
    assert report.summary["mean"][3] == pytest.approx((healthy.sum() + 0.1) / 5)
    assert "5 (1 diverged)" in report.text


def test_a_run_that_overflows_on_the_test_split_counts_as_diverged(tmp_path):
    write_folder(tmp_path, {"relu": 1.0}, rates=[0.01], seeds=[0], metric="loss")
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


def test_another_baseline_changes_the_verdicts_and_not_the_choice(folder):
    report = report_on(folder, baseline="PReLU")
    assert report.summary.verdict.tolist() == ["worse", "worse", "baseline", "inconclusive"]
    assert report.headline == report_on(folder).headline


def test_a_study_split_by_first_seed_gives_the_whole_studys_report(folder, tmp_path):
    parts = [write_folder(tmp_path / f"from{seeds[0]}", SKILLS, seeds=seeds) for seeds in ([3, 4], [0, 1, 2])]
    merged = report_on(*parts)
    pd.testing.assert_frame_equal(merged.summary, report_on(folder).summary)
    assert "Merged from 2 work folders" in merged.text


def test_settings_are_counted_and_no_folders_own_report_is_replaced(folder, tmp_path):
    other = write_folder(tmp_path / "other", {"gcu": 2.0, "relu": 1.0}, metric="rmse")
    report = write_report([folder, other])
    assert report.headline.startswith(
        "Against relu in 2 settings, gcu was better in 1, inconclusive in 0 and worse in 1;"
    )
    assert read_table(report.path.with_name("counts.csv")).to_numpy().tolist() == [
        ["gcu", 1, 0, 1, 0],
        ["prelu", 1, 0, 0, 0],
        ["mish", 1, 0, 0, 0],
    ]
    assert "2. made_up (train.metric=rmse)" in report.html
    assert list(tmp_path.glob("*/report.html")) == [report.path]
    assert report.path.parent not in (folder, other)
    with pytest.raises(UsageError, match="own report"):
        write_report([folder, other], out=other)
    with pytest.raises(UsageError, match="did not try the baseline 'mish'"):
        report_on(folder, other, baseline="mish")
