import pytest

import activations_jax as aj
from activations_jax.study.config import flat, resolve
from activations_jax.study.config_files import bundled_configs
from activations_jax.study.plan import with_activations


def resolved(key, value):
    return resolve(aj.load_config(None, {key: value}))


@pytest.mark.parametrize(
    ("text", "specs"),
    [
        ("relu,gcu", ("relu", "gcu")),
        ("('relu', 'gcu')", ("relu", "gcu")),
        ("[relu]", ("relu",)),
        ("('relu',)", ("relu",)),
        ("relu, x*tanh(x),max(x,sin(x))", ("relu", "x*tanh(x)", "max(x,sin(x))")),
        ("(x+1)*(x-1)", ("(x+1)*(x-1)",)),
        (["relu", "max(x,0)"], ("relu", "max(x,0)")),
    ],
)
def test_lists_of_specs(text, specs):
    assert resolved("activations", text).activations == specs


@pytest.mark.parametrize("value", ["1e-3,0.1", "(1e-3, 0.1)", "[0.001,.1]", [1e-3, 0.1]])
def test_lists_of_numbers(value):
    assert resolved("optimizer.learning_rates", value).optimizer.learning_rates == (1e-3, 0.1)


def test_a_mistyped_key_is_refused_from_python_too():
    with pytest.raises(AttributeError, match="epochs"):
        aj.default_config().train.epoch = 3
    with pytest.raises(aj.UsageError, match=r"Did you mean train\.epochs"):
        resolve({"train": {"epoch": 3}})


@pytest.mark.parametrize("name", [name for name in bundled_configs() if name != "suite"])
def test_bundled_comparisons_are_fair(name):
    name += ":tuned" * (name == "shakespeare_gpt")  # whose default is a published recipe, at its one rate
    settings = with_activations(resolve(aj.load_config(name)))
    assert settings.name == name and settings.seeds >= 3
    assert len(settings.optimizer.learning_rates) >= 3 or settings.published


@pytest.mark.parametrize("name", ["paper_mnist", "paper_cifar10"])
def test_the_cpu_presets_cut_only_the_network_and_the_epochs(name):
    full, cut = (flat(aj.load_config(reference)) for reference in (name, f"{name}:cpu"))
    allowed = {"name", "notes", "model.variant", "model.width", "model.norm", "train.epochs"}
    assert {key for key in full if full[key] != cut[key]} <= allowed
    assert f"{cut['train.epochs']} epochs for its {full['train.epochs']}" in cut["notes"]
    with pytest.raises(aj.UsageError, match="only preset is cpu"):
        aj.load_config(f"{name}:gpu")


def test_a_users_file_with_presets(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def get_config(preset='1'):\n    return {'train': {'epochs': int(preset)}}\n")
    config = aj.load_config(f"{file}:7")
    assert (config.name, config.train.epochs, config.seeds) == ("mine:7", 7, aj.default_config().seeds)
