from pathlib import Path

import pytest

import activations_jax as aj
from activations_jax.data import DataSettings
from activations_jax.data.corpus import read_corpus
from activations_jax.study.suite_config import is_suite, resolve_suite
from activations_jax.study.suite_folder import setting_folder
from activations_jax.study.suite_runner import SuiteRunner
from activations_jax.study.tuning import Search


def default_folder(overrides):
    suite = aj.load_config("mnist_mlp", overrides, vary={"model.depth": [2, 8]})
    return SuiteRunner(resolve_suite(suite), None).workdir


def test_a_files_dict_of_configs_is_a_suite_that_overrides_and_variation_reach(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import activations_jax as aj\n"
        "def get_config():\n"
        "    return {'model': aj.load_config('quickstart'), 7: {'train': {'epochs': 7}}}\n"
    )
    loaded = aj.load_config(tmp_path / "mine.py", {"seeds": 2}, vary={"model.hidden": "[8,4],16"})
    found = {name: (s.seeds, s.train.epochs, s.model.hidden) for name, s in resolve_suite(loaded).items()}
    assert found == {
        "model, hidden=[8,4]": (2, 30, (8, 4)),
        "model, hidden=16": (2, 30, (16,)),
        "7, hidden=[8,4]": (2, 7, (8, 4)),
        "7, hidden=16": (2, 7, (16,)),
    }


def test_one_config_in_nested_dicts_is_no_suite():
    assert not any(map(is_suite, [{}, aj.default_config(), {"train": {"epochs": 1}, "modle": {"depth": 2}}]))


def test_a_huge_grid_is_refused_without_being_made():
    keys = ("seeds", "model.depth", "model.size", "train.epochs")
    with pytest.raises(aj.UsageError, match="1000000000000, and must be at most 100"):
        aj.load_config(None, vary=dict.fromkeys(keys, range(1000)))


def test_settings_need_their_own_names_and_the_same_activations():
    with pytest.raises(aj.UsageError, match="a name of its own"):
        aj.run_study({1: {}, "1": {}})
    with pytest.raises(aj.UsageError, match=r"'a' has relu and 'b' has relu,tanh"):
        aj.run_study({"a": {"activations": "relu"}, "b": {"activations": "relu,tanh"}})


def test_an_absolute_path_stays_out_of_a_settings_name_where_it_can():
    def names(*paths):
        return list(aj.load_config("tabular", vary={"data.path": paths}))

    assert names("/home/me/a.csv", "/home/me/b.csv") == ["path=a.csv", "path=b.csv"]
    assert names("/a/t.csv", "/b/t.csv") == ["path=/a/t.csv", "path=/b/t.csv"]


def test_any_name_gives_a_folder_of_its_own_inside_the_suites():
    names = [
        "resnet",
        "ResNet",
        "..",
        "/etc",
        "a/b",
        "a\\b",
        "a b",
        "figures",
        "nul",
        "summary.csv",
        "β" * 300,
    ]
    folders = [setting_folder(Path("suite"), name) for name in names]
    assert all(each.parent == Path("suite") and len(each.name.encode()) < 80 for each in folders)
    assert len({each.name.lower() for each in folders}) == len(names)
    assert [each.name for each in folders if each.name in names] == ["resnet"]


def test_the_default_folder_follows_the_settings_and_not_what_is_asked_of_them():
    usual = default_folder({})
    assert usual == default_folder({"activations": "tanh", "seeds": 9, "optimizer.learning_rates": 0.1})
    assert usual not in (default_folder({"train.epochs": 1}), default_folder({"data.path": "other"}))


@pytest.mark.parametrize(("name", "count"), [("suite", 8), ("suite:full", 9)])
def test_the_standard_suite_is_tuned_on_five_seeds_and_only_the_short_one_warns(name, count):
    suite = resolve_suite(aj.load_config(name))
    assert len(suite) == count
    for settings in suite.values():
        search = Search.of(settings)
        assert settings.seeds == 5 and search.init_scale is None and search.most_trials >= 14
        assert ("starts fast" in settings.notes) == (name == "suite")


def test_one_folder_serves_every_setting_that_reads_files(tmp_path):
    suite = resolve_suite(aj.load_config("suite", {"data.path": tmp_path}))
    built_in = [name for name, settings in suite.items() if not settings.data.path]
    assert built_in == ["photograph", "burgers", "helmholtz"]
    (tmp_path / "shakespeare").mkdir()
    (tmp_path / "shakespeare/input.txt").write_text("to be")
    assert read_corpus(DataSettings("shakespeare", str(tmp_path))).characters == " beot"
    with pytest.raises(aj.UsageError, match="reads no file"):
        resolve_suite(aj.load_config(None, {"data.path": tmp_path}, vary={"seeds": [1, 2]}))
