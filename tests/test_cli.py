import contextlib
import io
import shlex
import shutil
import subprocess
import sys

import pytest

import activations_jax as aj
from activations_jax.cli import main
from tests.studies import FIXTURES, arguments, assert_identical


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--config.activations=relu,mihs", "Did you mean mish"),
        ("--config.activations=relu,ReLU", "relu twice"),
        ("--config.activations=1/2x", "* is missing"),
        ("--config.activations=A=relu,A=tanh", "A twice"),
        ("--config.activations=1/x", "no initial scale"),
        ("--config.model.name=mpl", "Did you mean mlp"),
        ("--config.data.name=mnsit", "Did you mean mnist"),
        ("--config.optimizer.betas=0.9", "two numbers"),
        ("--config.train.epoch=3", "Did you mean train.epochs"),
        ("--config.train=3", "Unknown config key"),
        ("config.seeds=3", "Did you mean --config.seeds=3"),
        ("--seeds=3", "Did you mean --config.seeds=3"),
        ("--config.seeds=2.5", "seeds is '2.5', and must be a whole number"),
        ("--config.seeds=1e9", "at most 100,000"),
        ("--config.optimizer.learning_rates=0.1,nan", "must be a number"),
        ("--config.data.augment=maybe", "True or False"),
        ("--config.model.dropout=1", "model.dropout is 1.0"),
        ("--config=quikstart", "Did you mean quickstart"),
        ("--config=quickstart:fast", "no presets"),
        ("--config=absent.py", "Cannot read"),
        ("--config.data.name=mnist --config.data.path=.", "train-images"),
        (
            "--config.model.hidden=8,8 --config.model.dense_activation=studied,relu,relu",
            "lists 3 activations",
        ),
        ("--config.model.dense_activation=tanh --config.activations=relu,gcu", "nothing to compare"),
        ("--config.model.name=resnet --config.model.variant=small", "20, 32, 56"),
        ("--config.train.batch_size=4000", "the training split has 1150"),
        ("--config.train.metric=rmse", "does not suit classification"),
        ("--config.train.output_activation=tanh", "train.loss=squared_error"),
        ("--config.optimizer.name=rprop", "train.batch_size=0"),
        ("--config.model.hidden=1000000,1000000", "Lower model.hidden"),
        ("--config.data.ignore=id", "data.ignore names a table's columns"),
        ("--processes=2", "together"),
    ],
)
def test_a_mistake_is_named_before_any_training(tmp_path, monkeypatch, capsys, words, message):
    monkeypatch.chdir(tmp_path)
    assert main([*arguments("study"), *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "study/runs.csv").exists()


def test_a_users_config_runs_and_the_recorded_command_repeats_it(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import activations_jax as aj\n"
        "def get_config():\n"
        "    config = aj.load_config('quickstart')\n"
        "    config.activations = ['relu', 'max(x, sin(learn(1) * x))']\n"
        "    config.train.epochs = 2\n"
        "    return config\n"
    )
    assert (
        main(["run", "--config", "mine.py", "--config.seeds", "2", "--config.data.augment", "--workdir=a"])
        == 0
    )
    printed = capsys.readouterr()
    assert "baseline" in printed.out and "report.html" in printed.out and "100%" in printed.err
    assert main([*shlex.split(aj.load_study("a").info["command"])[1:], "--workdir=b"]) == 0
    assert_identical("a", "b")
    assert main(["report", "a", "--baseline=max(x,sin(learn(1)*x))", "--out=other"]) == 0
    assert (tmp_path / "other/report.html").exists()


def test_a_users_config_with_a_bundled_ones_name_is_used(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "quickstart.py").write_text(
        "def get_config(preset):\n    return {'model.dropout': float(preset)}\n"
    )
    assert main([*arguments("study"), "--config=quickstart.py:0.25"]) == 0
    info = aj.load_study("study").info
    assert info["config"]["model"]["dropout"] == 0.25
    assert "--config.model.dropout=0.25" in info["command"] and "--config=" not in info["command"]


def test_the_commands_about_one_function(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import activations_jax as aj\nwrong = aj.define(lambda x: x * x, derivative=lambda x: -2 * x)\n"
    )
    for words, status, printed in [
        ("list", 0, "x*cos(x)"),
        ("describe mish", 0, "0.30884"),
        ("check relu", 0, "relu passes all"),
        ("check mine.py:wrong", 1, "FAIL  derivative"),
        ("plot relu,gcu x*cos(2*x) --out=curves.svg", 0, "curves.svg"),
        ("xor gcu --out=regions.png", 0, "4 of 4"),
    ]:
        assert main(words.split()) == status
        assert printed in capsys.readouterr().out
    assert (tmp_path / "curves.svg").exists() and (tmp_path / "regions.png").exists()


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_commands_print_to_a_stream_that_lacks_their_characters(tmp_path, monkeypatch, encoding):
    folder = shutil.copytree(FIXTURES / "format_1", tmp_path / "結果")
    monkeypatch.setattr("activations_jax.report.report.Report.write", lambda *_: None)  # drawing is slow
    for words, status, printed in [
        (["list"], 0, "x*cos(x)"),
        (["describe", "relu"], 0, "are sought for |x| <= "),
        (["describe", "tanh"], 0, "sigmaw"),
        (["report", str(folder)], 0, "baseline"),
        (["report", str(folder / "absent")], 2, r"\u7d50\u679c"),
    ]:
        stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
        with contextlib.redirect_stdout(stream), contextlib.redirect_stderr(stream):
            assert main(words) == status
        text = stream.buffer.getvalue().decode(encoding)
        assert printed in text and (status or "\\u" not in text)


def test_importing_loads_only_the_functions_and_starts_no_backend():
    script = (
        "import sys, jax, activations_jax.cli\n"
        "assert not {'flax', 'optax', 'pandas', 'matplotlib', 'ml_collections'} & set(sys.modules)\n"
        "jax.config.update('jax_num_cpu_devices', 3)\n"  # which JAX refuses once a backend has started
    )
    subprocess.run([sys.executable, "-c", script], check=True)
