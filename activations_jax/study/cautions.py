"""Whatever qualifies a verdict. Every table and the headline take theirs from here."""

from collections.abc import Iterable, Iterator

import pandas as pd

from activations_jax.study.record import Record
from activations_jax.study.trials import RunKey, Trial, best_trial, trials_in
from activations_jax.study.tuning import SEEDS_PER_TUNING_SEED
from activations_jax.tasks import Metric

Cautions = dict[str, list[str]]  # a clause, and the activations that it is about


def of_folder(record: Record, runs: pd.DataFrame) -> Cautions:
    """`runs` are the finished ones of the study last asked for."""
    request = record.request
    specs, planned = list(request.tunings), request.all_keys()
    found = gathered((clause, spec) for spec in specs for clause in record.cautions.get(spec, []))
    undecided = [spec for spec, tuning in request.tunings.items() if not tuning.chosen]
    if len(runs) < len(planned) or undecided:
        total = len(planned) + len(undecided) * (request.seed_count - request.search.seed_count)
        at_least = "at least " * bool(undecided and request.search.most_trials)
        found[f"the study is unfinished, with {len(runs)} of {at_least}{total} runs"] = specs
    found |= of_tuning(runs, record.metric, {spec: each.chosen for spec, each in request.tunings.items()})
    seeds, tuning_seeds = request.seed_count, request.search.seed_count
    if request.search.init_scale is not None and seeds > SEEDS_PER_TUNING_SEED * tuning_seeds:
        found[f"tuning used {tuning_seeds} of {seeds} seeds, and the intervals leave out its luck"] = specs
    if _extended(record):
        found["the study was extended after a look at its results, which makes its p-values too small"] = (
            specs
        )
    return found


def of_tuning(runs: pd.DataFrame, metric: Metric, chosen: dict[str, Trial | None]) -> Cautions:
    """What the table of runs shows by itself."""
    pairs = []
    for name, own in runs.groupby("activation", sort=False):
        if (own["status"] == "diverged").all():
            pairs.append((f"{name} diverged in every run", name))
            if len(trials_in(own)) > 1:
                continue  # it has no best trial to speak of
        pairs += [
            (clause, name) for clause in _limits(trials_in(own), chosen[name] or best_trial(own, metric))
        ]
    return gathered(pairs)


def gathered(pairs: Iterable[tuple[str, str]]) -> Cautions:
    found = Cautions()
    for clause, name in pairs:
        found.setdefault(clause, []).append(name)
    return found


def written(cautions: Cautions, names: list[str], bearing_on: Iterable[str] | None = None) -> list[str]:
    """The clauses that bear on some of a study's activations. Each names its own, unless it is about all."""
    wanted = set(names if bearing_on is None else bearing_on)
    clauses = []
    for clause, about in cautions.items():
        about = [name for name in about if name in names]
        if wanted.intersection(about):
            who = ", ".join(about) if len(about) <= 5 else f"{len(about)} activations"
            clauses.append(
                clause if len(about) == len(names) or clause.startswith(f"{who} ") else f"{clause} ({who})"
            )
    return clauses


def _limits(tried: list[Trial], best: Trial) -> Iterator[str]:
    """Tuning that ends by itself has tried something on every side of its best trial."""
    if len(tried) == 1:
        yield "only one learning rate was tried, and another may give another answer"
        return
    rates = [rate for rate, scale in tried if scale == best.init_scale]
    scales = [scale for rate, scale in tried if rate == best.learning_rate]
    scale_tuned = len({scale for _, scale in tried}) > 1
    for what, values, value in [("learning rate", rates, best.learning_rate)] + [
        ("start scale", scales, best.init_scale)
    ] * scale_tuned:
        if sides := [side for side, end in (("lower", min), ("higher", max)) if value == end(values)]:
            yield f"tuning ended before trying a {' or '.join(sides)} {what} than its best"
    if not scale_tuned:
        yield "the start scale was not tuned"


def _extended(record: Record) -> bool:
    """Whether runs were added to seeds whose results had been seen. Wholly fresh seeds are a new study."""
    planned, earlier = set(record.request.all_keys()), set[RunKey]()
    for request in record.requests:
        asked = set(request.all_keys())
        seen = any(key.seed in record.request.seeds for key in earlier)
        if request.runs_before and seen and (asked - earlier) & planned:
            return True
        earlier |= asked
    return False
