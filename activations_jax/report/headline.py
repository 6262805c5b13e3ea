"""The answer in words, and what a reader must know beside it."""

from collections.abc import Mapping

from activations_jax.report.comparison import Comparison
from activations_jax.report.numbers import gain_text, listing, score_text
from activations_jax.report.sensitivity import works_at_one_point
from activations_jax.study.cautions import written
from activations_jax.study.trials import best_activation, trials_in


def headline(comparison: Comparison) -> str:
    """What the data show, with whatever weakens that answer. It recommends only what a test bears out."""
    answer = _answer(comparison)
    caveats = [
        clause
        for clause in written(comparison.cautions, comparison.names)
        if clause.lower() not in answer.lower()
    ]
    return f"{answer}. But {'; '.join(caveats)}." if caveats else f"{answer}."


def _answer(comparison: Comparison) -> str:
    baseline, winner, metric = comparison.baseline, comparison.winner, comparison.metric

    def score(name: str) -> str:
        return f"test {metric.title} {score_text(comparison.row(name)['mean'], metric)}"

    if not comparison.trained:
        diverged = f" The baseline, {baseline}, did not train." * _all_diverged(comparison, baseline)
        return (
            f"No activation beat a constant predictor, so there is none to recommend.{diverged}".removesuffix(
                "."
            )
        )
    if baseline not in comparison.trained:
        best = best_activation(
            comparison.counted[comparison.counted["activation"].isin(comparison.trained)], metric
        )
        return (
            f"The baseline, {baseline}, did not train, so there is nothing to compare with. "
            f"Of the others, {best} was the best on validation ({score(best)})"
        )
    if winner:
        return f"Use {winner} ({score(winner)}): {_verdicts(comparison.against_winner)}"

    rivals = comparison.summary[comparison.summary["verdict"] != "baseline"]
    verdicts = dict(zip(rivals["activation"], rivals["verdict"], strict=True))
    found = set(verdicts.values())
    if not found - {"untested"}:
        return f"{baseline} reached {score(baseline)}" + f"; {_verdicts(verdicts)}" * bool(found)
    if found == {"worse"}:
        return f"Keep {baseline} ({score(baseline)}): {_verdicts(verdicts)}"
    if found == {"inconclusive"}:
        opening = f"No activation can be told from {baseline} ({score(baseline)})"
    else:
        opening = (
            f"No activation is shown to be better than {baseline} ({score(baseline)}): {_verdicts(verdicts)}"
        )
    # This is wrong only if the interval of the truly best one is, so it needs no correction for the others.
    gain = rivals["difference_high"].max() if metric.higher_is_better else -rivals["difference_low"].min()
    return f"{opening}. The data rule out " + (
        f"a gain of more than {gain_text(gain, metric)}" if gain > 0 else "any gain"
    )


def _all_diverged(comparison: Comparison, name: str) -> bool:
    return bool((comparison.chosen(name)["status"] == "diverged").all())


def _verdicts(verdicts: Mapping[str, str]) -> str:
    clauses = []
    for verdict, one, several in (
        ("inconclusive", "cannot be told from it", "cannot be told from it"),
        ("worse", "is worse", "are worse"),
        ("better", "did better on the test split", "did better on the test split"),
        ("untested", "is untested against it", "are untested against it"),
    ):
        if names := [name for name, found in verdicts.items() if found == verdict]:
            # Names matter most for the rivals that remain; a long list of the rest would bury them.
            who = (
                f"{len(names)} others"
                if len(names) > 5 and verdict in ("worse", "untested")
                else listing(names)
            )
            clauses.append(f"{who} {one if len(names) == 1 else several}")
    return "; ".join(clauses)


def notes(comparison: Comparison) -> list[str]:
    results, runs, record = comparison.results, comparison.runs, comparison.results.record
    records, summary = [folder.record for folder in results.folders], comparison.summary
    not_started = {label: why for each in records for label, why in each.request.not_started.items()}
    found = [f"{label} could not be started, and is left out. {why}" for label, why in not_started.items()]
    if absent := [name for name in results.entries if name not in comparison.names]:
        found.append(f"No run has finished for {listing(absent)}.")
    for name, entry in results.entries.items():
        if entry.own_scales != (1, 1):
            found.append(
                "The weights and their steps follow {}'s own scale: {:g} for its inputs and {:g} for its "
                "outputs.".format(name, *entry.own_scales)
            )
    for name in comparison.trained:
        if works_at_one_point(comparison, name):
            found.append(f"{name} works well at only one of its {comparison.row(name)['trials']} trials.")
    diverged = runs.loc[runs["status"] == "diverged", "activation"].value_counts(sort=False)
    if len(diverged):
        counts = ", ".join(f"{name}: {count}" for name, count in diverged.items())
        found.append(
            f"Over all trials, {diverged.sum()} of {len(runs)} runs diverged ({counts}). "
            "Each is scored as the constant predictor."
        )
    if (summary["pairs"] != summary["seeds"].max()).any():
        found.append(
            "The activations have different seeds. A difference uses those shared with the baseline."
        )
    if len({(each.request.search.learning_rates, each.request.search.most_trials) for each in records}) > 1:
        found.append("The folders did not all tune from the same rates and under the same limit.")
    if len(records) == 1 and (tuning := record.request.search.seed_count) < record.request.seed_count:
        found.append(f"Trials were chosen on {tuning} of the seeds.")
    left_out = sum(
        len({key for request in each.requests for key in request.all_keys()} - set(each.request.all_keys()))
        for each in records
    )
    if left_out:
        found.append(
            f"This covers the study last asked for. It leaves out {left_out} other runs that were "
            "asked for on the same test set."
        )
    if len(records) > 1:
        found.append(
            f"Merged from {len(records)} work folders. If one was added after a look at the others, "
            "the p-values are too small."
        )
    if mixed := [name for name in comparison.names if len(trials_in(comparison.chosen(name))) > 1]:
        found.append(
            f"Each seed counts at the trial that its own folder chose. For {listing(mixed)} those differ, "
            "and the table shows the commonest."
        )
    return [*found, *filter(None, [record.config.notes, *record.data.notes])]
