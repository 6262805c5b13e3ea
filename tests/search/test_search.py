"""Searches that really train."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import activations_jax as aj
from activations_jax.api import make_runner
from activations_jax.cli import main
from activations_jax.functions.formulas.reading import template
from activations_jax.study.runner import Runner
from activations_jax.study.search import screening
from activations_jax.study.search.grammar import Grammar
from activations_jax.study.search.rounds import Rounds, Standing
from activations_jax.study.search.search_folder import RunLog
from activations_jax.study.search.sieve import Sieve
from tests.legibility import assert_fit_for_a_column
from tests.studies import EQUATION, TEXT, arguments, contents, settings

SMALL = {"train__epochs": 3, "seeds": 3}


def config(**changes):
    return aj.load_config(None, settings(SMALL | changes))


def words(workdir, candidates, **changes):
    return ["search", f"--candidates={candidates}", *arguments(workdir, **SMALL | changes)[1:]]


def finalists(workdir):
    return pd.read_csv(workdir / "search.csv").query("status == 'finalist'").formula.tolist()


def without_its_study(monkeypatch, workdir, candidates, **changes):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Runner, "run", interrupt)
        assert main(words(workdir, candidates, **changes)) == 130


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return aj.search(config(), tmp_path_factory.mktemp("search"), candidates=80)


def test_the_finalists_go_into_an_ordinary_study_on_fresh_seeds(found, capsys):
    table, runs = (pd.read_csv(found.workdir / name) for name in ("search.csv", "search_runs.csv"))
    assert (
        list(table)[:4] == ["formula", "round", "status", "validation_accuracy"] and table.formula.is_unique
    )
    assert [(table["round"] >= number).sum() for number in (1, 2, 3)] == [80, 10, 6]
    assert table.query("round == 0").validation_accuracy.isna().all()
    assert set(found.summary.spec) == {"relu", *(aj.get(each).spec for each in finalists(found.workdir))}
    assert len(found.summary) == 5 and found.summary["mean"].min() > 0.85
    assert not set(runs.seed) & set(found.runs.seed)
    assert "Of 80 formulas searched" in found.report.headline and "looked at" not in found.report.html
    assert {"search", "finalists", "seeds"} <= set(found.figures)
    assert_fit_for_a_column(found.figures)
    assert "search --" in found.report.html and "Nearest in the catalogue" in found.report.text
    for formula in finalists(found.workdir):
        assert main(["export", formula, "--to=torch"]) == 0
    assert main(["check", finalists(found.workdir)[0]]) == 0


def test_interrupted_it_ends_alike_repeats_no_run_and_compiles_once_a_start(found, tmp_path, monkeypatch):
    made, programs, add = [], screening.Programs, RunLog.add
    monkeypatch.setattr(screening, "Programs", lambda *given: made.append(0) or programs(*given))

    def add_and_interrupt(*given):
        add(*given)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(RunLog, "add", add_and_interrupt)
        assert main(words(tmp_path, 80)) == 130
    cut = tmp_path / "search_runs.csv"
    cut.write_bytes(cut.read_bytes()[:-5])
    without_its_study(monkeypatch, tmp_path, 80)
    for name in ("search.csv", "search_runs.csv"):
        assert (tmp_path / name).read_bytes() == (found.workdir / name).read_bytes()
    assert len(made) == 2


def test_more_candidates_continue_it_and_the_report_owns_up(found, tmp_path, capsys):
    folder = shutil.copytree(found.workdir, tmp_path / "more")
    before = contents(folder)
    assert main(words(folder, 80, optimizer__learning_rates=0.02)) == 2
    assert main(words(folder, 80, model__hidden=8)) == 2
    assert "learning_rates was" in capsys.readouterr().err and contents(folder) == before
    assert "looked at" not in aj.search(config(), folder, candidates=80, report=False).report.headline
    more = aj.search(config(), folder, candidates=100, report=False)
    assert "test split has been looked at before" in more.report.headline
    assert "looked at before" in more.report.tables["summary"].latex()
    assert (folder / "search_runs.csv").read_bytes().startswith(before[folder / "search_runs.csv"])
    old, new = (pd.read_csv(each / "search.csv").formula.tolist() for each in (found.workdir, folder))
    assert new[: len(old)] == old


def digits_file(path, relabel):
    x, y = load_digits(return_X_y=True)
    y_train, y_test = relabel(y[:1400], y[1400:])
    np.savez(path, x_train=x[:1400], y_train=y_train, x_test=x[1400:], y_test=y_test)
    return {"data__name": "file", "data__path": str(path)}


def test_shuffled_test_labels_change_no_finalist(tmp_path, monkeypatch):
    for name, shuffle in (("true", np.array), ("shuffled", np.random.default_rng(0).permutation)):
        data = digits_file(
            tmp_path / f"{name}.npz", lambda train, test, shuffle=shuffle: (train, shuffle(test))
        )
        without_its_study(monkeypatch, tmp_path / name, 40, **data)
    assert len(finalists(tmp_path / "true")) == 4
    assert (tmp_path / "true/search.csv").read_bytes() == (tmp_path / "shuffled/search.csv").read_bytes()


def test_on_noise_it_claims_no_winner(tmp_path):
    data = digits_file(
        tmp_path / "noise.npz", lambda *labels: map(np.random.default_rng(0).permutation, labels)
    )
    study = aj.search(config(**data), tmp_path / "noise", candidates=80, report=False)
    assert "none beat relu" in study.report.headline and "better" not in set(study.summary.verdict)


@pytest.mark.parametrize(
    "changes",
    [
        TEXT | {"train__steps_per_epoch": 10},
        EQUATION | {"train__steps_per_epoch": 10, "model__hidden": 8},
        {"data__name": "photograph", "data__image_size": 16, "model__hidden": "8,8", "model__init": "siren"},
    ],
    ids=["text", "equation", "siren"],
)
def test_candidates_learn_any_task_each_on_its_own(tmp_path, changes):
    plan = make_runner(config(**changes), tmp_path).plan
    contenders = list(Sieve().distinct(map(template, ["sin(x)", "x*sigmoid(x)", "tanh(x)"])))
    screen = screening.Screen(plan)
    together = screen.scores(contenders, [0.01, 0.01, 1e-9], 0, 3)
    assert (together[:2, 0] < together[2, 0]).all() and together[0, 0] != together[1, 0]
    np.testing.assert_array_equal(screen.scores(contenders[1:2], [0.01], 0, 3), together[1:2])
    assert ("relu" in Grammar.suiting(plan.task).unary) == (plan.task.name != "burgers")


def test_a_shorter_formula_wins_a_tie(tmp_path):
    long, short, diverged = Sieve().distinct(map(template, ["x*sigmoid(x)", "sin(x)", "exp(x)"]))
    standings = [Standing(diverged, np.nan, np.nan), Standing(long, 0.1, 0.9), Standing(short, 0.2, 0.9)]
    rounds = Rounds(make_runner(config(), tmp_path).plan, None)
    assert [each.contender for each in rounds.ranked(standings)] == [short, long]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("--candidates=0", "from 1 to 200,000"),
        ("--candidates=1000000", "from 1 to 200,000"),
        ("--config=suite", "one setting"),
        ("--config.model.dense_activation=tanh", "nothing to search for"),
    ],
)
def test_a_mistake_is_named(tmp_path, capsys, given, message):
    assert main([*words(tmp_path, 10), given]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("search.json", "{", "is damaged"),
        ("search.json", '{"format_version": 99}', "later version"),
        ("search_runs.csv", "formula;round\n", "other columns"),
    ],
)
def test_a_damaged_file_is_named_and_kept(found, tmp_path, capsys, name, content, message):
    folder = shutil.copytree(found.workdir, tmp_path / "copy")
    (folder / name).write_text(content)
    assert main(words(folder, 80)) == 2
    assert message in capsys.readouterr().err and (folder / name).read_text() == content


@pytest.mark.parametrize("name", ["search.csv", "finalists.md", "finalists.tex"])
def test_a_users_file_is_not_replaced(tmp_path, capsys, name):
    (tmp_path / name).write_text("mine")
    assert main(words(tmp_path, 10)) == 2
    assert name in capsys.readouterr().err and (tmp_path / name).read_text() == "mine"
