"""The command, and what can be seen in a module's source without PyTorch."""

import ast
import os
import tokenize
from pathlib import Path

import pytest

from activations_jax import cli
from activations_jax.export.exporting import export


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("spec", "result"),
    [
        ("x*sigmoid(x)", "F.silu(x)"),
        ("max(0,x)", "F.relu(x)"),
        ("LeakyReLU(0.2)", "F.leaky_relu(x, 0.2)"),
        ("hard_silu", "F.hardswish(x)"),
        ("glu", "F.glu(x, self.dim)"),
        ("swish(beta=2)", "x * torch.sigmoid(2 * x)"),
        ("Wave=x*cos(2*x)", "x * torch.cos(2 * x)"),
        ("abs(x)", "torch.where(x > 0, x, -x)"),
        ("min(x,2)", "torch.where(x <= 2, x, 2)"),
        ("tanh_exp", "x * torch.tanh(torch.exp(x.clamp(max=40)))"),
        ("log(x) if x>1 else x-1", "torch.where(x > 1, torch.log(torch.where(x > 1, x, 1)), x - 1)"),
    ],
)
def test_it_is_what_a_person_would_write(spec, result):
    source = export(spec, "torch")
    assert source.endswith(f"def forward(self, x):\n        return {result}")
    imports = [line for line in source.splitlines() if line.startswith(("import", "from"))]
    assert imports == ["import torch", *["import torch.nn.functional as F"] * ("F." in result)]


def test_a_kink_that_cannot_be_matched_is_named_in_the_module():
    # The one inequality would have to give up its tie at the kink at 0, and keep it at the jump at 2.
    assert "differs from activations-jax for x = 0." in export("x if x*(x-1)*(x-2)>=0 else 0", "torch")


@pytest.mark.parametrize(
    "label", ['a""" + print("b") + """', "coding: utf-7", "a\\", "a\nimport os", "β\0\u202e"]
)
def test_a_label_stays_a_comment(label):
    assert cli.main(["export", f"{label}=relu", "--to=torch", "--out=labelled.py"]) == 0
    with tokenize.open("labelled.py") as file:
        assert file.encoding == "utf-8"
        source = file.read()
    assert ast.dump(ast.parse(source)) == ast.dump(ast.parse(export("relu", "torch")))
    assert ast.literal_eval(source.splitlines()[2].removeprefix("# Label: ")) == " ".join(label.split())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("swish(beta=[1,2]) --to=torch", "is a sweep of 2 activations"),
        ("mine.py:wave --to=torch", "is a function in Python"),
        ("Wave=mine.py:wave --to=latex", "is a function in Python"),
        ("sparsemax --to=torch", "mixes the elements along an axis"),
        ("x*softmax(x) --to=torch", "mixes the elements along an axis"),
        ("gated(swish,axis=0) --to=torch", "halves one axis and learns along another"),
        ("relu,tanh --to=torch", "One activation is expected"),
        ("relu --to=pytorch", "Did you mean torch?"),
        ("relu --to=torch --out=.", "must name an ordinary file"),
        ("relu --to=torch --out=new/", "must name an ordinary file"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(arguments, cause, capsys):
    Path("mine.py").write_text("def wave(x):\n    return x\n")
    spec, *options = arguments.split()
    assert cli.main(["export", spec, "--out=mine.py", *options]) == 2
    assert cause in capsys.readouterr().err
    assert Path("mine.py").read_text() == "def wave(x):\n    return x\n"


def test_out_gets_what_would_be_printed_even_through_a_link(capsys):
    Path("link.py").symlink_to("real.py")
    for arguments in [["relu", "--out=real.py"], ["tanh", "--out=link.py"], ["tanh"]]:
        assert cli.main(["export", *arguments, "--to=torch"]) == 0
    assert capsys.readouterr().out == "Wrote real.py\nReplaced link.py\n" + Path("real.py").read_text()
    assert Path("link.py").is_symlink()


def test_a_failed_write_leaves_the_old_file(monkeypatch, capsys):
    def full(_):
        raise OSError("No space left on device")

    Path("old.py").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert cli.main(["export", "relu", "--to=torch", "--out=old.py"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"old.py": "old"}
