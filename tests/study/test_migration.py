"""Folders of format 1, as the release that had that format wrote them."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import activations_jax as aj
from activations_jax import cli, data
from activations_jax.report.folders import write_report
from activations_jax.report.report import build_report
from activations_jax.study.identity import default_folder_name
from activations_jax.study.results import load_results
from tests.studies import FIXTURES, contents

DEFAULT_NAMES = {
    "format_1": "study-e342fed6",
    "format_1_tuned": "study-ccaa5883",
    "format_1_own_code": "study-68df3023",
}


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "fixtures"))


def extended(folder, **changes):
    config = aj.load_study(folder).info["config"]
    return aj.run_study(config | changes, folder, report=False)


@pytest.mark.parametrize("folder", DEFAULT_NAMES)
def test_it_opens_whole_and_unchanged_and_predicts(folder):
    before, written = contents(Path(folder)), pd.read_csv(f"{folder}/runs.csv")
    study = aj.load_study(folder)
    pd.testing.assert_frame_equal(study.runs.drop(columns="init_scale"), written, check_dtype=False)
    assert len(study.history) == len(pd.read_csv(f"{folder}/history.csv"))
    inputs, targets = data.load(data.DataSettings()).test
    for row in study.runs.query("seed == 0").itertuples():
        predicted = study.model(row.activation, row.learning_rate, row.seed).predict(inputs)
        assert np.mean(predicted == targets) == pytest.approx(row.test_accuracy, abs=0.003)
    assert contents(Path(folder)) == before
    assert default_folder_name(load_results(folder).record) == DEFAULT_NAMES[folder]


def test_its_report_has_the_same_table_and_every_figure():
    then, now = pd.read_csv("format_1_tuned/summary.csv"), aj.load_study("format_1_tuned").summary
    columns = then.columns.drop("advice")
    pd.testing.assert_frame_equal(now[columns], then[columns], check_dtype=False)
    assert (now.init_scale == 0.5).all() and now.parameters.nunique() == 2
    assert len(write_report("format_1").figures) == 5


def test_it_is_extended_and_its_runs_are_kept():
    before, after = aj.load_study("format_1"), extended("format_1", seeds=3)
    assert len(after.runs) == 6
    pd.testing.assert_frame_equal(after.runs[:4], before.runs, check_exact=True)
    assert '"format_version": 2' in Path("format_1/study.json").read_text()


def test_its_recorded_command_trains_nothing_more():
    before = aj.load_study("format_1_tuned")
    words = shlex.split(before.info["command"])[1:]
    assert cli.main([*words, "--config.activations=relu", "--workdir=format_1_tuned"]) == 0
    assert len(pd.read_csv("format_1_tuned/runs.csv")) == len(before.runs)
    assert aj.load_study("format_1_tuned").model("swiglu").module.hidden == (4, 8)


@pytest.mark.parametrize(
    ("folder", "activations", "reason"),
    [
        ("format_1_tuned", "relu,swiglu", "trained swiglu, .* gated units is resized"),
        ("format_1_tuned", "tanh(8*x)", "a function's own scale"),
        ("format_1_own_code", "own_code.py:own_mish", "nn.scan"),
    ],
)
def test_it_says_why_new_runs_would_not_be_comparable(folder, activations, reason):
    before = contents(Path(folder))
    with pytest.raises(aj.UsageError, match=reason) as refusal:
        extended(folder, activations=activations, seeds=4)
    assert "body" not in str(refusal.value) and contents(Path(folder)) == before


@pytest.mark.parametrize(("old", "new"), [("a * x, 0)", "a * x, 0.01)"), ("length=2", "length=3")])
def test_changed_code_is_still_refused(old, new):
    Path("own_code.py").write_text(Path("own_code.py").read_text().replace(old, new))
    with pytest.raises(aj.UsageError, match="not what this run was trained with"):
        aj.load_study("format_1_own_code").model()


def test_it_pools_with_a_new_folder_of_other_seeds():
    config = aj.load_study("format_1").info["config"] | {"first_seed": 2}
    aj.run_study(config, "new", report=False)
    assert build_report(list(map(load_results, ["format_1", "new"]))).summary.pairs.tolist() == [4, 4]


def test_runs_whose_products_a_gpu_rounded_are_kept_apart():
    record = Path("format_1/study.json")
    record.write_text(record.read_text().replace('"platform": "cpu"', '"platform": "gpu"'))
    with pytest.raises(aj.UsageError, match="products in a narrower type"):
        extended("format_1", seeds=3)
