"""The report on one study, or on several settings. Each part is made when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from activations_jax.errors import UsageError
from activations_jax.report.comparison import Comparison, conclude, find_spec
from activations_jax.report.headline import headline, notes
from activations_jax.report.markup import Table, wrap
from activations_jax.report.published_gaps import published_table
from activations_jax.report.summaries import count_table, count_verdicts, summary_table
from activations_jax.study.config import plain
from activations_jax.study.identity import differences, setting
from activations_jax.study.results import Results, merge_by_setting
from activations_jax.study.storage import write_atomically, write_table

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
        tables = {"counts": count_table(self.counts, [first, *others])}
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
            blocks += [wrap(title)] * (len(self.settings) > 1)
            blocks += [
                wrap(headline(comparison)),
                table.text(),
                "\n".join(map(wrap, [table.caption, *notes(comparison)])),
            ]
            if published := published_table(comparison):
                blocks += [published.text(), wrap(published.caption)]
        if len(self.settings) > 1:
            blocks += [wrap(self.headline), self.tables["counts"].text()]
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

    def write(self, folder: Path, fix: str = "Name another folder with --out.") -> None:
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
            raise UsageError(f"Cannot write the report in {folder}: {error.strerror}. {fix}") from error
        self.path = folder / "report.html"


def build_report(results: Results | Sequence[Results], baseline: str | None = None) -> Report:
    """The report on loaded work folders. It writes nothing."""
    first, *others = studies = merge_by_setting([results] if isinstance(results, Results) else results)
    comparisons = [conclude(first, baseline)]
    baseline = find_spec(comparisons[0].baseline, first)
    for study in others:
        if baseline not in study.entries:
            raise UsageError(
                f"{study.workdir} did not try the baseline {baseline!r}. "
                "Name one that every folder has with --baseline, or leave that folder out."
            )
        comparisons.append(conclude(study, baseline))
    return Report(dict(zip(_titles(studies), comparisons, strict=True)))


def _titles(studies: list[Results]) -> list[str]:
    records = [study.record for study in studies]
    if len(records) == 1:
        return [records[0].name]
    # A few of the differences are enough to recognise a setting; the page gives each in full.
    differing = dict.fromkeys(key for one in records for other in records for key in differences(one, other))
    keys = sorted(differing, key=lambda key: (key.endswith("checksum"), not key.endswith(".name")))[:3]
    titles = []
    for number, study in enumerate(studies, 1):
        values = plain(study.record.config) | setting(study.record)
        shown = (
            f"{key}={values[key]}" if key in values else f"{key} as in {study.workdir.name}" for key in keys
        )
        titles.append(f"{number}. {study.record.name} ({', '.join(shown)})")
    return titles
