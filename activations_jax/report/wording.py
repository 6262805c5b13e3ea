"""The answer in words, and what a reader must know beside it."""

from collections.abc import Sequence

from activations_jax.report.comparison import Comparison
from activations_jax.report.numbers import score_text
from activations_jax.study.grid import Grid
from activations_jax.study.keys import RunKey
from activations_jax.study.results import Results
from activations_jax.training.metrics import direction


def metric_name(metric: str) -> str:
    return "RMSE" if metric == "rmse" else metric.replace("_", " ")


def listing(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def headline(comparison: Comparison) -> str:
    """The activation to use and those that cannot be told from it, with whatever weakens that answer."""
    answer, caveats = _answer(comparison), _caveats(comparison)
    return f"{answer}. But {'; '.join(caveats)}." if caveats else f"{answer}."


def _answer(comparison: Comparison) -> str:
    best, metric = comparison.best, comparison.metric
    row = comparison.summary.set_index("activation").loc[best]
    score = f"test {metric_name(metric)} {score_text(row['mean'], metric)}"
    constant = comparison.constant(f"validation_{metric}")
    if direction(metric) * (row["validation"] - constant) <= 1e-6 * abs(constant):
        return (
            "No activation did better than a constant predictor on validation, so there is none to recommend"
        )
    if len(comparison.names) == 1:
        return f"{best} reached {score}"

    clauses = []
    for verdict, one, several in (
        ("inconclusive", "cannot be told from it", "cannot be told from it"),
        ("worse", "is worse", "are worse"),
        ("better", "did better on the test split", "did better on the test split"),
        ("untested", "is untested against it", "are untested against it"),
    ):
        if names := [name for name, found in comparison.against_best.items() if found == verdict]:
            # Names matter most for the rivals that remain; a long list of the rest would bury them.
            who = (
                f"{len(names)} others"
                if len(names) > 5 and verdict in ("worse", "untested")
                else listing(names)
            )
            clauses.append(f"{who} {one if len(names) == 1 else several}")
    untested = set(comparison.against_best.values()) == {"untested"}
    opening = f"{best} was the best on validation" if untested else f"Use {best}, the best on validation"
    return f"{opening} ({score}): {'; '.join(clauses)}"


def _caveats(comparison: Comparison) -> list[str]:
    results = comparison.results
    caveats = [
        clause for name in comparison.names for clause in results.info.get("cautions", {}).get(name, [])
    ]
    if results.missing:
        caveats.append(f"the study is unfinished, with {len(results.runs)} of {len(results.planned)} runs")
    if (comparison.summary["seeds"] == 1).all():
        caveats.append("one seed says nothing of how much runs vary")

    grids = {
        name: set(rates) for name, rates in comparison.runs.groupby("activation", sort=False)["learning_rate"]
    }
    single = [name for name, grid in grids.items() if len(grid) == 1]
    if single:
        whom = "" if len(single) == len(grids) else f" for {listing(single)}"
        caveats.append(f"only one learning rate was tried{whom}, and another may give another answer")
    edges = []
    for end, pick in (("lowest", min), ("highest", max)):
        names = [
            name for name, grid in grids.items() if len(grid) > 1 and comparison.rates[name] == pick(grid)
        ]
        if names:
            edges.append(
                f"the {end} for {listing(names) if len(names) <= 5 else f'{len(names)} activations'}"
            )
    if edges:
        caveats.append(
            f"the best learning rate is at the edge of the grid ({', '.join(edges)}), "
            "so a wider grid may give another answer"
        )
    if _extended(results):
        caveats.append(
            "the study was extended after a look at its results, which makes its p-values too small"
        )
    return caveats


def _requested(results: Results, requests: list[dict]) -> set[RunKey]:
    return {key for each in requests for key in Grid.of_request(each).runs(results.runs, results.metric)}


def _extended(results: Results) -> bool:
    """Whether runs were added to seeds whose results had been seen. Wholly fresh seeds are a new study."""
    requests, planned = results.info["requests"], set(results.planned)
    seeds = {seed for _, _, seed in planned}
    for place, request in enumerate(requests):
        earlier = _requested(results, requests[:place])
        added = (_requested(results, [request]) - earlier) & planned
        if request["runs_before"] and added and any(seed in seeds for _, _, seed in earlier):
            return True
    return False


def notes(comparison: Comparison) -> list[str]:
    results, runs, info = comparison.results, comparison.runs, comparison.results.info
    found = []
    if absent := [name for name in results.activations if name not in comparison.rates]:
        found.append(f"No run has finished for {listing(absent)}.")
    diverged = runs.loc[runs["status"] == "diverged", "activation"].value_counts(sort=False)
    if len(diverged):
        counts = ", ".join(f"{name}: {count}" for name, count in diverged.items())
        found.append(
            f"Over all rates, {diverged.sum()} of {len(runs)} runs diverged ({counts}). "
            "Each is scored as the constant predictor."
        )
    if (comparison.summary["pairs"] != comparison.summary["seeds"].max()).any():
        found.append(
            "The activations have different seeds. A difference uses those shared with the baseline."
        )
    if runs.groupby("activation")["learning_rate"].agg(frozenset).nunique() > 1:
        found.append("The activations were not all tried at the same learning rates.")
    tuning = runs.groupby(["activation", "learning_rate"]).size().min()
    if not results.missing and tuning < comparison.summary["seeds"].min():
        found.append(f"Learning rates were chosen on {tuning} of the seeds.")
    if left_out := _requested(results, info["requests"]) - set(results.planned):
        found.append(
            f"This covers the study last asked for. It leaves out {len(left_out)} other runs that were "
            "asked for on the same test set."
        )
    if (folders := len(set(results.folders.values()))) > 1:
        found.append(
            f"Merged from {folders} work folders. If one was added after a look at the others, "
            "the p-values are too small."
        )
    return [*found, *filter(None, [info["config"].get("notes"), *info["data"].get("notes", [])])]
