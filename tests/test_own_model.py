"""A user's Linen module under the same protocol."""

import flax.linen as nn
import numpy as np
import pytest

import activations_jax as aj
from activations_jax import data
from activations_jax.study.config import resolve
from activations_jax.study.fingerprints import takes_indices
from activations_jax.study.plan import make_plan
from tests.studies import run

SOURCE = """
from collections.abc import Callable
import flax.linen as nn

class Net(nn.Module):
    activation: Callable
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        x = self.activation()(nn.BatchNorm(not train, momentum=0.8)(nn.Conv(8, (3, 3))(x)))
        x = nn.Dropout(0.1, deterministic=not train)(x.reshape(len(x), -1))
        return nn.Dense(self.outputs)(x)
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "net.py").write_text(SOURCE)
    return tmp_path / "net.py"


def test_it_trains_is_diagnosed_and_predicts(tmp_path, file):
    study = run(tmp_path / "study", model__name=f"{file}:Net", activations="prelu", train__diagnostics=True)
    assert (study.runs.test_accuracy > 0.85).all()
    with np.load(next(tmp_path.glob("study/arrays/prelu*.npz"))) as arrays:
        assert arrays["gradient"].shape == (3, 1) and (arrays["gradient"] > 0).all()
    inputs, targets = data.load(data.DataSettings()).test
    assert (
        np.mean(study.model(module=f"{file}:Net").predict(inputs) == targets) == study.runs.test_accuracy[0]
    )

    for old, new in (("Dropout(0.1", "Dropout(0.2"), ("Conv(8", "Conv(9"), ("=0.8", "=0.9")):
        file.write_text(SOURCE.replace(old, new))
        with pytest.raises(aj.UsageError, match="the body of Net has changed"):
            run(tmp_path / "study", model__name=f"{file}:Net", activations="prelu")
    with pytest.raises(aj.UsageError, match="not what this run was trained with"):
        study.model(module=f"{file}:Net")


def test_a_stock_convolution_is_neither_scanned_nor_vmapped_on_a_cpu(file):
    def capacity(name):
        return (
            make_plan(resolve({"activations": "relu", "model": {"name": name}})).candidates["relu"].capacity
        )

    theirs, ours = capacity(f"{file}:Net"), capacity("mlp")
    assert (theirs.runs, theirs.steps) == (1, 1)
    assert ours.runs > 1 and ours.steps > 1 and capacity("alexnet").steps > 1


class Setup(nn.Module):
    activation: object
    outputs: int

    def setup(self):
        self.shared, self.layers = self.activation(), [nn.Dense(size) for size in (12, 20, self.outputs)]

    def __call__(self, x, train):
        x = x.reshape(len(x), -1)
        for layer in self.layers[:-1]:
            x = self.shared(layer(x))
        return self.layers[-1](x)


def test_a_class_from_python_that_reuses_one_layer(tmp_path):
    study = run(tmp_path, model__name=Setup, train__diagnostics=True)
    with np.load(next(tmp_path.glob("arrays/relu*.npz"))) as arrays:
        assert arrays["dead"].shape == (3, 2)
    assert study.model(module=Setup).variables["params"]["layers_1"]["kernel"].shape == (12, 20)
    with pytest.raises(aj.UsageError, match="module=Setup"):
        study.model()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Dense(self.outputs)", "Dense(3)", r"must return one array of shape \(batch, outputs\)"),
        ("x, train):", "x):", r"called as \(x, train\)"),
        (
            "    outputs: int\n",
            "    outputs: int\n    depth: int\n",
            r"built as Class\(activation, outputs\)",
        ),
        ("(nn.Module)", "", r"not a subclass of flax\.linen\.Module"),
    ],
)
def test_a_broken_interface_is_named(tmp_path, file, old, new, message):
    file.write_text(SOURCE.replace(old, new))
    with pytest.raises(aj.UsageError, match=message):
        run(tmp_path / "study", model__name=f"{file}:Net")


class Embedded(nn.Module):
    activation: object
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(self.outputs)(self.activation()(nn.Embed(1000, 4)(x).mean(axis=1)))


class OneHot(nn.Module):
    activation: object
    outputs: int

    @nn.compact
    def __call__(self, x, train):
        return nn.Dense(self.outputs)(self.activation()(nn.Dense(4)(nn.one_hot(x, 1000).mean(axis=1))))


@pytest.mark.parametrize("model", [Embedded, OneHot])
def test_token_ids_arrive_as_the_same_integers(tmp_path, model):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=500)
    tokens = (
        900 + 2 * random.integers(10, size=(500, 6)) + labels[:, None]
    )  # bfloat16 would lose their parity
    np.savez(tmp_path / "tokens.npz", x=tokens, y=labels)
    data_keys = {"data__name": "file", "data__path": tmp_path / "tokens.npz"}
    study = run(
        tmp_path / "study",
        model__name=model,
        activations="tanh",
        train__precision="bfloat16",
        train__epochs=8,
        **data_keys,
    )
    assert (study.runs.test_accuracy == 1).all()
    np.testing.assert_array_equal(study.model(module=model).predict(tokens), labels)


def test_a_model_of_amounts_is_not_taken_for_one_of_tokens():
    assert not takes_indices(Setup, (6,), 2)
