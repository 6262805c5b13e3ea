"""The choice between the report on a study, on a search and on a suite."""

from collections.abc import Sequence

from activations_jax.report.comparison import conclude
from activations_jax.report.document import Document
from activations_jax.report.search_report import SearchReport, search_behind
from activations_jax.report.study_report import Report
from activations_jax.report.suite_comparison import conclude_suite
from activations_jax.report.suite_report import SuiteReport
from activations_jax.study.gathering import as_members
from activations_jax.study.results import Results, merge_by_setting
from activations_jax.study.suite_folder import Member


def build_report(
    results: Results | Sequence[Results], baseline: str | None = None, known: Sequence[Member] = ()
) -> Document:
    """The report on loaded work folders, of which some may be `known` from suites. It writes nothing."""
    studies = merge_by_setting([results] if isinstance(results, Results) else results)
    if len(studies) == 1:
        comparison = conclude(studies[0], baseline)
        search = search_behind(comparison)
        return SearchReport(comparison, search) if search else Report(comparison)
    return SuiteReport(conclude_suite(as_members(studies, known), baseline))
