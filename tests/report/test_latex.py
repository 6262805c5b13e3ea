import re
import shutil
import subprocess

import pytest

from activations_jax.report.folders import write_report
from activations_jax.report.latex import latex_table
from activations_jax.report.latex_text import escape
from tests.work_folders import write_folder

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


def compiled(folder, body, preamble=""):
    """The log of a two-column article."""
    start = rf"\documentclass[twocolumn]{{article}}{preamble}\begin{{document}}"
    (folder / "paper.tex").write_text(f"{start}\n{body}\n\\end{{document}}", encoding="ascii")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, input=b""
    )
    log = (folder / "paper.log").read_text(encoding="latin-1")
    assert done.returncode == 0 and "Missing character" not in log, log[-3000:]
    return log


@needs_latex
def test_a_page_of_two_columns_takes_the_table_and_two_figures_as_they_are(tmp_path):
    skills = {"relu": 2.0, "Λ_β%": 1.9, "prelu": 2.1}
    write_folder(
        tmp_path, skills, scales=[1.0], rates=[0.01], layers=0, cautions={"prelu": ["it is 100% odd"]}
    )
    write_report(tmp_path)
    figures = "".join(
        rf"\begin{{figure}}\includegraphics[width=\columnwidth]{{figures/{name}}}\caption{{A}}\end{{figure}}"
        for name in ("seeds", "learning_curves")
    )
    log = compiled(tmp_path, rf"Text.\input{{summary}}{figures}", r"\usepackage{graphicx}")
    assert "Overfull" not in log and ".600pk" not in log and log.count("<use figures/") == 2
    (caption,) = re.findall(
        r"\\contentsline \{table\}.*", (tmp_path / "paper.aux").read_text(encoding="ascii")
    )
    assert "trained with Adam for 5 epochs on 5 seeds" in caption and r"it is 100\% odd" in caption


@needs_latex
def test_any_text_compiles_without_a_package_alone_or_in_a_float_or_a_box(tmp_path):
    everything = "".join(
        map(chr, [*range(0x500), *range(0x1E00, 0x2300), 0x4E2D, 0xD800, 0xFB01, 0x1D6FD, 0x1F600])
    )
    labels = ["[1]", "*", "x\n\ny", r"\end{tabular}", "^^M", *re.findall(".{1,40}", everything, re.DOTALL)]
    table = latex_table(["[a]", "#1"], [[label, label] for label in labels], "one\n\\two #1 }", labels)
    (tmp_path / "t.tex").write_text(table, encoding="ascii")
    log = compiled(tmp_path, r"\input{t}\begin{table}\input{t}\caption{Mine}\end{table}\mbox{\input{t}}")
    assert ".600pk" not in log  # no bitmap font
    assert (tmp_path / "paper.aux").read_text(encoding="ascii").count(r"\contentsline {table}") == 2


@needs_latex
def test_decimal_points_and_verdicts_line_up_on_the_page(tmp_path):
    cells = [
        "+0.5 [−10.25, +1.5] worse",
        "−1,012.125 [+1.5, +100.75] better",
        "3.0 [0.1, 4.2e−05] inconclusive",
    ]
    table = latex_table(["Setting", "A heading"], [["a", cell] for cell in [*cells, "cannot serve", ""]])
    marked = re.sub(r"(?<=\d)\.(?=\d+(?![\dp}]))|(?=worse|better|inconclusive)", r"\\place \g<0>", table)
    log = compiled(tmp_path, "Text." + marked, r"\def\place{\pdfsavepos\write-1{at \the\pdflastxpos}}")
    places = re.findall(r"^at (\d+)$", log, re.MULTILINE)
    assert len(places) == 12 and places == places[:4] * 3


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("βΩΑ", r"$\beta$$\Omega$A"),
        ("ά e\u0301 ß", r"$\acute{\alpha}$ \'{e} \ss{}"),
        ("x² µ", r"x\textsuperscript{2} {$\mu$}"),
        ("a--b 中", "a-{}-b [U+4E2D]"),
    ],
)
def test_characters_keep_their_meaning(text, latex):
    assert escape(text) == latex
