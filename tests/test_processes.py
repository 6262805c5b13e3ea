"""Real processes: other device counts, several hosts, and kills."""

import functools
import os
import random
import socket
import time

import numpy as np
import pytest

import activations_jax as aj
from tests.studies import EQUATION, TEXT, arguments, assert_identical, finish, launch, run

KILLS = int(os.environ.get("ACTIVATIONS_JAX_TEST_KILLS", "3"))
NOISY = {"model__dropout": 0.2, "model__norm": "batch", "data__augment": True, "activations": "prelu"}
# An epoch is one step, so the history has each step's loss.
TEN_STEPS = NOISY | {"seeds": 1, "data__train_size": 64, "train__batch_size": 64, "train__epochs": 10}


ONE_STEP = {"seeds": 1, "train__steps_per_epoch": 1, "train__epochs": 10}
OTHER_TASKS = {
    "text": TEXT | ONE_STEP | {"model__dropout": 0.1, "activations": "swiglu"},
    # Among four devices, a batch of 20 puts the points that try the conditions at other places in each share.
    "equation": EQUATION | ONE_STEP | {"train__batch_size": 20, "optimizer__name": "sgd"},
}


def wait_for(condition, *processes):
    deadline = time.monotonic() + 200
    while not condition():
        if time.monotonic() > deadline or any(process.poll() is not None for process in processes):
            kill(*processes)
            pytest.fail("the study ended, or stalled, before it could be killed")
        time.sleep(0.01)


def kill(*processes):
    for process in processes:
        process.kill()
        process.communicate()


def assert_same_losses(first, second):
    first, second = (
        aj.load_study(each).history[["train_loss", "validation_loss"]] for each in (first, second)
    )
    assert len(first) % 10 == 0 and first.train_loss[9] < first.train_loss[0]
    np.testing.assert_allclose(first, second, atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [{}, {"model__name": "resnet", "model__width": 0.25, "optimizer__name": "sgd", "activations": "swish"}],
    ids=["mlp", "resnet"],
)
def test_one_device_agrees_with_four(tmp_path, model):
    process = launch(arguments(tmp_path / "one", **TEN_STEPS | model), devices=1)
    four = run(tmp_path / "four", **TEN_STEPS | model)
    finish(process)
    assert (four.info["devices"]["count"], aj.load_study(tmp_path / "one").info["devices"]["count"]) == (4, 1)
    assert_same_losses(tmp_path / "one", tmp_path / "four")


def test_eight_devices_take_a_share_of_the_runs_and_agree_with_one(tmp_path):
    changes = TEN_STEPS | {"seeds": 16, "train__batch_size": 63}
    finish(*(launch(arguments(tmp_path / str(count), **changes), count) for count in (1, 8)))
    assert aj.load_study(tmp_path / "8").info["grouping"] == {"prelu": 16}
    assert_same_losses(tmp_path / "1", tmp_path / "8")


def two_hosts(tmp_path, **changes):
    with socket.create_server(("127.0.0.1", 0)) as free:
        cluster = [f"--coordinator=127.0.0.1:{free.getsockname()[1]}", "--processes=2"]
    # The second host is given a folder of its own, to show that it needs none and writes none.
    return [
        launch([*arguments(folder, **changes), *cluster, f"--process-id={n}"], 2)
        for n, folder in enumerate([tmp_path / "two", tmp_path / "unused"])
    ]


@pytest.mark.parametrize("seeds", [1, 8], ids=["one batch", "whole runs"])
def test_two_hosts_agree_with_one_and_resume_after_a_kill(tmp_path, seeds):
    changes = TEN_STEPS | {"seeds": seeds, "train__diagnostics": seeds > 1}
    hosts = functools.partial(two_hosts, tmp_path, train__checkpoint_seconds=0, **changes)
    first, second = hosts()
    wait_for(lambda: any(tmp_path.glob("two/checkpoints/unfinished/*/[34]")), first, second)
    kill(second, first)
    assert not (tmp_path / "two/runs.csv").exists()
    finish(*hosts())
    assert aj.load_study(tmp_path / "two").info["devices"]["hosts"] == 2
    assert aj.load_study(tmp_path / "two").info["grouping"] == {"prelu": seeds}
    assert not (tmp_path / "unused").exists()
    assert_same_losses(tmp_path / "two", run(tmp_path / "one", **changes).workdir)


def test_sigterm_to_one_host_stops_both_with_a_checkpoint(tmp_path):
    first, second = two_hosts(tmp_path, train__epochs=100_000, train__checkpoint_seconds=1)

    def steps():
        return [int(path.name) for path in tmp_path.glob("two/checkpoints/*/*/*") if path.name.isdigit()]

    wait_for(steps, first, second)
    before = max(steps())
    second.terminate()  # the host that writes nothing
    try:
        outputs = [process.communicate(timeout=100)[0] for process in (first, second)]
    finally:
        first.kill()
        second.kill()
    assert (first.returncode, second.returncode) == (143, 143), outputs
    assert max(steps()) > before


def test_killed_at_random_moments_a_study_ends_as_if_left_alone(tmp_path):
    changes = NOISY | {"activations": "prelu,gcu", "train__epochs": 12 * KILLS, "train__diagnostics": True}
    changes |= {"seeds": 3, "optimizer__learning_rates": "0.003,0.01", "optimizer__tuning_trials": 5}
    words = arguments(tmp_path / "killed", train__checkpoint_seconds=0, **changes)
    moments = random.Random(0)

    def checkpoints():
        return {name for _, names, _ in os.walk(tmp_path / "killed") for name in names if name.isdigit()}

    for _ in range(KILLS):
        before, process = checkpoints(), launch(words, devices=4)
        wait_for(lambda before=before: checkpoints() - before, process)
        time.sleep(moments.uniform(0, 0.6))
        assert process.poll() is None
        kill(process)
    assert_identical(run(tmp_path / "alone", **changes).workdir, run(tmp_path / "killed", **changes).workdir)


@pytest.mark.parametrize("changes", OTHER_TASKS.values(), ids=OTHER_TASKS)
def test_text_and_equations_resume_after_a_kill_and_agree_between_one_device_and_four(tmp_path, changes):
    process = launch(arguments(tmp_path / "killed", train__checkpoint_seconds=0, **changes), devices=4)
    wait_for(lambda: any(tmp_path.glob("killed/checkpoints/unfinished/*/[2-5]")), process)
    kill(process)
    assert not (tmp_path / "killed/runs.csv").exists()
    one = launch(arguments(tmp_path / "one", **changes), devices=1)
    assert_identical(run(tmp_path / "alone", **changes).workdir, run(tmp_path / "killed", **changes).workdir)
    finish(one)
    assert_same_losses(tmp_path / "one", tmp_path / "alone")
