"""What was run, as a paragraph for a paper. It says nothing that the work folder does not hold."""

from collections.abc import Iterable

from activations_jax.report.comparison import Comparison
from activations_jax.report.numbers import counted, listing, span
from activations_jax.report.setting_words import (
    OPTIMISERS,
    data_sentences,
    length,
    model_sentences,
    network,
    training_sentences,
)
from activations_jax.study.trials import seeds_tuned_on
from activations_jax.study.tuning import Search, stopping_epoch
from activations_jax.study.uncertainty import ALPHA

_LIBRARIES = {"python": "Python", "jax": "JAX", "flax": "Flax", "optax": "Optax", "numpy": "NumPy"}


def methods(comparison: Comparison, family: str = "the comparisons with the baseline") -> str:
    """`family` names the tests that were corrected together."""
    record = comparison.results.record
    parts = (
        _activations(comparison),
        data_sentences(record),
        model_sentences(comparison),
        training_sentences(record),
        _tuning(comparison),
        _scoring(comparison),
        _statistics(comparison, family),
        _software(comparison),
    )
    return " ".join(sentence for part in parts for sentence in part if sentence)


def protocol(comparison: Comparison) -> str:
    """The gist of the methods, for a caption."""
    record = comparison.results.record
    model, optimiser = network(record.config.model), OPTIMISERS[record.config.optimizer.name]
    trials = comparison.summary["trials"]
    tuned = (
        f"Tuning made {span(trials, 'trial')} for each activation"
        if trials.max() > 1
        else "Nothing was tuned"
    )
    return (
        f"The model was {model}, trained with {optimiser} for {length(record)} on "
        f"{span(comparison.summary['seeds'], 'seed')}. {tuned}."
    )


def _activations(comparison: Comparison) -> list[str]:
    named = [
        row.activation + f" ({row.spec})" * (row.spec != row.activation)
        for row in comparison.summary.itertuples()
    ]
    data = comparison.results.record.data.name
    if len(named) == 1:
        return [f"We trained {named[0]} on {data}."]
    return [f"We compared {listing(named)} on {data}, with {comparison.baseline} as the baseline."]


def _tuning(comparison: Comparison) -> list[str]:
    searches = [folder.record.request.search for folder in comparison.results.folders]
    sentences = list(dict.fromkeys(map(_search, searches)))
    if len(sentences) > 1:
        sentences.insert(0, f"The runs come from {len(searches)} jobs, which were not all tuned alike.")
    summary = comparison.summary
    if stopped := int((comparison.runs["status"] == "stopped").sum()):
        epoch = stopping_epoch(comparison.results.record.config.train.epochs)
        sentences.append(f"Tuning gave up {counted(stopped, 'run')} after epoch {epoch}.")
    if summary["trials"].max() > 1:
        chosen = [
            f"{row.learning_rate:g} and {row.init_scale:g} for {row.activation}"
            for row in summary.itertuples()
        ]
        sentences.append(
            f"After {span(summary['trials'], 'trial')} each, the rates and scales were {'; '.join(chosen)}."
        )
    return sentences


def _search(search: Search) -> str:
    rates = listing([f"{rate:g}" for rate in search.learning_rates])
    scale = "" if search.init_scale is None else f"the starting weights were scaled by {search.init_scale:g}"
    if len(search.learning_rates) == 1:
        return f"Nothing was tuned: the rate was {rates}, and {scale}."
    by = f"by the mean validation score of {counted(search.seed_count, 'seed')}"
    if not search.most_trials:
        return f"Each activation's rate was chosen among {rates} {by}, and {scale}."
    limit = max(search.most_trials, len(search.learning_rates))
    local = f"{by}, in a local search of at most {limit} trials from the rates {rates}"
    if scale:
        return f"Each activation's rate was tuned {local}, and {scale}."
    return f"Each activation's rate and the scale of its starting weights were tuned {local}."


def _scoring(comparison: Comparison) -> list[str]:
    runs, metric = comparison.counted, comparison.metric.title
    seeds = sorted(set(runs["seed"]))
    is_range = len(seeds) > 2 and seeds[-1] - seeds[0] == len(seeds) - 1
    named = f"{seeds[0]} to {seeds[-1]}" if is_range else listing(list(map(str, seeds)))
    is_best = comparison.results.record.config.train.select == "best"
    epoch = f"the epoch with the best validation {metric}" if is_best else "the last epoch"
    shared = ", and a seed gave every activation the same random draws" * (len(comparison.names) > 1)
    diverged = int((runs["status"] == "diverged").sum())
    return [
        f"We ran {span(comparison.summary['seeds'], 'seed')} ({named}){shared}.",
        f"We report the mean test {metric} at {epoch}.",
        f"Of these {len(runs)} runs, {diverged} diverged and counted as the constant predictor."
        * bool(diverged),
    ]


def _statistics(comparison: Comparison, family: str) -> list[str]:
    summary = comparison.summary
    if summary["ci_low"].isna().all():
        return ["With one seed there is no interval and no test."]
    is_grouped = bool(comparison.results.data_arrays("test_groups"))
    sentences = [
        f"The {1 - ALPHA:.0%} intervals are Student's, with seeds and {'groups of ' * is_grouped}test "
        "examples as crossed random effects."
    ]
    if summary["p_value"].notna().any():
        has_luck = any(count < summary["pairs"].max() for count in seeds_tuned_on(comparison.runs).values())
        widened = ", and their intervals widened for tuning on fewer seeds" * has_luck
        sentences += [
            f"Differences were paired by seed{widened}.",
            f"Verdicts are two-sided tests at the {ALPHA:.0%} level, with Holm's correction over {family}; "
            "the intervals are not corrected.",
        ]
    return sentences


def _software(comparison: Comparison) -> list[str]:
    """An extended or merged study may have met several machines and releases."""
    requests = [request for folder in comparison.results.folders for request in folder.record.requests]
    used: dict[str, list[str]] = {}
    for name, version in (each for request in requests for each in request.versions.items()):
        used.setdefault(_LIBRARIES.get(name, name), []).append(version)
    versions = [f"{name} {_either(each)}" for name, each in used.items()]
    devices = _either(counted(each.devices["count"], f"{each.devices['kind']} device") for each in requests)
    return [f"We used {listing(versions)}, on {devices.replace('cpu', 'CPU')}."]


def _either(texts: Iterable[str]) -> str:
    return " or ".join(dict.fromkeys(texts))
