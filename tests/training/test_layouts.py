"""How runs are shared among the four devices of these tests."""

import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest

import activations_jax as aj
from activations_jax.api import make_runner
from activations_jax.models.layers.feature_maps import cores
from activations_jax.study import compiler
from activations_jax.study.runner import Runner
from activations_jax.study.schedule import Schedule
from activations_jax.training import capacity, step
from activations_jax.training.devices import Layout
from activations_jax.training.programs import Programs
from tests.studies import EQUATION, TEXT, arguments, assert_identical, run, settings

RESNET = {"model__name": "resnet", "model__width": 0.25, "data__augment": True}
TUNED = {"seeds": 5, "optimizer__learning_rates": "0.003,0.01,0.03", "train__epochs": 6}


def layout_of(tmp_path, **changes):
    plan = make_runner(aj.load_config(None, settings(changes)), tmp_path).plan
    (candidate,) = plan.candidates.values()
    return candidate.capacity.layouts()[candidate.capacity.group_size([plan.settings.seeds])]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"seeds": 8}, Layout(4, 2)),
        ({"seeds": 8, "train__batch_size": 31}, Layout(4, 2)),
        ({"seeds": 3}, Layout(3, 1)),
        ({"seeds": 2}, Layout(2, 1)),
        ({"seeds": 2, "model__hidden": "2048,2048", "train__batch_size": 512}, Layout(4, 1, True)),
        ({"seeds": 1}, Layout(4, 1, True)),
        ({"seeds": 1, "train__batch_size": 30}, Layout(3, 1, True)),
        ({"seeds": 1, "train__batch_size": 31}, Layout(1, 1)),
    ],
)
def test_the_batch_is_split_only_where_runs_are_too_few(tmp_path, changes, expected):
    assert layout_of(tmp_path, **changes) == expected


def test_a_run_too_large_for_a_device_is_split_or_leaves_others_their_memory(tmp_path, monkeypatch):
    changes = {"seeds": 8, "model__hidden": "1024,1024"}
    with monkeypatch.context() as patch:
        patch.setattr(capacity, "total_memory", lambda: 150e6)
        assert layout_of(tmp_path, **changes).devices == 2
    monkeypatch.setattr(capacity, "device_memory", lambda _: 30e6)
    assert layout_of(tmp_path, **changes).splits_batch


def test_each_device_holds_its_own_runs():
    layout, runs = Layout(4, 2), np.arange(24).reshape(8, 3)
    spread = layout.spread(runs)
    assert {shard.device.id: np.ravel(shard.data)[0] for shard in spread.addressable_shards} == {
        device: 6 * device for device in range(4)
    }
    np.testing.assert_array_equal(layout.fetch(spread), runs)


@pytest.mark.parametrize(
    "changes",
    [
        {"model__hidden": "13,7", "model__dropout": 0.2, "model__norm": "batch", "activations": "rrelu"},
        RESNET | {"data__train_size": 64, "train__batch_size": 32, "activations": "mish"},
        TEXT | {"train__steps_per_epoch": 5},
        EQUATION | {"train__steps_per_epoch": 5},
    ],
    ids=["mlp", "resnet", "text", "equation"],
)
def test_a_run_does_not_depend_on_its_device_or_its_place_there(tmp_path, changes):
    first, moved = (run(tmp_path / str(seed), seeds=8, first_seed=seed, **changes) for seed in (0, 3))
    assert list(first.info["grouping"].values()) == [8]
    first, moved = (each.history.query("3 <= seed < 8").reset_index(drop=True) for each in (first, moved))
    assert first.train_loss.nunique() == 10
    pd.testing.assert_frame_equal(
        first.drop(columns="seconds"), moved.drop(columns="seconds"), check_exact=True
    )


def test_idle_devices_train_ahead_of_tuning_and_change_no_result(tmp_path, monkeypatch):
    groups, train_group = [], Runner._train_group
    monkeypatch.setattr(Runner, "_train_group", lambda *given: groups.append(0) or train_group(*given))
    ahead, groups_ahead = run(tmp_path / "ahead", **TUNED), len(groups)
    monkeypatch.setattr(Schedule, "_likely", lambda *_: [])
    plain = run(tmp_path / "plain", **TUNED)
    assert groups_ahead < len(groups) - groups_ahead
    assert_identical(ahead.workdir, plain.workdir)
    assert len(pd.read_csv(tmp_path / "ahead/runs.csv")) == len(plain.runs)


def test_the_next_activation_compiles_while_this_one_trains(tmp_path, monkeypatch):
    compiled, train_group = threading.Semaphore(0), Runner._train_group

    def programs(*given):
        made = Programs(*given)
        compiled.release()
        return made

    def once_both_are_compiled(*given):
        monkeypatch.setattr(Runner, "_train_group", train_group)
        assert compiled.acquire(timeout=120) and compiled.acquire(timeout=120)
        return train_group(*given)

    monkeypatch.setattr(compiler, "Programs", programs)
    monkeypatch.setattr(Runner, "_train_group", once_both_are_compiled)
    assert len(run(tmp_path, activations="relu,tanh").runs) == 4
    assert not compiled.acquire(blocking=False)


def test_an_equation_learns_alike_in_pieces(tmp_path, monkeypatch):
    changes = EQUATION | {"train__batch_size": 774, "train__steps_per_epoch": 5, "optimizer__name": "sgd"}
    in_three = run(tmp_path / "pieces", **changes).history.train_loss
    monkeypatch.setattr(step, "on_cpu", lambda: False)
    np.testing.assert_allclose(in_three, run(tmp_path / "whole", **changes).history.train_loss, rtol=1e-5)


def test_the_command_line_makes_a_device_of_each_core_that_it_has_a_run_for(tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if name not in ("JAX_NUM_CPU_DEVICES", "XLA_FLAGS")
    }
    for seeds in (1, 3):
        words = [sys.executable, "-m", "activations_jax", *arguments(tmp_path / str(seeds), seeds=seeds)]
        subprocess.run(words, env=environment | {"JAX_PLATFORMS": "cpu"}, check=True, capture_output=True)
        assert aj.load_study(tmp_path / str(seeds)).info["devices"]["count"] == min(seeds, cores())
