import itertools
import re

import numpy as np
import pytest

from activations_jax.errors import UsageError
from activations_jax.report.comparison import conclude
from activations_jax.report.summaries import setup_table
from activations_jax.study.identity import same_code
from activations_jax.study.record import Fingerprint
from activations_jax.study.results import load_results, merge_by_setting
from activations_jax.study.storage import read_table, write_table
from activations_jax.study.trials import KEY, RunKey
from activations_jax.study.workfolder import WorkFolder
from tests.work_folders import edit_info, write_folder

SKILLS = {"relu": 1.0, "NA": 2.0}


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "study", SKILLS, rates=(0.01, 0.1), scales=[1.0], seeds=range(2))


def test_run_names_are_safe_and_distinct_even_where_case_is_ignored(folder):
    def name(*key):
        return WorkFolder.arrays_file(opened, RunKey(*key)).stem

    opened, specs = (
        WorkFolder.read(folder),
        ["x+1", "x-1", "X+1", "../..", "con", "β", "γ", "a" * 300, "a" * 301],
    )
    names = [
        name(*key) for key in itertools.product(specs, (0.1, 0.1 + 1e-12), (1, -1), (1, 0.5, 0.5 + 1e-12))
    ]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9_-]{1,90}", each) for each in names)
    assert name("relu", np.float64(1), np.int64(2), 2) == name("relu", 1, 2, np.float64(2))


def test_fingerprints_forgive_rounding_only():
    assert same_code(Fingerprint((1, 0)), Fingerprint((1 + 1e-7, 1e-9)))
    assert not same_code(Fingerprint((1,)), Fingerprint((1.0001,)))
    assert not same_code(Fingerprint((1,)), Fingerprint((1, 1)))


def test_only_the_study_last_asked_for_is_loaded(folder):
    def edit(info):
        (request,) = info["requests"]
        del request["tunings"]["relu"]
        request.update(seed_count=1, search=request["search"] | {"first_seed": 1, "seed_count": 1})

    edit_info(folder, edit)
    results = load_results(folder)
    assert list(results.files) == [("NA", 0.01, 1, 1), ("NA", 0.1, 1, 1)]
    assert set(results.history.activation) == {"NA"}
    scores = results.arrays(RunKey("NA", 0.1, 1))["test_scores"]
    assert scores.mean() == pytest.approx(results.runs.test_accuracy[1])


def test_a_run_counts_once_it_is_in_runs_csv(folder):
    write_table(read_table(folder / "runs.csv")[:-1], folder / "runs.csv")
    results = load_results(folder)
    assert len(results.runs) == results.history.groupby(KEY).ngroups == 7
    (folder / "runs.csv").unlink()
    assert load_results(folder).runs.empty


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("study.json", '{"format_ver', "study.json is damaged"),
        ("study.json", '{"format_version": 1}', "it lacks 'config'"),
        ("study.json", '{"format_version": 3}', "Upgrade"),
        ("runs.csv", "activation,seed\n", "lacks the column learning_rate"),
        ("history.csv", "activation,learning_rate,seed\nrelu,0.1,0\n", "history.csv is damaged"),
        ("arrays/data.npz", "PK\x03\x04", "data.npz is damaged"),
    ],
)
def test_a_damaged_file_is_named(folder, file, content, message):
    (folder / file).write_text(content, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        load_results(folder).data_arrays()


@pytest.mark.parametrize(("file", "cut"), [("runs.csv", 3), ("runs.csv", 60), ("history.csv", 3)])
def test_a_run_whose_row_is_cut_short_is_missing(folder, file, cut):
    whole = load_results(folder).runs
    (folder / file).write_bytes((folder / file).read_bytes()[:-cut])
    results = load_results(folder)
    assert results.runs.equals(whole[:-1])
    assert "the study is unfinished, with 7 of 8 runs" in results.cautions


def test_pickled_arrays_are_refused(folder):
    np.savez(folder / "arrays/data.npz", test_targets=np.array([{}]))
    with pytest.raises(UsageError, match="damaged"):
        load_results(folder).data_arrays()


def test_the_wrong_folder_is_named(folder):
    with pytest.raises(UsageError, match="is not a folder"):
        load_results(folder / "runs.csv")
    with pytest.raises(UsageError, match=r"has no study.json. Did you mean .*study\?"):
        load_results(folder.parent)


def test_runs_that_folders_share_count_once(folder, tmp_path):
    other = write_folder(
        tmp_path / "other", SKILLS, rates=(0.01, 0.1), scales=[1.0], seeds=range(1, 3), versions={"jax": "9"}
    )
    (merged,) = merge_by_setting([load_results(path) for path in (folder, other, folder)])
    assert merged.runs.seed.value_counts().to_dict() == {0: 4, 1: 4, 2: 4}
    assert len(merged.history) == 12 * 5
    assert "jax 0.0.1 and 9" in str(setup_table(conclude(merged)).rows)


def test_two_functions_of_one_name_are_not_merged(folder, tmp_path):
    other = write_folder(tmp_path / "other", SKILLS, seeds=[2])
    edit_info(other, lambda info: info["fingerprints"].update(NA={"samples": [5.0, 5.0]}))
    with pytest.raises(UsageError, match="'NA' is one function in"):
        merge_by_setting([load_results(folder), load_results(other)])
