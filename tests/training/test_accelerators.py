"""What a CPU can show of GPUs and TPUs: the programs that they would be given."""

import re

import jax
import numpy as np
import pytest

import activations_jax as aj
from activations_jax.api import make_runner
from activations_jax.training import capacity, devices
from tests.studies import EQUATION, TEXT, assert_identical, run, settings

NOISY = {"model__dropout": 0.1, "data__augment": True}
STUDIES = {
    "mlp": NOISY | {"model__norm": "batch", "activations": "rrelu"},
    "alexnet": NOISY | {"model__name": "alexnet", "model__width": 0.03, "activations": "gcu"},
    "paper_mnist": {"model__name": "alexnet", "model__variant": "paper_mnist", "model__width": 0.03},
    "paper_cifar10": {"model__name": "alexnet", "model__variant": "paper_cifar10", "model__width": 0.03},
    "resnet": {"model__name": "resnet", "model__width": 0.25, "activations": "mish"},
    "patches": {"model__name": "transformer", "model__depth": 1, "activations": "swiglu"},
    "regression": {"data__name": "photograph", "data__image_size": 16, "activations": "x*cos(learn(1)*x)"},
    "text": TEXT | {"activations": "xielu"},
    "equation": EQUATION,
}


def products_of_a_step(changes, tmp_path, monkeypatch):
    """For each product, its precisions and the type of its first factor."""
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    plan = make_runner(aj.load_config(None, settings(changes | {"seeds": 1})), tmp_path).plan
    (learner,) = (each.learner for each in plan.candidates.values())
    number = np.float32(1)
    state = jax.eval_shape(learner.start, learner.initializer.shapes, number, number, np.zeros(2, np.uint32))
    arguments = state, *plan.task.excerpt(plan.task.batches(0, 0)[0]), np.int32(0)
    step = jax.jit(jax.pmap(learner.train_step, devices.AXIS))
    text = jax.export.export(step, platforms=["cuda", "tpu"])(
        *devices.stacked_shapes(arguments, 4)
    ).mlir_module()
    assert not re.search(r"[<x]f64>", text)
    lines = [line for line in text.splitlines() if re.search(r"stablehlo\.(dot_general|convolution)", line)]
    assert any("convolution" in line for line in lines) == ("model__width" in changes)
    return {
        (*set(re.findall("HIGHEST|HIGH", line)), re.search(r": \(tensor<[\dx]*(\w+)>", line)[1])
        for line in lines
    }


@pytest.mark.parametrize("name", STUDIES)
def test_every_step_lowers_for_gpus_and_tpus_with_float32_products(tmp_path, monkeypatch, name):
    assert products_of_a_step(STUDIES[name], tmp_path, monkeypatch) == {("HIGHEST", "f32")}


@pytest.mark.parametrize("name", ["alexnet", "text"])
def test_narrower_products_are_a_choice(tmp_path, monkeypatch, name):
    def products(precision):
        return products_of_a_step(STUDIES[name] | {"train__precision": precision}, tmp_path, monkeypatch)

    assert products("tensorfloat32") == {("HIGH", "f32")}
    assert ("bf16",) in products("bfloat16")


def test_the_precision_is_part_of_the_setting(tmp_path):
    run(tmp_path)
    with pytest.raises(aj.UsageError, match=r"train\.precision was 'float32' and is 'tensorfloat32'"):
        run(tmp_path, train__precision="tensorfloat32")


def test_jaxs_default_generator_changes_nothing(tmp_path):
    changes = STUDIES["mlp"] | {"train__diagnostics": True}
    with jax.default_prng_impl("rbg"):
        run(tmp_path / "rbg", **changes)
    assert_identical(run(tmp_path / "usual", **changes).workdir, tmp_path / "rbg")


def test_the_scratch_memory_of_diagnostics_is_counted(tmp_path, monkeypatch):
    changes = {"model__hidden": "8,4096", "train__batch_size": 4, "seeds": 1}
    monkeypatch.setattr(capacity, "device_memory", lambda _: 4e6)
    run(tmp_path / "without", **changes | {"data__train_size": 300})
    with pytest.raises(aj.UsageError, match=r"Set train\.diagnostics=False"):
        run(tmp_path / "with", **changes | {"data__train_size": 300, "train__diagnostics": True})
