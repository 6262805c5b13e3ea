"""The report on one study."""

from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from activations_jax.report.comparison import Comparison
from activations_jax.report.document import Document
from activations_jax.report.headline import headline, notes
from activations_jax.report.markup import Table, wrap
from activations_jax.report.methods import methods, protocol
from activations_jax.report.published_gaps import published_table
from activations_jax.report.summaries import summary_table

if TYPE_CHECKING:
    from activations_jax.report.frame import Page


class Report(Document):
    def __init__(self, comparison: Comparison):
        self.comparison = comparison

    @property
    def headline(self) -> str:
        return headline(self.comparison)

    @property
    def sheets(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.comparison.summary}

    @cached_property
    def tables(self) -> dict[str, Table]:
        published = published_table(self.comparison)
        table = summary_table(self.comparison, narrow=True, protocol=protocol(self.comparison))
        return {"summary": table} | ({"published": published} if published else {})

    @cached_property
    def methods(self) -> str:
        return methods(self.comparison)

    @cached_property
    def text(self) -> str:
        table = summary_table(self.comparison, narrow=True)
        blocks = [
            wrap(self.headline),
            table.text(),
            "\n".join(map(wrap, [table.caption, *notes(self.comparison)])),
        ]
        if published := self.tables.get("published"):
            blocks += [published.text(), wrap(published.caption)]
        return "\n\n".join(blocks)

    @cached_property
    def page(self) -> "Page":
        from activations_jax.report.page import study_page

        return study_page(self.comparison)
