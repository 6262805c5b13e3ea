import re
import shlex
import sys
import types
from collections import Counter
from pathlib import Path

import pytest

from activations_jax import cli
from activations_jax.study.config import Settings, flat

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(page):
    """`python` and `sh` blocks run, and a `text` block is their output. `bash` needs more than a test has."""
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(r"^```(python|sh|text)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run_commands(block):
    for line in block.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True)
        assert program == "activations-jax"
        assert cli.main(words) == line.endswith("# fails"), line


@pytest.mark.parametrize("page", list(filter(examples, PAGES)))
def test_the_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)  # a Flax class looks its module up
    for kind, block in examples(page):
        if kind == "python":
            exec(compile(block, page, "exec"), vars(module))
        elif kind == "sh":
            run_commands(block)
        else:
            assert set(block.splitlines()) - {"..."} <= set(capsys.readouterr().out.splitlines())


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")):
        target = PAGES[page].parent / (file or page)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


def test_every_config_key_is_documented():
    text = PAGES["config.md"].read_text(encoding="utf-8")
    assert [key for key in flat(Settings()) if f"`{key}`" not in text] == []


def test_the_architecture_page_names_real_files_and_no_two_files_share_a_name():
    package, text = ROOT / "activations_jax", PAGES["architecture.md"].read_text(encoding="utf-8")
    for name in re.findall(r"`([\w/]+(?:\.py|/))`", text.partition("| Variable |")[0]):
        assert (ROOT / name).exists() or any(package.rglob(name.rstrip("/"))), name
    names = Counter(path.name for path in package.rglob("*.py") if path.name != "__init__.py")
    assert [name for name in names if names[name] > 1] == []
