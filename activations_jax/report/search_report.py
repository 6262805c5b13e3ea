"""The report on a search: its course and its finalists, before the study that gives the verdicts."""

import dataclasses
from functools import cached_property
from typing import TYPE_CHECKING

from activations_jax.report.comparison import Comparison
from activations_jax.report.markup import Table, wrap
from activations_jax.report.numbers import counted, number
from activations_jax.report.study_report import Report
from activations_jax.study.search.search_folder import CANDIDATES, SearchRecord
from activations_jax.study.storage import read_table

if TYPE_CHECKING:
    from activations_jax.report.frame import Page

LOOKED_BEFORE = (
    "The test split has been looked at before, by {} of this search, so the intervals are too narrow and the "
    "p-values too small."
)


def search_behind(comparison: Comparison) -> SearchRecord | None:
    """The search whose finalists a single folder's study holds, if there is one."""
    results = comparison.results
    record = SearchRecord.read(results.workdir) if len(results.folders) == 1 else None
    if not record or not record.confirmations:
        return None
    specs = set(comparison.summary["spec"])
    return record if any(each.spec in specs for each in record.confirmations[-1].finalists) else None


class SearchReport(Report):
    def __init__(self, comparison: Comparison, record: SearchRecord):
        super().__init__(comparison)
        *earlier, self.search = record.confirmations
        self.caution = LOOKED_BEFORE.format(counted(len(earlier), "earlier confirmation")) * bool(earlier)
        labels = dict(zip(comparison.summary["spec"], comparison.names, strict=True))
        self.finalists = {labels[each.spec]: each for each in self.search.finalists if each.spec in labels}

    @property
    def headline(self) -> str:
        comparison = self.comparison
        better = [
            name
            for name in self.finalists
            if comparison.row(name)["verdict"] == "better" and name in comparison.trained
        ]
        found = f"{len(better)} beat {comparison.baseline}" if better else f"none beat {comparison.baseline}"
        searched = f"Of {counted(self.search.reached[0], 'formula')} searched, {len(self.finalists)} went on"
        opening = f"{searched} to a study on fresh seeds, in which {found}."
        return " ".join(filter(None, (opening, super().headline, self.caution)))

    @cached_property
    def tables(self) -> dict[str, Table]:
        tables = super().tables | {"finalists": self._finalists}
        cautions = (self.caution,) * bool(self.caution)
        return {
            stem: dataclasses.replace(each, footnotes=each.footnotes + cautions)
            for stem, each in tables.items()
        }

    @cached_property
    def methods(self) -> str:
        first, second, third = self.search.reached
        search = (
            f"We drew {counted(first, 'distinct formula')} at random, besides {self.search.dropped:,} that "
            f"could not train. Each was trained briefly, {second:,} of them to the end, and {third:,} on two "
            f"more seeds. The {len(self.search.finalists)} best were chosen on the validation split alone, "
            "and joined the following study, whose seeds the search did not use."
        )
        return " ".join(filter(None, (search, super().methods, self.caution)))

    @cached_property
    def text(self) -> str:
        return "\n\n".join([super().text, self._finalists.text(), wrap(self._finalists.caption)])

    @cached_property
    def page(self) -> "Page":
        from activations_jax.report.figures.search_course import draw_search

        candidates = read_table(self.comparison.results.workdir / CANDIDATES)
        page, drawings = super().page, draw_search(candidates, self.finalists, self.comparison)
        content = {
            "methods": self.methods,
            "command": self.search.command,
            "finalists": self.tables["finalists"],
            "search_figures": list(drawings),
        }
        return dataclasses.replace(
            page, answer=self.headline, drawings=drawings | page.drawings, content=page.content | content
        )

    @property
    def _finalists(self) -> Table:
        metric = self.comparison.metric
        rows = [
            [
                name,
                f"{each.nearest} ({each.distance:.0%} away)",
                number(each.score, metric),
                self.comparison.row(name)["verdict"],
            ]
            for name, each in self.finalists.items()
        ]
        caption = (
            f"The search's validation {metric.title} chose the finalists, so it flatters them. The verdict "
            f"against {self.comparison.baseline} is the study's. The distance to the nearest function in the "
            "catalogue is the share of a finalist's size that no multiple or mirror image of that explains."
        )
        return Table(["Finalist", "Nearest in the catalogue", "In the search", "Verdict"], rows, caption)
