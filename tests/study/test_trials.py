import numpy as np
import pandas as pd
import pytest

from activations_jax.study.trials import best_activation, best_trial
from activations_jax.tasks import METRICS


def chosen_rates(runs, metric):
    by_name = runs.assign(init_scale=1.0).groupby("activation")
    return {name: best_trial(own, METRICS[metric]).learning_rate for name, own in by_name}


def table(*rows, metric="accuracy"):
    return pd.DataFrame(
        rows, columns=["activation", "learning_rate", "seed", f"validation_{metric}", "validation_loss"]
    )


def test_the_mean_over_seeds_chooses_and_not_the_luckiest_seed():
    runs = table(("a", 0.1, 0, 0.99, 1), ("a", 0.1, 1, 0.1, 1), ("a", 0.2, 0, 0.8, 2), ("a", 0.2, 1, 0.8, 2))
    assert chosen_rates(runs, "accuracy") == {"a": 0.2}


@pytest.mark.parametrize(("metric", "rate"), [("balanced_accuracy", 0.2), ("rmse", 0.1)])
def test_lower_is_better_for_errors(metric, rate):
    runs = table(("a", 0.1, 0, 0.3, 1), ("a", 0.2, 0, 0.6, 1), metric=metric)
    assert chosen_rates(runs, metric) == {"a": rate}


def test_equal_counts_of_right_answers_tie_and_go_to_the_lower_loss():
    right = {0.1: (340, 350), 0.2: (343, 347)}
    shares = {rate: [float(np.float32(count / 360)) for count in counts] for rate, counts in right.items()}
    assert sum(shares[0.1]) != sum(shares[0.2])
    for better in right:
        rows = [("a", rate, seed, shares[rate][seed], rate != better) for rate in right for seed in (0, 1)]
        assert chosen_rates(table(*rows), "accuracy") == {"a": better}


def test_candidates_meet_on_the_seeds_that_they_share():
    runs = table(("a", 0.1, 0, 0.8, 1), ("a", 0.1, 1, 0.99, 1), ("a", 0.2, 0, 0.85, 1), ("b", 0.1, 0, 0.9, 1))
    assert chosen_rates(runs, "accuracy") == {"a": 0.2, "b": 0.1}
    assert best_activation(runs[2:], METRICS["accuracy"]) == "b"


def test_a_rate_with_an_unscored_run_does_not_win():
    runs = table(
        ("a", 0.1, 0, 0.1, 1),
        ("a", 0.1, 1, np.nan, 1),
        ("a", 0.2, 0, 5, 1),
        ("a", 0.2, 1, 5, 1),
        metric="rmse",
    )
    assert chosen_rates(runs, "rmse") == {"a": 0.2}
