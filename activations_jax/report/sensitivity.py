"""How much each activation depends on its learning rate and start scale, from validation scores alone."""

import math

from activations_jax.report.comparison import Comparison
from activations_jax.report.markup import Table
from activations_jax.report.numbers import number
from activations_jax.study.trials import Trial, trial_means

NEAR = 0.02  # of the best trial's gain over the constant predictor: a trial that loses less is near it
FAR = 0.1


def shortfalls(comparison: Comparison, name: str) -> dict[Trial, float]:
    """For each trial, the share of the best one's gain over the constant predictor that it loses."""
    column = f"validation_{comparison.metric.name}"
    means, constant = trial_means(comparison.tried(name), column), comparison.constant(column)
    gains = {trial: comparison.metric.direction * (mean - constant) for trial, mean in means.items()}
    best = max(gains.values())
    return {trial: 1 - gain / best if best > 0 else math.inf for trial, gain in gains.items()}


def works_at_one_point(comparison: Comparison, name: str) -> bool:
    """Only tuning that closed in on the best trial can show this."""
    lost = sorted(shortfalls(comparison, name).values())
    return bool(comparison.results.record.request.search.most_trials) and len(lost) > 3 and lost[1] > FAR


def sensitivity_table(comparison: Comparison) -> Table | None:
    if (comparison.summary["trials"] == 1).all():
        return None
    metric, column = comparison.metric, f"validation_{comparison.metric.name}"

    def cells(name: str) -> list[str]:
        means, chosen = trial_means(comparison.tried(name), column), comparison.trial(name)
        near = sum(lost <= NEAR for lost in shortfalls(comparison, name).values())
        changes = [
            [means[trial] - means[chosen] for trial in _beside(chosen, list(means), axis)] for axis in (0, 1)
        ]
        worst = (min(each, key=lambda change: metric.direction * change, default=None) for each in changes)
        return [
            name,
            f"{near} of {len(means)}",
            *("" if each is None else number(each, metric, "+") for each in worst),
        ]

    return Table(
        ["Activation", "Trials near the best", "One rate away", "One scale away"],
        list(map(cells, comparison.names)),
        f"A trial is near the best if it keeps {1 - NEAR:.0%} of that one's gain over the constant "
        f"predictor. The other columns give the change in validation {metric.title}"
        f"{', in points,' * metric.is_share} at the worse of the chosen trial's two neighbours.",
    )


def _beside(trial: Trial, tried: list[Trial], axis: int) -> list[Trial]:
    line = sorted(each for each in tried if each[1 - axis] == trial[1 - axis])
    place = line.index(trial)
    return line[max(place - 1, 0) : place] + line[place + 1 : place + 2]
