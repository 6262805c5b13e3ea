"""The rule on made-up landscapes, and in real studies."""

import contextlib
import itertools
import shutil

import numpy as np
import pandas as pd
import pytest

import activations_jax as aj
from activations_jax import cli
from activations_jax.report.report import build_report
from activations_jax.study.config import resolve
from activations_jax.study.results import load_results
from activations_jax.study.trials import KEY, best_trial, keys_of, run_keys, trials_in
from activations_jax.study.tuning import Search, Tuner
from activations_jax.study.workfolder import WorkFolder
from activations_jax.tasks import METRICS
from tests.studies import arguments, assert_identical, run


def tuned(accuracy, **keys):
    """The trials that the rule makes, and its choice, where `accuracy(rate, scale)` is the score."""
    search = Search.of(resolve(keys))
    tuner, rows = Tuner(search, METRICS["accuracy"], {"validation_accuracy": 0.1}, 1), []
    runs = pd.DataFrame()
    while trials := tuner.next_trials(runs):
        rows += [(*key, accuracy(*key.trial)) for key in keys_of("f", trials, search.seeds)]
        runs = pd.DataFrame(rows, columns=[*KEY, "validation_accuracy"])
    assert not runs.duplicated(KEY).any()
    return trials_in(runs), best_trial(runs, METRICS["accuracy"])


def peak(rate, scale, width=4.0):
    def accuracy(r, s):
        distance = np.hypot(np.log10(r / rate), np.log2(s / scale))
        return max(0.9 - 0.8 * (distance / width) ** 2, 0.1)

    return accuracy


@pytest.mark.parametrize("best", [(1e-3, 1), (1e-5, 1), (0.3, 1), (3e-3, 0.25), (1e-3, 2.8), (1e-4, 0.5)])
def test_it_goes_as_far_as_the_best_trial_lies(best):
    assert tuned(peak(*best))[1] == best


@pytest.mark.parametrize("best", [(1e-3, 0.25), (3e-4, 0.125), (1e-5, 1), (1, 1), (1e-3, 4)])
def test_it_looks_further_when_nothing_trains(best):
    trials, chosen = tuned(peak(*best, width=0.9))
    assert all(peak(*best, width=0.9)(rate, 1) == 0.1 for rate in (3e-4, 1e-3, 3e-3, 1e-2))
    assert peak(*best, width=0.9)(*chosen) > 0.8 and len(trials) <= 20


def test_it_fills_in_between_rates_that_are_far_apart():
    assert tuned(peak(1e-3, 1), **{"optimizer.learning_rates": (1e-6, 0.01)})[1] == (1e-3, 1)


@pytest.mark.parametrize(
    ("keys", "count", "scales"),
    [
        ({"optimizer.tuning_trials": 6}, 6, {1}),
        ({"optimizer.tuning_trials": 0}, 4, {1}),
        ({"optimizer.learning_rates": 0.01}, 1, {1}),
        ({"model.init_scale": 0.6}, 8, {0.6}),
    ],
)
def test_the_keys_limit_it(keys, count, scales):
    trials, _ = tuned(peak(0.3, 0.5), **keys)
    assert (len(trials), {scale for _, scale in trials}) == (count, scales)


@pytest.mark.parametrize(("seeds", "tuning"), [(1, 1), (2, 2), (5, 2), (6, 2), (30, 10)])
def test_a_third_of_the_seeds_tune_and_at_least_two(seeds, tuning):
    assert Search.of(resolve({"seeds": seeds})).seed_count == tuning


# Far too low, too low, and far too high.
TUNED = {"seeds": 3, "optimizer__learning_rates": (1e-7, 1e-3, 300.0), "train__epochs": 3}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return run(tmp_path_factory.mktemp("tuned"), **TUNED)


def test_a_study_finds_a_rate_that_it_was_not_given(study):
    (row,) = study.summary.itertuples()
    assert 0.003 <= row.learning_rate <= 0.1 and row.mean > 0.9 and row.cautions == ""
    assert row.trials == study.runs.groupby(["learning_rate", "init_scale"]).ngroups
    assert run_keys(study.runs.query("seed == 2")) == [("relu", row.learning_rate, 2, row.init_scale)]
    assert "chosen on 2 of the seeds" in study.report.text and "leaves out" not in study.report.text
    tables = aj.compare(study.runs, "relu", scores=study.scores), study.summary
    pd.testing.assert_frame_equal(*(table.drop(columns="parameters") for table in tables))


def test_a_hopeless_trial_stops_early(study):
    epochs = study.history.groupby(["learning_rate", "init_scale", "seed"]).size()
    assert (epochs[1e-7] == 1).all() and set(study.runs.query("learning_rate == 1e-7").status) == {"stopped"}
    assert (epochs[study.summary.learning_rate[0]] == 3).all()


def test_a_stopped_run_is_trained_to_the_end_once_it_counts(study, tmp_path):
    shutil.copytree(study.workdir, tmp_path, dirs_exist_ok=True)
    alone = run(tmp_path, **TUNED | {"optimizer__learning_rates": 1e-7})
    assert alone.runs.status.tolist() == ["ok"] * 3 and len(alone.history) == 9


def test_a_model_is_taken_at_the_best_scale_for_its_rate(study):
    rate = study.summary.learning_rate[0]
    kernels = {
        scale: study.model("relu", rate, init_scale=scale).variables["params"]["Dense_0"]["kernel"]
        for scale in (None, *study.runs.query("learning_rate == @rate").init_scale.unique())
    }
    default = kernels.pop(None)
    assert len(kernels) > 2
    assert [scale for scale in kernels if np.array_equal(kernels[scale], default)] == [
        study.summary.init_scale[0]
    ]


@pytest.mark.parametrize("method", ["add", "write_record"])
def test_it_resumes_after_any_of_its_steps(study, tmp_path, monkeypatch, method):
    original, calls = getattr(WorkFolder, method), itertools.count(1)

    def interrupted(*arguments):
        original(*arguments)
        if next(calls) % 4 == 0:
            raise KeyboardInterrupt

    monkeypatch.setattr(WorkFolder, method, interrupted)
    for interruptions in itertools.count():
        with contextlib.suppress(KeyboardInterrupt):
            run(tmp_path, **TUNED)
            break
        assert interruptions or "unfinished, with" in aj.load_study(tmp_path).report.headline
    assert interruptions > 0
    assert_identical(study.workdir, tmp_path)


def test_seeds_added_later_run_at_the_chosen_trial(study, tmp_path):
    shutil.copytree(study.workdir, tmp_path, dirs_exist_ok=True)
    more = run(tmp_path, **TUNED | {"seeds": 5})
    pd.testing.assert_frame_equal(more.runs[:-2], study.runs, check_exact=True)
    assert more.summary.seeds[0] == 5 and "extended" in more.report.headline


def test_a_job_array_merges_with_every_seed(tmp_path):
    changes = {"activations": "relu,tanh", "seeds": 3, "optimizer__tuning_seeds": 1}
    changes |= {"optimizer__learning_rates": "0.02,0.03", "optimizer__tuning_trials": 2}
    parts = [run(tmp_path / str(first), first_seed=first, **changes) for first in (0, 3, 6)]
    merged = build_report([load_results(part.workdir) for part in parts]).summary
    assert merged.pairs.tolist() == [9, 9]
    np.testing.assert_allclose(merged["mean"], np.mean([part.summary["mean"] for part in parts], axis=0))


def test_a_dry_run_prints_the_plan_and_writes_nothing(study, tmp_path, capsys):
    assert (
        cli.main([*arguments(tmp_path / "new", **TUNED | {"optimizer__learning_rates": "1,2"}), "--dry-run"])
        == 0
    )
    printed = capsys.readouterr().out
    assert "relu: 1,210 parameters" in printed and "at most 41" in printed and "Estimated time" in printed
    assert not any(tmp_path.iterdir())
    rates = {"optimizer__learning_rates": "1e-7,1e-3,300"}
    assert cli.main([*arguments(study.workdir, **TUNED | rates | {"seeds": 5}), "--dry-run"]) == 0
    assert "runs to train: 2\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    "changes", [{}, {"optimizer__name": "sgd", "model__norm": "batch", "optimizer__weight_decay": 0.01}]
)
def test_a_function_in_other_units_trains_as_the_original(tmp_path, changes):
    study = run(
        tmp_path, activations="tanh,tanh(8*x),16*tanh(x/8)", seeds=1, model__hidden=(16, 16), **changes
    )
    losses = study.history.pivot(index="epoch", columns="activation", values="train_loss")
    np.testing.assert_allclose(losses, losses[["tanh"] * 3], rtol=1e-3)
    assert "tanh(8*x)'s own scale: 0.125 for its inputs" in study.report.text
