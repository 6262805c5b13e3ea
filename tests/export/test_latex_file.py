"""Formulas as LaTeX: what they say, and that pdflatex takes them."""

import shutil
import subprocess

import pytest

from activations_jax import functions
from activations_jax.export.exporting import export
from activations_jax.functions.formulas.typesetting import to_latex
from tests.export.specs_to_export import AWKWARD, RANDOM, WITH_SETTINGS


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("swish", r"x\,\sigma(\beta\,x)"),
        ("swish(beta=2)", r"x\,\sigma(2\,x)"),
        ("tanh(steepness=1/3)", r"\mathrm{tanh}\mathopen{}\left(\frac{1}{3}\,x\right)"),
        ("x-(1-x)+-x", "x - (1 - x) + (-x)"),
        ("-x**2*(-x)**3", r"-{x}^{2}\,{(-x)}^{3}"),
        ("(x**2)**x", "{({x}^{2})}^{x}"),
        ("2*3*x*(x+1)", r"2 \cdot 3\,x\,(x + 1)"),
        ("2*(1/x)", r"2 \cdot \frac{1}{x}"),
        ("x*(x>=0)", r"x \cdot \mathbf{1}\left[x \geq 0\right]"),
        ("2.5e-7**x", r"{(2.5 \times 10^{-7})}^{x}"),
        ("elu(2*x,alpha=learn(1))+elu(x)", r"\mathrm{elu}(2\,x; \alpha = p_{1}) + \mathrm{elu}(x)"),
        ("gated(x+1)", r"x_{1} \odot (x_{2} + 1)"),
        (
            "0 if x<0 or x>2 else x if x<1 else 1",
            r"\left\{\begin{array}{ll} 0 & \mbox{if } x < 0 \mbox{ or } x > 2 \\ x & \mbox{if } x < 1 \\ "
            r"1 & \mbox{otherwise} \end{array}\right.",
        ),
    ],
)
def test_it_reads_as_the_formula_does(spec, expected):
    assert to_latex(functions.get(spec)) == expected


def test_a_label_stays_text_and_parameters_are_explained():
    assert export(r"50% \bad{x}_1=x*learn(2,per=layer,above=1)", "latex").splitlines() == [
        r"\[ \mbox{50\% $\backslash$bad\{x\}\_1}(x) = x\,p_{1} \]",
        "where $p_{1}$ is learned per layer from $2$, and kept above $1$.",
    ]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_everything_compiles_without_a_package(tmp_path):
    labelled = ["β-Wave²=x*cos(x)", "波 & $#^~=relu", r"\end{document}}=relu"]
    specs = [*labelled, *functions.names(), *WITH_SETTINGS, *AWKWARD, *RANDOM]
    body = "\n\n".join(export(spec, "latex") for spec in specs)
    page = rf"\documentclass{{article}}\begin{{document}}{body}\typeout{{Reached the end}}\end{{document}}"
    (tmp_path / "all.tex").write_text(page, encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "Reached the end" in done.stdout, done.stdout[-2000:]
    assert "Missing character" not in (tmp_path / "all.log").read_text()
