"""The report on several settings."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from activations_jax.report.document import Document
from activations_jax.report.markup import Table, wrap
from activations_jax.report.methods import methods
from activations_jax.report.suite_comparison import SuiteComparison
from activations_jax.report.suite_tables import (
    count_table,
    difference_table,
    in_blocks,
    rival_table,
    score_table,
    suite_headline,
)

if TYPE_CHECKING:
    from activations_jax.report.frame import Page


class SuiteReport(Document):
    def __init__(self, suite: SuiteComparison):
        self.suite = suite

    @property
    def headline(self) -> str:
        return suite_headline(self.suite)

    @property
    def summary(self) -> pd.DataFrame:
        return self.suite.summary

    @property
    def sheets(self) -> dict[str, pd.DataFrame]:
        return {"summary": self.summary, "counts": self.suite.counts, "rivals": self.suite.against_rivals}

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {
            "summary": difference_table(self.suite),
            "counts": count_table(self.suite),
            "rivals": rival_table(self.suite),
            "scores": score_table(self.suite),
        }

    @cached_property
    def methods(self) -> str:
        return "\n\n".join(f"{name}: {paragraph}" for name, paragraph in self._paragraphs.items())

    @cached_property
    def text(self) -> str:
        differences = self.tables["summary"]
        counts = replace(self.tables["counts"], footnotes=())
        parts = [part.text() for part in in_blocks(differences)]
        return "\n\n".join([wrap(self.headline), *parts, wrap(differences.caption), counts.text()])

    @cached_property
    def page(self) -> "Page":
        from activations_jax.report.suite_page import suite_page

        return suite_page(self.suite, self.headline, self.tables, self._paragraphs)

    @cached_property
    def _paragraphs(self) -> dict[str, str]:
        """Of methods, by setting."""
        baseline = self.suite.baseline
        lacking = f" The suite's own baseline, {baseline}, has no run here, so its table tests nothing."
        return {
            name: methods(each, "each activation's settings") + lacking * (each.baseline != baseline)
            for name, each in self.suite.comparisons.items()
        }
