"""The files of a report, as a browser, LaTeX and a spreadsheet meet them."""

import base64
import csv
import html
import os
import re
import shutil
import subprocess

import pytest

from activations_jax.errors import UsageError
from activations_jax.report.folders import write_report
from activations_jax.report.report import build_report
from activations_jax.study.results import load_results
from activations_jax.study.storage import read_table
from tests.work_folders import write_folder

NAMES = ["<b>a_b%</b>", "=1+1", r"$\bad{$|[a](b)", "_β*x^2"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    markup = "<script>alert(1)</script>"
    write_folder(
        folder,
        dict.fromkeys(NAMES, 1.0),
        layers=1,
        seeds=[0, 1],
        name=markup,
        command=markup,
        cautions={NAMES[0]: [markup]},
    )
    return write_report([folder])


def test_every_file_is_written(report):
    folder = report.path.parent
    assert read_table(folder / "summary.csv").activation.tolist() == NAMES
    assert report.path.read_text(encoding="utf-8") == report.html
    figures = {path.stem: path.read_bytes() for path in folder.glob("figures/*.pdf")}
    assert set(figures) == {"seeds", "trials", "learning_curves", "rate_and_time", "layers", "inputs"}
    assert all(pdf.startswith(b"%PDF") and b"/Type3" not in pdf for pdf in figures.values())


def test_names_stay_text_in_the_page_and_its_figures(report):
    assert not re.search("<b>|<script", report.html)
    text = html.unescape(re.sub("<[^>]*>", "", report.html))
    assert all(name in text for name in NAMES) and report.methods in text
    links = re.findall(r'(?:src|href)="([^"]*)"', report.html)
    assert all(link.startswith("data:") for link in links)
    pictures = [base64.b64decode(link.split(",")[1]) for link in links if "svg" in link[:20]]
    assert len(pictures) == 6
    assert all(b"a_b%" in svg and b"<b>" not in svg for svg in pictures)


def test_names_stay_text_in_a_spreadsheet_markdown_and_latex(report):
    with report.path.with_name("summary.csv").open(encoding="utf-8", newline="") as file:
        assert [row["activation"] for row in csv.DictReader(file)][:2] == ["<b>a_b%</b>", "'=1+1"]
    latex = report.path.with_name("summary.tex").read_text(encoding="utf-8")
    assert r"$<$b$>$a\_b\%$<$/b$>$ & 0.01" in latex

    markdown_it = pytest.importorskip("markdown_it")
    source = report.path.with_name("summary.md").read_text(encoding="utf-8")
    rendered = markdown_it.MarkdownIt().enable("table").render(source)
    assert re.findall("<tr>\n<td>(.*)</td>", rendered)[:4] == [html.escape(name) for name in NAMES]


def console_messages(page, profile):
    flags = [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
        "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
        "--enable-logging=stderr", "--dump-dom", f"--user-data-dir={profile}",
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    done = subprocess.run(
        ["chromium", *flags, page.as_uri()], capture_output=True, encoding="utf-8", timeout=200
    )
    assert "To reproduce" in done.stdout
    return [line for line in done.stderr.splitlines() if ":CONSOLE" in line]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_finds_no_error_and_nothing_to_fetch(report, tmp_path):
    # The page's security policy turns any attempt to fetch into a console error, as the second page shows.
    assert console_messages(report.path, tmp_path / "profile") == []
    fetching = tmp_path / "fetching.html"
    fetching.write_text(report.html.replace("</body>", '<img src="other.png"></body>'), encoding="utf-8")
    assert "other.png" in "".join(console_messages(fetching, tmp_path / "profile"))


def test_a_notebook_gets_a_fragment_that_styles_only_itself(report):
    fragment = report._repr_html_()
    assert not re.search("<(html|head|body|meta|title)[ >]", fragment)
    selectors = ",".join(re.findall(r"^(.*) \{.*\}$", fragment, re.MULTILINE)).split(",")
    assert len(selectors) > 5
    assert all(selector.strip().startswith(".aj-report") for selector in selectors)
    assert fragment.count("<img") == 6


def test_reading_writes_nothing_and_draws_nothing_unasked(tmp_path):
    files = set(write_folder(tmp_path, {"relu": 1.0}, seeds=[0]).rglob("*"))
    report = build_report(load_results(tmp_path))
    assert report.text.startswith("relu reached test accuracy")
    assert "page" not in vars(report)
    assert set(tmp_path.rglob("*")) == files
    with pytest.raises(UsageError, match="Cannot write the report"):
        report.write(tmp_path / "runs.csv")
