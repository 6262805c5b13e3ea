"""Stored results are never stale, and never pooled with those of other code."""

import os
import platform
import shutil
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

import activations_jax as aj
from activations_jax.report.report import build_report
from activations_jax.study import fingerprints, identity
from activations_jax.study.results import load_results
from tests.studies import FIXTURES, run
from tests.work_folders import edit_info, write_folder

NET = """
import flax.linen as nn
import jax
import jax.numpy as jnp

def gate(x):
    return jnp.where(x > 0.5, x, 0)

def mish(x):
    return x * jnp.tanh(jnp.log1p(jnp.exp(jnp.minimum(x, 30))))

class Net(nn.Module):
    activation: object
    outputs: int
    size: int = 8

    @nn.compact
    def __call__(self, x, train):
        x = self.activation()(nn.Dense(self.size)(x.reshape(len(x), -1)))
        return nn.Dense(self.outputs)(x)
"""


def settings_in(*studies):
    summary = build_report([load_results(study.workdir) for study in studies]).summary
    return list(summary.setting.unique()) if "setting" in summary else ["the only one"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in {
        "small": NET,
        "same": f"# moved{NET}",
        "big": NET.replace("= 8", "= 9").replace("0.5", "0.53"),
    }.items():
        (tmp_path / f"{name}.py").write_text(source)
    return tmp_path


def test_two_models_of_one_name_are_two_settings(files):
    small, same, big = (
        run(name, model__name=f"{name}.py:Net", first_seed=2 * number)
        for number, name in enumerate(["small", "same", "big"])
    )
    assert len(settings_in(small, same)) == 1
    assert settings_in(small, big) == ["model=small.py:Net", "model=big.py:Net"]


def test_a_models_arguments_are_part_of_the_setting(files):
    study = run("study", model__name="small.py:Net(size=5)")
    assert study.model().variables["params"]["Dense_0"]["kernel"].shape == (64, 5)
    with pytest.raises(aj.UsageError, match=r"model\.name was 'Net\(size=5\)'"):
        run("study", model__name="small.py:Net(size=6)")


def test_two_functions_of_one_name_in_a_fixed_layer_are_two_settings(files):
    layers = {"model__hidden": (8, 8), "model__dense_activation": "studied,small.py:gate"}
    before = run("before", **layers)
    shutil.copy("big.py", "small.py")
    assert len(settings_in(before, run("after", **layers))) == 2


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("0.5", "0.53", "net.py:gate"),
        (
            "return nn.Dense(self.outputs)(x)",
            "return nn.Dense(self.outputs)(jax.lax.stop_gradient(x))",
            "Net",
        ),
    ],
)
def test_an_edit_is_refused(files, old, new, changed):
    keys = {"model__name": "net.py:Net", "activations": "net.py:gate"}
    (files / "net.py").write_text(NET)
    run("study", **keys)
    (files / "net.py").write_text(NET.replace(old, new))
    with pytest.raises(aj.UsageError, match=f"these: the body of {changed} has changed. Undo"):
        run("study", **keys)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (lambda x: jnp.where(x > 0.5, x, 0), lambda x: jnp.where(x > 0.501, x, 0)),
        (lambda x: jnp.clip(x, 0, 1000), lambda x: jnp.clip(x, 0, 2000)),
        (lambda x: jnp.maximum(x, 0.01 * x), lambda x: jnp.maximum(x, 0.0101 * x)),
        (lambda x: x * jnp.tanh(x), lambda x: x * jax.lax.stop_gradient(jnp.tanh(x))),
        (lambda x, a=aj.learn(1): x * a, lambda x, a=aj.learn(1): x * jax.lax.stop_gradient(a)),  # noqa: B008
        (
            lambda x, axis=-1: x - x.max(axis, keepdims=True),
            lambda x, axis=-1: x - x.mean(axis, keepdims=True),
        ),
    ],
)
def test_small_edits_of_a_function_show(before, after):
    first, again, second = (fingerprints.of_activation(aj.define(each)) for each in (before, before, after))
    assert identity.same_code(first, again) and not identity.same_code(first, second)


def test_a_file_that_names_another_catalogue_function_is_refused(files):
    (files / "mine.py").write_text("import activations_jax as aj\nf = aj.relu")
    run("study", activations="mine.py:f")
    (files / "mine.py").write_text("import activations_jax as aj\nf = aj.elu")
    with pytest.raises(aj.UsageError, match=r"the body of mine\.py:f has changed"):
        run("study", activations="mine.py:f")


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names an x86 instruction set")
def test_unchanged_code_is_accepted_on_other_hardware(files):
    run("study", model__name="small.py:Net", activations="small.py:mish")
    shutil.copytree(FIXTURES, files, dirs_exist_ok=True)
    script = "import sys, activations_jax as aj\nfor name in sys.argv[1:]: aj.load_study(name).model()"
    flags = {"XLA_FLAGS": "--xla_cpu_max_isa=AVX", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    subprocess.run(
        [sys.executable, "-c", script, "study", "format_1_own_code"], env=os.environ | flags, check=True
    )


def test_a_key_that_a_folder_lacks_is_read_as_its_default(tmp_path):
    name = identity.default_folder_name(load_results(run(tmp_path).workdir).record)
    edit_info(tmp_path, lambda info: info["config"]["optimizer"].pop("clip"))
    assert identity.default_folder_name(load_results(tmp_path).record) == name
    assert len(run(tmp_path, seeds=3).runs) == 3
    with pytest.raises(aj.UsageError, match=r"optimizer\.clip was 0\.0 and is 1\.0"):
        run(tmp_path, optimizer__clip=1)


def test_runs_of_two_protocols_never_mix(tmp_path, monkeypatch):
    old = run(tmp_path / "old")
    monkeypatch.setattr(identity, "PROTOCOL", identity.PROTOCOL + 1)
    with pytest.raises(aj.UsageError, match="trained by protocol 1, and this is 2"):
        run(tmp_path / "old", seeds=3)
    assert len(settings_in(old, run(tmp_path / "new", first_seed=2))) == 2


def test_runs_under_an_amendment_are_not_pooled_with_those_before_it(tmp_path):
    old, new = (write_folder(tmp_path / str(seed), {"selu": 1.0}, seeds=[seed]) for seed in (0, 1))
    edit_info(new, lambda info: info["activations"]["selu"].update(amendments=["alpha_dropout"]))
    assert len(settings_in(*map(aj.load_study, (old, new)))) == 2
