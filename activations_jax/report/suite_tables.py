"""What a suite's headline and tables say, as text."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pandas as pd

from activations_jax.report.markup import Table
from activations_jax.report.numbers import listing, with_interval
from activations_jax.report.suite_comparison import CANNOT_SERVE, COUNTED, NO_RUNS, SuiteComparison
from activations_jax.tasks import Metric

MOST_NAMED = 4  # settings in a sentence
_OUTCOMES = {
    "better": "is better",
    "worse": "is worse",
    "inconclusive": "cannot be told from it",
    "untested": "is untested",
    CANNOT_SERVE: "cannot serve",
    NO_RUNS: "has no runs",
}


def suite_headline(suite: SuiteComparison) -> str:
    """A sentence for each activation, then whatever weakens those."""
    summary, total = suite.summary, len(suite.settings)
    in_all = f"in {total} setting{'s' * (total > 1)}"
    if not suite.rivals:
        return " ".join([f"Only {suite.baseline} was tried, {in_all}.", *_remarks(suite)])

    def where(settings: list[str]) -> str:
        is_brief = len(settings) < total and len(settings) * len(suite.rivals) <= 2 * MOST_NAMED
        return f" ({'; '.join(settings)})" * (is_brief and len(settings) <= MOST_NAMED)

    sentences = []
    for name in suite.rivals:
        own = summary[summary["activation"] == name].groupby("verdict")["setting"].agg(list)
        clauses = [
            f"{words} in {len(own[verdict])}" + where(own[verdict]) * (verdict != "inconclusive")
            for verdict, words in _OUTCOMES.items()
            if verdict in own
        ]
        sentences.append(f"{name} {listing(clauses)}.")
    return " ".join([f"Against {suite.baseline} {in_all},", *sentences, *_caveats(suite), *_remarks(suite)])


def objection_sentences(suite: SuiteComparison) -> list[str]:
    return [
        f"In {listing(names) if len(names) <= MOST_NAMED else f'{len(names)} settings'}, {clause}."
        for clause, names in suite.objections.items()
    ]


def _caveats(suite: SuiteComparison) -> list[str]:
    """Any objection to a function, then the other cautions on the wins and losses."""
    decided = suite.summary[suite.summary["verdict"].isin(["better", "worse"])]
    cautions = [
        [
            clause
            for clause in suite.by_name[row.setting].cautions(row.activation, suite.baseline)
            if not clause.startswith(tuple(suite.objections))
        ]
        for row in decided.itertuples()
    ]
    sentences = objection_sentences(suite)
    if any(cautions) and all(each == cautions[0] for each in cautions):
        sentences.append(f"But {'; '.join(cautions[0])}.")
    elif any(cautions):
        which = f"{sum(map(bool, cautions))} of the {len(decided)} wins and losses"
        sentences.append(f"The table has {'other ' * bool(sentences)}cautions on {which}.")
    return sentences


def difference_table(suite: SuiteComparison) -> Table:
    def cell(row: Any, metric: Metric) -> str:
        if row.verdict == "baseline":
            return _score(row, metric)
        return f"{_difference(row, metric)} {row.verdict}"

    caption = (
        f"The mean test score of {suite.baseline}, and each other activation's difference from it. "
        f"{_protocol(suite)} Each verdict has Holm's correction over that activation's settings."
    )
    return _by_setting(suite, suite.summary, [suite.baseline, *suite.rivals], cell, caption)


def rival_table(suite: SuiteComparison) -> Table:
    def cell(row: Any, metric: Metric) -> str:
        return f"{_difference(row, metric)} {row.verdict}" + f" vs {row.against}" * bool(row.against)

    caption = (
        "Each activation's difference in test score from its best rival, which validation chooses in each "
        f"setting. {_protocol(suite)} Each verdict has Holm's correction over that activation's settings and "
        "all its rivals."
    )
    return _by_setting(suite, suite.against_rivals, suite.names, cell, caption)


def score_table(suite: SuiteComparison) -> Table:
    alone = suite.summary.assign(against="")
    return _by_setting(suite, alone, suite.names, _score, f"Mean test scores. {_protocol(suite)}")


def count_table(suite: SuiteComparison) -> Table:
    counts, ranked = suite.counts, suite.ranks.shape[1]
    shown = [column for column in counts.columns[1:-1] if column in COUNTED[:3] or counts[column].any()]
    rows = [
        [
            row["activation"],
            f"{row['mean_rank']:.2f}" if ranked else "",
            *(
                "" if row["activation"] == suite.baseline and key in COUNTED[:3] else str(row[key])
                for key in shown
            ),
        ]
        for _, row in counts.iterrows()
    ]
    caption = (
        f"The mean rank by test score over the settings that have every activation ({ranked}), where 1 is "
        f"the best, and the number of settings with each verdict against {suite.baseline}. A rank counts a "
        "difference of any size, and is no test."
    )
    header = ["Activation", "Mean rank", *(key.replace("_", " ").capitalize() for key in shown)]
    return Table(header, rows, caption, tuple(_remarks(suite)))


def in_blocks(table: Table, width: int = 120) -> list[Table]:
    """For a terminal, a table of settings by activations with only as many of those as fit in each part."""

    def part(columns: list[int]) -> Table:
        header, *rows = ([row[column] for column in columns] for row in (table.header, *table.rows))
        return Table(header, rows)

    blocks = [[0, 1, 2]]
    for column in range(3, len(table.header)):
        if max(map(len, part([*blocks[-1], column]).text().splitlines())) > width:
            blocks.append([0])
        blocks[-1].append(column)
    return [*map(part, blocks[:-1]), replace(part(blocks[-1]), footnotes=table.footnotes)]


def _by_setting(
    suite: SuiteComparison,
    table: pd.DataFrame,
    names: list[str],
    cell: Callable[[Any, Metric], str],
    caption: str,
) -> Table:
    """Settings by activations. A caution is numbered once, in however many cells it holds."""
    texts, cautions, scored = {}, {}, []
    for row in table.itertuples():
        setting, place = suite.by_name[row.setting], (row.setting, row.activation)
        texts[place] = row.verdict
        # The other side has its own cell, and only a caution that names it is clear in this one.
        named = [each for each in setting.own_cautions(row.against) if each.startswith(f"{row.against} ")]
        cautions[place] = list(dict.fromkeys(setting.own_cautions(row.activation) + named))
        if row.activation in setting.names:
            texts[place] = cell(row, setting.evidence.metric).strip()
            scored.append(cautions[place])
    general = [clause for clause in scored[0] if all(clause in clauses for clauses in scored)]
    marks, rows = dict[str, int](), []
    for setting in suite.settings:
        rows.append([setting.name, _unit(setting.evidence.metric) if setting.names else ""])
        for place in ((setting.name, name) for name in names):
            own = sorted(
                marks.setdefault(each, len(marks) + 1) for each in cautions[place] if each not in general
            )
            rows[-1].append(texts[place] + f" ({','.join(map(str, own))})" * bool(own))
    footnotes = (
        *(f"Caution throughout: {clause}." for clause in general),
        *(f"Caution {mark}: {clause}." for clause, mark in marks.items()),
        *_remarks(suite),
    )
    if marks and table["against"].any():
        caption += " A caution on either activation qualifies their difference."
    return Table(["Setting", "Metric", *names], rows, caption, footnotes)


def _unit(metric: Metric) -> str:
    return f"{metric.title}{' %' * metric.is_share} {'↑' if metric.higher_is_better else '↓'}"


def _score(row: Any, metric: Metric) -> str:
    return with_interval(row.mean, row.ci_low, row.ci_high, metric)


def _difference(row: Any, metric: Metric) -> str:
    return with_interval(row.difference, row.difference_low, row.difference_high, metric, "+")


def _protocol(suite: SuiteComparison) -> str:
    fewest, most = suite.summary["seeds"].agg(["min", "max"]).astype(int)
    seeds = f"{fewest} to " * (fewest < most) + f"{most} seed{'s' * (most > 1)}"
    return (
        f"Each activation is at its best trial on validation, with {seeds}. The arrow points to better "
        "scores. Each 95% interval covers the seeds and the test examples, and stands alone."
    )


def _remarks(suite: SuiteComparison) -> list[str]:
    """What holds for the suite as a whole."""
    first, *others = (each.results.record.config.notes for each in suite.comparisons.values())
    remarks = [first] if first and set(others) <= {first} else []
    if missing := int((suite.summary["verdict"] == NO_RUNS).sum()):
        remarks.append(
            f"The table is incomplete, with no runs in {missing} of its {len(suite.summary)} cells."
        )
    return remarks
