"""SIGTERM in this process. `tests/test_processes.py` sends it to two hosts."""

import itertools
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

import activations_jax as aj
from activations_jax.study.workfolder import WorkFolder
from activations_jax.training.programs import Programs
from tests.studies import assert_identical, run


@pytest.fixture(autouse=True)
def received():
    """The signals that reach the program's own handler."""
    numbers = []
    previous = signal.signal(signal.SIGTERM, lambda number, _: numbers.append(number))
    yield numbers
    signal.signal(signal.SIGTERM, previous)


def signal_during(monkeypatch, owner, method, call):
    """Returns a list that gets the last argument of each call."""
    real, count, arguments = getattr(owner, method), itertools.count(1), []

    def signalled(*given):
        arguments.append(given[-1])
        if next(count) == call:
            signal.raise_signal(signal.SIGTERM)
        return real(*given)

    monkeypatch.setattr(owner, method, signalled)
    return arguments


def test_no_step_is_lost_or_repeated(tmp_path, monkeypatch, received):
    handler, steps = signal.getsignal(signal.SIGTERM), signal_during(monkeypatch, Programs, "train", call=3)
    with pytest.raises(SystemExit) as stopped:
        run(tmp_path / "stopped", train__epochs=4)
    assert stopped.value.code == 143 and received == [signal.SIGTERM]
    assert signal.getsignal(signal.SIGTERM) is handler
    run(tmp_path / "stopped", train__epochs=4)
    epoch = steps[2]
    assert steps == [0, 0, epoch, 0, 2 * epoch, 3 * epoch]  # each start warms up with a step 0
    assert_identical(tmp_path / "stopped", run(tmp_path / "whole", train__epochs=4).workdir)


@pytest.mark.parametrize("activations", ["relu", "relu,tanh"], ids=["the last", "with more to come"])
def test_runs_that_have_just_finished_are_saved(tmp_path, monkeypatch, activations):
    signal_during(monkeypatch, WorkFolder, "add", call=1)
    with pytest.raises(SystemExit):
        run(tmp_path, activations=activations)
    assert aj.load_study(tmp_path).runs.activation.tolist() == ["relu", "relu"]
    assert not list(tmp_path.glob("checkpoints/unfinished/*"))


def test_a_program_that_ignores_the_signal_goes_on(tmp_path, monkeypatch):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal_during(monkeypatch, Programs, "train", call=2)
    assert len(run(tmp_path).runs) == 2


def test_a_study_runs_outside_the_main_thread(tmp_path):
    with ThreadPoolExecutor(1) as thread:
        assert len(thread.submit(run, tmp_path).result().runs) == 2
