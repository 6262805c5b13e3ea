"""What the page of a suite holds."""

import matplotlib

from activations_jax.report.figures.differences import draw_differences
from activations_jax.report.figures.trend_lines import draw_trend
from activations_jax.report.frame import Page
from activations_jax.report.headline import notes
from activations_jax.report.markup import Table
from activations_jax.report.methods import protocol
from activations_jax.report.style import STYLE, colours
from activations_jax.report.suite_comparison import SuiteComparison
from activations_jax.report.summaries import commands, setup_table
from activations_jax.report.trends import along_keys, along_sweeps


def suite_page(
    suite: SuiteComparison, answer: str, tables: dict[str, Table], methods: dict[str, str]
) -> Page:
    trends = [*along_keys(suite), *along_sweeps(suite.comparisons, suite.baseline)]
    with matplotlib.rc_context(STYLE):
        drawings = {"differences": draw_differences(suite)}
        drawings |= {trend.stem: draw_trend(trend, suite.names) for trend in trends}
    settings = {
        name: {
            "notes": [note for note in notes(each) if note not in answer],
            "gist": protocol(each),
            "methods": methods[name],
            "command": commands(each),
            "setup": setup_table(each),
        }
        for name, each in suite.comparisons.items()
    }
    return Page(
        "suite.html",
        "Activations across settings",
        answer,
        {stem: drawing for stem, drawing in drawings.items() if drawing},
        {**tables, "colours": colours(suite.names), "has_rivals": len(suite.names) > 2, "settings": settings},
    )
