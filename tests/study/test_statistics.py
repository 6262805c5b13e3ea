import numpy as np
import pandas as pd
import pytest
from scipy import stats

from activations_jax.errors import UsageError
from activations_jax.study.statistics import compare
from activations_jax.study.uncertainty import Estimate, estimate, holm
from activations_jax.tasks import METRICS
from experiments import simulate_statistics as simulation
from experiments import simulate_tuning


def table(metric="accuracy", **scores):
    rows = [(name, 0.1, seed, "ok", 0.5, value) for name in scores for seed, value in enumerate(scores[name])]
    columns = ["activation", "learning_rate", "seed", "status", f"validation_{metric}", f"test_{metric}"]
    return pd.DataFrame(rows, columns=columns)


def from_scores(a, b, metric="accuracy"):
    """The second activation's row, given two arrays (seeds, examples)."""
    return compare(table(metric, a=a.mean(1), b=b.mean(1)), "a", metric, np.vstack([a, b])).iloc[1]


def test_without_scores_it_is_the_paired_t_test_with_holms_correction():
    rng = np.random.default_rng(0)
    a = rng.normal(0.8, 0.02, 6)
    b, c = a + rng.normal(0.03, 0.01, 6), a + np.linspace(-0.02, 0.01, 6)
    summary = compare(table(a=a, b=b, c=c).sample(frac=1, random_state=0), "a").set_index("activation")
    tests = stats.ttest_rel(b, a), stats.ttest_rel(c, a)
    assert summary.p_value[["b", "c"]].tolist() == pytest.approx([2 * tests[0].pvalue, tests[1].pvalue])
    assert summary.loc["b", ["difference_low", "difference_high"]].tolist() == pytest.approx(
        tests[0].confidence_interval()
    )
    assert summary.loc["c", ["ci_low", "ci_high"]].tolist() == pytest.approx(
        stats.ttest_1samp(c, 0).confidence_interval()
    )
    assert summary.verdict.to_dict() == {"a": "baseline", "b": "better", "c": "inconclusive"}


def test_holm_steps_down_and_stays_monotone():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6]), 4) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm(np.array([0.01, 0.6]), 10) == pytest.approx([0.1, 1])


def test_the_variance_components_are_recovered():
    rng = np.random.default_rng(0)
    terms = rng.normal(0, 0.5, (400, 1)) + rng.normal(0, 2, 3000) + rng.normal(0, 30, (400, 3000))
    found = estimate(terms.mean(1), terms, 1.0)
    assert found.seed_variance == pytest.approx(0.5**2 + 30**2 / 3000, rel=0.2)
    assert found.test_variance == pytest.approx(2**2 / 3000, rel=0.15)


def test_balanced_accuracy_and_rmse_become_plain_means():
    right, targets = np.array([[1.0, 1, 1, 0, 0, 1]]), np.array([7, 7, 7, 7, 2, 2])
    assert METRICS["balanced_accuracy"].terms(right, targets).mean() == pytest.approx((3 / 4 + 1 / 2) / 2)
    assert METRICS["rmse"].terms(np.array([[2.0, 16], [0, 0]])).mean(1) == pytest.approx([3, 0])


@pytest.mark.parametrize("metric", ["loss", "rmse"])
def test_lower_is_better_for_errors(metric):
    summary = compare(table(metric, a=[3, 3.1, 3.2], b=[1, 1.11, 1.19], c=[5, 5.11, 5.19]), "a", metric)
    assert summary.verdict.tolist() == ["baseline", "better", "worse"]


@pytest.mark.parametrize("metric", ["accuracy", "loss"])
@pytest.mark.parametrize("with_scores", [False, True])
@pytest.mark.parametrize(("a", "b"), [(1, 1), (0, 0), (0, 1), (0.9, 0.9), (0.9, 0.91)])
def test_identical_or_constant_differences_stay_finite(a, b, with_scores, metric):
    scores = np.repeat([np.arange(5000) < 5000 * a, np.arange(5000) < 5000 * b], 4, axis=0)
    summary = compare(table(metric, a=[a] * 4, b=[b] * 4), "a", metric, scores if with_scores else None)
    row = summary.iloc[1]
    assert 0 < row.p_value <= 1
    assert row.difference_high - row.difference_low > 1e-5
    assert (summary.ci_high - summary.ci_low > 1e-5).all()
    assert (row.p_value == 1) == (a == b)


def test_seeds_that_all_agree_count_as_a_sign_test():
    a = np.array([0.9, 0.8, 0.85, 0.7, 0.75])
    assert compare(table(a=a, b=a + 0.01), "a").p_value[1] == pytest.approx(stats.binomtest(5, 5).pvalue)


@pytest.mark.parametrize(("gained", "lost"), [(4, 0), (5, 0), (6, 0), (12, 5), (15, 4), (40, 30), (60, 30)])
def test_steady_disagreement_is_judged_as_mcnemars_exact_test_would(gained, lost):
    a, b = np.ones((2, 10, 360))
    a[:, :gained], b[:, 360 - lost :] = 0, 0
    row = from_scores(a, b)
    significant = stats.binomtest(gained, gained + lost).pvalue < 0.05
    assert (row.verdict, row.advice) == (
        ("better", "") if significant else ("inconclusive", "only more test data")
    )


def test_the_advised_number_of_seeds_settles_it_about_four_times_in_five():
    rng = np.random.default_rng(0)
    seeds = int(Estimate(mean=0.5, seeds=3, seed_variance=1.0).seeds_needed(0.05))
    found = stats.ttest_1samp(rng.normal(0.5, 1, (seeds, 4000)), 0).pvalue < 0.05
    assert 0.77 < found.mean() < 0.85
    row = compare(table(a=[0.5, 0.5, 0.5], b=[0.495, 0.505, 0.515]), "a").iloc[1]
    assert (row.seeds_needed, row.advice) == (seeds, f"about {seeds} fresh seeds")


def test_two_seeds_whose_differences_tie_prove_nothing():
    a, b = np.ones((2, 2, 400))
    a[0, :19], a[1, 50:64], b[0, 100:126], b[1, 150:171] = 0, 0, 0, 0
    row = from_scores(a, b)
    assert row.verdict == "inconclusive" and row.p_value > 0.1


def test_copies_of_an_example_count_once_when_they_are_a_group():
    a, b = np.random.default_rng(0).random((2, 4, 60)) < np.array([0.7, 0.8])[:, None, None]
    runs, copies = table(a=a.mean(1), b=b.mean(1)), np.repeat(np.vstack([a, b]), 10, axis=1)
    grouped = compare(runs, "a", scores=copies, groups=np.arange(600) // 10)
    pd.testing.assert_frame_equal(grouped, compare(runs, "a", scores=np.vstack([a, b])))
    assert compare(runs, "a", scores=copies).ci_low[0] > grouped.ci_low[0]


def test_the_start_scale_is_chosen_too_and_is_a_fourth_part_of_a_key():
    runs = pd.concat([RUNS.assign(init_scale=1.0), RUNS.assign(init_scale=0.5, validation_accuracy=0.6)])
    keys = runs[["activation", "learning_rate", "seed", "init_scale"]].itertuples(index=False, name=None)
    summary = compare(runs, "relu", scores=dict(zip(keys, [*(0 * SCORES), *SCORES], strict=True)))
    assert summary.init_scale.tolist() == [0.5, 0.5] and summary.trials.tolist() == [2, 2]


def test_tuning_on_few_seeds_widens_the_difference_by_its_luck():
    a = np.random.default_rng(0).normal(0.8, 0.02, (2, 6))
    runs = table(a=a[0], b=a[1]).assign(init_scale=1.0)
    rivals = runs.assign(init_scale=0.5, validation_accuracy=0.4)
    margins = [
        compare(pd.concat([runs, rivals[rivals.seed < tuning_seeds]]), "a").eval(
            "difference_high - difference"
        )[1]
        for tuning_seeds in (6, 2)
    ]
    plain = np.diff(stats.ttest_rel(a[1], a[0]).confidence_interval()).item() / 2
    assert margins == pytest.approx([plain, plain * np.sqrt(1 + 0.75 * (6 / 2 - 1))])


def test_one_seed_is_untested():
    summary = compare(table(a=[0.5], b=[0.9]), "a")
    assert summary.verdict.tolist() == ["baseline", "untested"]
    assert summary.difference[1] == pytest.approx(0.4)
    assert summary[["p_value", "ci_low", "difference_low"]].isna().all(axis=None)


def test_differences_use_the_shared_seeds():
    row = compare(table(a=[0.5, 0.6, 0.1], b=[0.6, 0.8]), "a").iloc[1]
    assert (row.seeds, row.pairs, row.difference) == (2, 2, pytest.approx(0.15))


def test_a_diverged_run_is_never_dropped():
    runs = table(a=[0.9, 0.9, 0.9], b=[0.96, 0.96, np.nan])
    with pytest.raises(UsageError, match=r"\('b', 0.1, 2\) has no finite accuracy"):
        compare(runs, "a")
    runs.loc[5, "status"] = "diverged"
    with pytest.warns(UserWarning, match="count as 0"):
        row = compare(runs, "a").iloc[1]
    assert (row.seeds, row.diverged, row["mean"]) == (3, 1, pytest.approx(0.64))
    with pytest.raises(UsageError, match="constant predictor"):
        compare(runs.rename(columns=lambda name: name.replace("accuracy", "loss")), "a", "loss")


RUNS = table(relu=[0.5, 1.0], gcu=[0.0, 0.5])
SCORES = np.array([[0, 1], [1, 1], [0, 0], [1, 0]])


def test_scores_may_be_rows_or_a_dict_and_the_baseline_any_case():
    keys = RUNS[["activation", "learning_rate", "seed"]].itertuples(index=False, name=None)
    by_key = dict(zip(keys, SCORES, strict=True))
    pd.testing.assert_frame_equal(compare(RUNS, "ReLU", scores=by_key), compare(RUNS, "relu", scores=SCORES))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"baseline": "rel"}, "Did you mean relu"),
        ({"metric": "f1"}, "Unknown metric"),
        ({"metric": "rmse"}, "lacks validation_rmse, test_rmse"),
        ({"runs": RUNS[:0]}, "a row per run"),
        ({"runs": pd.concat([RUNS, RUNS])}, "twice"),
        ({"runs": RUNS.assign(test_accuracy=97.0)}, "Divide percentages"),
        ({"runs": RUNS.assign(test_accuracy="97%")}, "must be numbers"),
        ({"runs": RUNS.assign(seed=np.nan)}, "empty cells"),
        ({"scores": SCORES[:3]}, "does not fit the 4 runs"),
        ({"scores": SCORES[:, 0]}, "one score for each"),
        ({"scores": SCORES[::-1, :1]}, "belong together"),
        ({"scores": {}}, "lacks the run"),
        (
            {
                "runs": table("balanced_accuracy", relu=[0.5]),
                "metric": "balanced_accuracy",
                "scores": [[0, 1]],
            },
            "targets",
        ),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(UsageError, match=message):
        compare(**{"runs": RUNS, "baseline": "relu"} | changes)


STUDIES = 150


def at_most(share, limit):
    """Whether a share of the studies is within sampling error of a limit, or below it."""
    return share <= stats.binom.ppf(0.99, STUDIES, limit) / STUDIES


@pytest.mark.parametrize("seeds", [2, 5, 10])
@pytest.mark.parametrize("world", ["seeds and test set alike", "mostly seeds", "steady disagreement on 1%"])
def test_false_winners_are_rare_and_intervals_cover(world, seeds):
    found = simulation.without_difference(simulation.WORLDS[world], seeds, STUDIES, np.random.default_rng(0))
    assert at_most(found["false winner"], 0.05)
    assert at_most(1 - found["mean covered"], 0.05)
    assert found["difference covered"] > 0.93


def test_small_p_values_are_rare_with_two_seeds():
    tables = simulation.summaries(simulation.WORLDS["mostly seeds"], 2, STUDIES, np.random.default_rng(0))
    assert (tables.p_unadjusted < 0.001).sum() <= 0.002 * 7 * STUDIES


@pytest.mark.parametrize("case", ["a sharp optimum", "labels that are noise"])
def test_false_verdicts_are_rare_with_tuning_included(case):
    found = simulate_tuning.error_rates(*simulate_tuning.CASES[case], 3, 40, np.random.default_rng(0))
    assert found.max() <= stats.binom.ppf(0.99, 40, 0.05) / 40


def test_seeds_alone_do_give_false_winners_in_the_same_simulation():
    world = simulation.WORLDS["steady disagreement on 1%"]
    tables = simulation.summaries(world, 5, 40, np.random.default_rng(0), with_scores=False)
    assert simulation.false_winners(tables) > 0.5


@pytest.mark.parametrize("world", ["seeds and test set alike", "mostly seeds", "rmse, log-normal errors"])
def test_five_standard_errors_are_found(world):
    found = simulation.with_planted_difference(
        simulation.WORLDS[world], 10, STUDIES, np.random.default_rng(0)
    )
    assert found["planted found"] >= 0.8
    assert at_most(1 - found["planted covered"], 0.05)
