"""Suites that really train, from the command line and from Python."""

import weakref

import pandas as pd
import pytest

import activations_jax as aj
from activations_jax.cli import main
from activations_jax.report.folders import write_report
from activations_jax.study import suite_runner
from activations_jax.study.workfolder import WorkFolder, locked
from tests.studies import EQUATION, arguments, contents, settings

GRID = ["--vary=model.depth=1,2", "--vary=model.norm=none,batch"]


def suite_of(vary, **changes):
    return aj.load_config(None, settings(changes), vary=vary)


def test_two_varied_keys_give_one_report_and_an_interrupted_suite_loses_no_run(tmp_path, monkeypatch, capsys):
    words, trained, add = [*arguments(tmp_path), *GRID], [], WorkFolder.add

    def add_and_interrupt(folder, keys, outcomes):
        add(folder, keys, outcomes)
        trained.extend((folder.path.name, key) for key in keys)
        if len(trained) == 6:
            raise KeyboardInterrupt

    monkeypatch.setattr(WorkFolder, "add", add_and_interrupt)
    assert main(words) == 130
    halfway = aj.load_study(tmp_path)
    assert len(halfway.runs) == 6 and "no runs in 1 of its 4 cells" in halfway.report.headline
    assert main(words) == 0
    assert len(trained) == len(set(trained)) == 8
    assert capsys.readouterr().out.count("Setting ") == 1

    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary.groupby("model.depth").size().to_dict() == {1: 2, 2: 2}
    assert summary.groupby("model.norm").size().to_dict() == {"batch": 2, "none": 2}
    assert summary.parameters.tolist() == [1210, 1226, 1482, 1514]
    assert {path.stem for path in tmp_path.glob("figures/*")} == {"against_model_depth"}

    suite = aj.load_study(tmp_path)
    apart = write_report([study.workdir for study in suite.settings.values()], out=tmp_path / "apart")
    assert apart.text == suite.report.text and list(apart.figures) == list(suite.figures)
    pd.testing.assert_frame_equal(apart.summary, suite.summary)
    assert main(arguments(tmp_path)) == 2 and "holds a suite" in capsys.readouterr().err


def test_a_second_activation_reuses_the_baselines_runs_in_the_default_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    vary = {"model.depth": [1, 2]}
    first = aj.run_study(suite_of(vary), report=False)
    weights = {path: path.stat().st_mtime_ns for path in first.workdir.glob("*/checkpoints/*.npz")}
    second = aj.run_study(suite_of(vary, activations="relu,tanh"), report=False)
    assert second.workdir == first.workdir and len(weights) == 4 and len(second.runs) == 8
    assert weights == {path: path.stat().st_mtime_ns for path in weights}

    before = contents(second.workdir)
    words = [*arguments(second.workdir, activations="relu,tanh"), GRID[0]]
    assert main([*words, "--dry-run"]) == 0
    assert capsys.readouterr().out.count("runs to train: 0") == 4
    assert main([*words, "--config.train.epochs=3"]) == 2
    assert "In the setting 'depth=1'" in capsys.readouterr().err
    with locked(second.workdir):
        assert main(words) == 2 and "Another process" in capsys.readouterr().err
    assert contents(second.workdir) == before


def test_a_function_that_cannot_serve_stops_nothing_and_one_settings_data_is_held_at_a_time(
    tmp_path, monkeypatch, caplog
):
    caplog.set_level("ERROR")  # a captured notice would keep its exception, and so the data
    tasks, make_plan = [], suite_runner.make_plan

    def make_plan_alone(asked):
        assert not any(task() for task in tasks)
        plan = make_plan(asked)
        tasks.append(weakref.ref(plan.task))
        return plan

    monkeypatch.setattr(suite_runner, "make_plan", make_plan_alone)
    shared = {"activations": "relu,Batchwise=softmax(axis=0)"}
    short = {"train__steps_per_epoch": 2, "train__batch_size": 8, "model__hidden": 4}
    configs = {"../digits": settings(shared), "burgers": settings(EQUATION | short | shared)}
    suite = aj.run_study(configs, tmp_path / "suite", report=False)
    assert len(tasks) == 4 and [path.name for path in tmp_path.iterdir()] == ["suite"]
    assert suite.summary.seeds.tolist()[:3] == [2, 2, 2] and suite.summary.verdict[3] == "cannot serve"
    assert "cannot serve in 1 (burgers). In burgers, relu cannot suit" in suite.report.headline
    assert "depends on the point alone" in suite.report.tables["summary"].markdown()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary=model.depth", "must be a key and its values"),
        ("--vary=model.depth=2", "two or more values"),
        ("--vary=model.dept=1,2", "Did you mean model.depth"),
        ("--vary=model.depth=2,2", "a value twice"),
        ("--vary=model.depth=1,2 --vary=model.depth=3,4", "varied twice"),
        ("--vary=seeds=3,4", "both varied and set"),
        ("--vary=notes=a,b", "cannot be varied"),
        ("--vary=model.norm=none,bach", "In the setting 'norm=bach': Unknown model.norm"),
        ("--vary=train.batch_size=64,4000", "In the setting 'batch_size=4000'"),
        ("--vary=model.width=1,2", "would repeat the runs of 'width=1'"),
        ("--config=suite --vary=model.size=" + ",".join(map(str, range(13))), "is 104, and must be at most"),
    ],
)
def test_a_mistake_in_any_setting_is_named_before_anything_is_written(tmp_path, capsys, words, message):
    assert main([*arguments(tmp_path / "suite"), *words.split()]) == 2
    assert message in capsys.readouterr().err and not any(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["study.json", "scores.md", "report.html"])
def test_a_suite_replaces_no_file_that_is_not_its_own(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(aj.UsageError, match="Give another --workdir"):
        aj.run_study(suite_of({"model.depth": [1, 2]}), tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}
