"""Extending a folder, and refusing what would spoil it."""

import errno
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import activations_jax as aj
from activations_jax import cli, data
from activations_jax.report.folders import write_report
from activations_jax.study import storage, workfolder
from activations_jax.training import checkpoints
from tests.studies import arguments, assert_identical, contents, run
from tests.work_folders import write_folder


def test_only_what_is_missing_is_run(tmp_path):
    first = run(tmp_path).runs
    wider = run(
        tmp_path,
        seeds=3,
        activations="ReLU,tanh",
        optimizer__learning_rates="0.01,0.02",
        optimizer__tuning_trials=0,
        optimizer__tuning_seeds=0,
    )
    assert len(wider.runs) == 12
    pd.testing.assert_frame_equal(wider.runs[:2], first, check_exact=True)  # the seconds too
    assert "extended" in wider.report.text
    assert len(run(tmp_path, activations="tanh").runs) == 2
    assert len(pd.read_csv(tmp_path / "runs.csv")) == 12


def test_a_changed_setting_is_refused_and_nothing_is_touched(tmp_path):
    run(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(
        aj.UsageError, match=r"model\.dropout was 0\.0 and is 0\.1; train\.epochs was 2 and is 3"
    ):
        run(tmp_path, train__epochs=3, model__dropout=0.1)
    assert contents(tmp_path) == before


def test_changed_data_is_refused_and_moved_data_is_not(tmp_path):
    inputs, targets = data.load(data.DataSettings()).train
    for name, labels in (("a", targets), ("moved", targets), ("changed", np.roll(targets, 1))):
        np.savez(tmp_path / f"{name}.npz", x=inputs, y=labels)
    for name in ("a", "moved"):
        run(tmp_path / "study", data__name="file", data__path=tmp_path / f"{name}.npz")
    with pytest.raises(aj.UsageError, match="the data has changed"):
        run(tmp_path / "study", data__name="file", data__path=tmp_path / "changed.npz")


@pytest.mark.parametrize("key", ["activations", "model__dense_activation"])
def test_a_changed_function_is_refused_and_a_changed_comment_is_not(tmp_path, key):
    def with_source(source):
        (tmp_path / "mine.py").write_text(f"import jax.numpy as jnp\n{source}\n")
        return run(tmp_path / "study", **{key: f"{tmp_path / 'mine.py'}:f"})

    with_source("SLOPE = 0.1\ndef f(x): return jnp.maximum(x, SLOPE * x)")
    with_source("SLOPE = 0.1  # leaky\ndef f(x): return jnp.maximum(x, SLOPE * x)")
    with pytest.raises(aj.UsageError, match=r"the body of mine\.py:f has changed"):
        with_source("SLOPE = 0.11\ndef f(x): return jnp.maximum(x, SLOPE * x)")


def test_the_default_folder_follows_the_setting(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, extended, other = (
        run(None, **changes).workdir for changes in ({}, {"seeds": 4}, {"train__epochs": 1})
    )
    assert first == extended != other
    assert first.parent == Path("runs")


def test_a_second_process_is_refused(tmp_path):
    with workfolder.locked(tmp_path), pytest.raises(aj.UsageError, match="Another process"):
        run(tmp_path)


@pytest.mark.parametrize("name", ["runs.csv", "published.md"])
def test_someone_elses_files_are_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(aj.UsageError, match=f"{name} that a study would replace"):
        run(tmp_path)
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize("failing_write", [1, 3, 4, 6])  # the data, the two tables, the last study.json
def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, capsys, failing_write):
    writes = iter(range(100))

    def fsync(_):
        if next(writes) == failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("activations_jax.study.storage.os.fsync", fsync)
        assert cli.main(arguments(tmp_path / "stopped")) == 1
    message = capsys.readouterr().err
    assert "No space left on device. The same command carries on" in message and "--workdir" in message
    assert_identical(run(tmp_path / "whole").workdir, run(tmp_path / "stopped").workdir)


def test_a_disk_that_fills_at_the_report_names_an_option_that_run_has(tmp_path, monkeypatch, capsys):
    def write_table(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("activations_jax.report.document.write_table", write_table)
    assert cli.main(arguments(tmp_path)) == 2
    message = capsys.readouterr().err
    assert "The runs are saved" in message and "--workdir" in message and "--out" not in message
    assert len(aj.load_study(tmp_path).runs) == 2


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-150])


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("arrays/*seed1*", Path.unlink),
        ("arrays/*seed1*", cut_short),
        ("checkpoints/*seed1*", cut_short),
        ("history.csv", cut_short),
    ],
)
def test_a_run_with_a_damaged_file_is_trained_again(tmp_path, files, damage):
    whole = run(tmp_path / "whole")
    damage(next(shutil.copytree(whole.workdir, tmp_path / "damaged").glob(files)))
    again = run(tmp_path / "damaged")
    assert (again.runs.seconds == whole.runs.seconds).tolist() == [True, False]
    pd.testing.assert_frame_equal(*(each.runs.drop(columns="seconds") for each in (again, whole)), rtol=1e-4)
    assert (
        len(again.history) == 4 and again.model(seed=1) and "But only one learning" in again.report.headline
    )


def test_a_full_disk_in_the_middle_of_a_row_loses_only_that_run(tmp_path, monkeypatch):
    def append_part(frame, path):
        append_rows(frame, path)
        if path.name == "runs.csv":
            path.write_bytes(path.read_bytes()[:-4])
            raise OSError(errno.ENOSPC, "No space left on device")

    append_rows, changes = storage.append_rows, {"activations": "relu,tanh"}
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(storage, "append_rows", append_part)
        run(tmp_path / "stopped", **changes)
    assert len(aj.load_study(tmp_path / "stopped").runs) == 3
    assert_identical(run(tmp_path / "whole", **changes).workdir, run(tmp_path / "stopped", **changes).workdir)


def test_an_interrupted_run_resumes_within_an_epoch(tmp_path, monkeypatch):
    monkeypatch.setattr("activations_jax.training.capacity.MOST_STEPS", 7)
    changes = {"model__dropout": 0.2, "model__norm": "batch", "train__diagnostics": True}
    steps, save = [], checkpoints.save

    def save_and_interrupt(folder, step, arrays):
        save(folder, step, arrays)
        steps.append(step)
        if len(steps) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "save", save_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "stopped", train__checkpoint_seconds=0, **changes)
    run(tmp_path / "stopped", train__checkpoint_seconds=0, **changes)
    assert steps == [7, 14, 17, 24, 31, 34]
    assert not any((tmp_path / "stopped/checkpoints/unfinished").iterdir())
    assert_identical(run(tmp_path / "whole", **changes).workdir, tmp_path / "stopped")


def test_a_study_split_by_first_seed_gives_one_report(tmp_path):
    folders = [run(tmp_path / str(seed), first_seed=seed, activations="relu,tanh").workdir for seed in (0, 2)]
    whole = run(tmp_path / "whole", seeds=4, activations="relu,tanh").summary
    merged = write_report(folders).summary
    assert list(merged.seeds) == [4, 4]
    np.testing.assert_allclose(merged["mean"], whole["mean"], atol=0.002)


@pytest.mark.parametrize("name", ["summary.md", "counts.csv", "rivals.tex"])
def test_a_report_replaces_no_table_of_the_users(tmp_path, name):
    (tmp_path / name).write_text("mine")
    folders = [write_folder(tmp_path / metric, {"relu": 1.0}, metric=metric) for metric in ("loss", "rmse")]
    with pytest.raises(aj.UsageError, match="not from a report"):
        write_report(folders, out=tmp_path)
    assert (tmp_path / name).read_text() == "mine"
