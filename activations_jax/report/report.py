"""The report on one study, or on several settings. Each part is made when it is first asked for."""

import hashlib
import os
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.report.comparison import Comparison, conclude
from activations_jax.report.markup import Table
from activations_jax.report.published import published_table
from activations_jax.report.tables import count_table, count_verdicts, summary_table
from activations_jax.report.wording import headline, notes
from activations_jax.study.atomic import write_atomically
from activations_jax.study.merging import differing_keys, merge_by_setting
from activations_jax.study.results import Results, load_results
from activations_jax.study.tables import write_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from activations_jax.report.page import Page


@dataclass(eq=False, repr=False)
class Report:
    settings: dict[str, Comparison]
    """By a title that tells each setting from the others."""
    path: Path | None = None
    """report.html, once it has been written."""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The table of summary.csv. With several settings it has a `setting` column too."""
        tables = [comparison.summary for comparison in self.settings.values()]
        if len(tables) == 1:
            return tables[0]
        titled = [table.assign(setting=title) for title, table in zip(self.settings, tables, strict=True)]
        return pd.concat(titled, ignore_index=True)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """For each activation, the number of settings with each verdict."""
        return count_verdicts(list(self.settings.values()))

    @cached_property
    def headline(self) -> str:
        first, *others = self.settings.values()
        if not others:
            return headline(first)
        tallies = [
            f"{row.activation} was better in {row.better}, inconclusive in {row.inconclusive} "
            f"and worse in {row.worse}" + (f" (untested in {row.untested})" if row.untested else "")
            for row in self.counts.itertuples()
        ]
        answer = "; ".join(tallies) or "no other activation was tried"
        return f"Against {first.baseline} in {len(self.settings)} settings, {answer}."

    @cached_property
    def tables(self) -> dict[str, Table]:
        """By the stem of their files."""
        first, *others = self.settings.values()
        if not others:
            published = published_table(first)
            return {"summary": summary_table(first, narrow=True)} | (
                {"published": published} if published else {}
            )
        tables = {"counts": count_table(self.counts, first.baseline)}
        for number, (title, comparison) in enumerate(self.settings.items(), 1):
            table = summary_table(comparison, narrow=True)
            tables[f"summary_{number}"] = replace(table, caption=f"{title}. {table.caption}")
        return tables

    @cached_property
    def text(self) -> str:
        """The headline and the table, for a terminal."""
        blocks = []
        for title, comparison in self.settings.items():
            table = summary_table(comparison, narrow=True)
            blocks += [_wrap(title)] * (len(self.settings) > 1)
            blocks += [
                _wrap(headline(comparison)),
                table.text(),
                "\n".join(map(_wrap, [table.caption, *notes(comparison)])),
            ]
            if published := published_table(comparison):
                blocks += [published.text(), _wrap(published.caption)]
        if len(self.settings) > 1:
            blocks += [_wrap(self.headline), self.tables["counts"].text()]
        return "\n\n".join(blocks)

    @cached_property
    def page(self) -> "Page":
        from activations_jax.report.page import Page  # matplotlib loads only when something is drawn

        return Page(self.headline, self.settings, self.tables.get("counts"))

    @property
    def figures(self) -> dict[str, "Figure"]:
        """By the stem of their files."""
        return {name: drawing.figure for name, drawing in self.page.drawings.items()}

    @cached_property
    def html(self) -> str:
        return self.page.html(whole=True)

    def _repr_html_(self) -> str:
        return self.page.html(whole=False)

    def __repr__(self) -> str:
        return self.text

    def write(self, folder: Path) -> None:
        from activations_jax.report.style import render

        try:
            write_table(self.summary, folder / "summary.csv")
            if len(self.settings) > 1:
                write_table(self.counts, folder / "counts.csv")
            for stem, table in self.tables.items():
                write_atomically(folder / f"{stem}.md", table.markdown().encode("utf-8"))
                write_atomically(folder / f"{stem}.tex", table.latex().encode("utf-8"))
            write_atomically(folder / "report.html", self.html.encode("utf-8"))
            for stem, figure in self.figures.items():
                write_atomically(folder / "figures" / f"{stem}.pdf", render(figure, "pdf"))
        except OSError as error:
            raise UsageError(
                f"Cannot write the report in {folder}: {error.strerror}. Name another folder with --out."
            ) from error
        self.path = folder / "report.html"


def build_report(results: Results | Sequence[Results], baseline: str | None = None) -> Report:
    """The report on loaded work folders. It writes nothing."""
    first, *others = studies = merge_by_setting([results] if isinstance(results, Results) else results)
    comparisons = [conclude(first, baseline)]
    baseline = comparisons[0].baseline
    for study in others:
        if baseline not in study.activations:
            raise UsageError(
                f"{study.workdir} did not try the baseline {baseline!r}. "
                "Name one that every folder has with --baseline, or leave that folder out."
            )
        comparisons.append(conclude(study, baseline))
    return Report(dict(zip(_titles(studies), comparisons, strict=True)))


def write_report(
    folders: str | Path | Sequence[str | Path], baseline: str | None = None, out: str | Path | None = None
) -> Report:
    """Write the report into `out`: by default the one work folder, or a new folder beside several."""
    given = [Path(folders)] if isinstance(folders, str | Path) else [Path(folder) for folder in folders]
    distinct = {folder.resolve(): folder for folder in given}
    if not distinct:
        raise UsageError("Name at least one work folder to report on.")
    report = build_report([load_results(folder) for folder in distinct.values()], baseline)
    if out is None and len(distinct) == 1:
        out = given[0]
    elif out is None:
        digest = hashlib.sha256(b"\0".join(sorted(map(os.fsencode, distinct)))).hexdigest()
        out = next(iter(distinct)).parent / f"report-{digest[:8]}"
    elif (Path(out) / "study.json").exists() and list(distinct) != [Path(out).resolve()]:
        raise UsageError(
            f"{out} is a work folder, whose own report this would replace. Name another with --out."
        )
    elif not (Path(out) / "report.html").exists():
        for stem in ("summary", *report.tables):
            if any(Path(out).glob(f"{stem}.*")):
                raise UsageError(
                    f"{out} has a {stem} file that is not from a report. Name another with --out."
                )
    report.write(Path(out))
    return report


def _titles(studies: list[Results]) -> list[str]:
    if len(studies) == 1:
        return [studies[0].info["name"]]
    # A few of the differences are enough to recognise a setting; the page gives each in full.
    keys = sorted(
        differing_keys(studies), key=lambda key: (key.endswith("checksum"), not key.endswith(".name"))
    )
    titles = []
    for number, study in enumerate(studies, 1):
        differences = ", ".join(f"{key}={study.info['setting'].get(key)}" for key in keys[:3])
        titles.append(f"{number}. {study.info['name']} ({differences})")
    return titles


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False, break_long_words=False)
