import re

import numpy as np
import pytest

from activations_jax.errors import UsageError
from activations_jax.study.keys import run_name
from activations_jax.study.merging import merge_by_setting
from activations_jax.study.results import load_results, same_fingerprint
from activations_jax.study.tables import read_table, write_table
from tests.work_folders import edit_info, write_folder

SKILLS = {"relu": 1.0, "NA": 2.0}


@pytest.fixture
def folder(tmp_path):
    return write_folder(tmp_path / "study", SKILLS, rates=(0.01, 0.1), seeds=range(2))


def test_run_names_are_safe_and_distinct_even_where_case_is_ignored():
    specs = ["x+1", "x-1", "X+1", "../..", "con", "β", "γ", "a" * 300, "a" * 301]
    names = [run_name(spec, rate, seed) for spec in specs for rate in (0.1, 0.1 + 1e-12) for seed in (1, -1)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch("[a-z0-9][a-z0-9_-]{1,90}", name) for name in names)
    assert run_name("relu", np.float64(1), np.int64(2)) == run_name("relu", 1, 2)


def test_fingerprints_forgive_rounding_only():
    assert same_fingerprint([1, np.nan], [1 + 1e-7, np.nan])
    assert not same_fingerprint([1], [1.001])
    assert not same_fingerprint([1], [1, 1])


def test_only_the_study_last_asked_for_is_loaded(folder):
    edit_info(folder, lambda info: info["config"].update(activations=["NA"], seeds=1, first_seed=1))
    results = load_results(folder)
    assert list(results.folders) == [("NA", 0.01, 1), ("NA", 0.1, 1)]
    assert set(results.history.activation) == {"NA"}
    assert results.arrays(("NA", 0.1, 1))["test_scores"].mean() == pytest.approx(
        results.runs.test_accuracy[1]
    )


def test_a_run_counts_once_it_is_in_runs_csv(folder):
    write_table(read_table(folder / "runs.csv")[:-1], folder / "runs.csv")
    results = load_results(folder)
    assert results.missing == [("NA", 0.1, 1)]
    assert results.history.groupby(["activation", "learning_rate", "seed"]).ngroups == 7
    (folder / "runs.csv").unlink()
    assert len(load_results(folder).missing) == 8


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("study.json", '{"format_ver', "study.json is damaged"),
        ("study.json", '{"format_version": 1}', "it lacks name"),
        ("study.json", '{"format_version": 2}', "Upgrade"),
        ("runs.csv", "activation,seed\n", "lacks the column learning_rate"),
        ("history.csv", "", "history.csv"),
        ("arrays/data.npz", "PK\x03\x04", "data.npz is damaged"),
    ],
)
def test_a_damaged_file_is_named(folder, file, content, message):
    (folder / file).write_text(content, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        load_results(folder).data_arrays()


def test_a_row_cut_short_is_not_taken_for_a_diverged_run(folder):
    text = (folder / "runs.csv").read_text(encoding="utf-8")
    (folder / "runs.csv").write_text(text[: text.rindex(",ok,") + 5], encoding="utf-8")
    with pytest.raises(UsageError, match=r"runs\.csv is damaged"):
        load_results(folder)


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
        tmp_path / "other", SKILLS, rates=(0.01, 0.1), seeds=range(1, 3), versions={"jax": "9"}
    )
    (merged,) = merge_by_setting([load_results(path) for path in (folder, other, folder)])
    assert merged.runs.seed.value_counts().to_dict() == {0: 4, 1: 4, 2: 4}
    assert len(merged.history) == 12 * 5
    assert merged.info["versions"] == {"jax": "0.0.1 and 9"}


def test_two_functions_of_one_name_are_not_merged(folder, tmp_path):
    other = write_folder(tmp_path / "other", SKILLS, seeds=[2])
    edit_info(other, lambda info: info["fingerprints"].update(NA=[5.0, 5.0]))
    with pytest.raises(UsageError, match="'NA' is one function in"):
        merge_by_setting([load_results(folder), load_results(other)])
