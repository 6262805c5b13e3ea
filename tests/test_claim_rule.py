import numpy as np
import pandas as pd
import pytest
from scipy import stats

import activations_jax as aj
from experiments.claims import rule
from experiments.claims.wording import claim

VALUES = [1.0, 2.0, 4.0, 3.0, 2.5]  # 2.5 [1.11, 3.89]


def verdict(found, **bounds):
    return claim("", found, **bounds).verdict


@pytest.mark.parametrize("alpha", [0.05, 0.01])
def test_a_mean_has_students_interval(alpha):
    expected = stats.ttest_1samp(VALUES, 0).confidence_interval(1 - alpha)
    assert rule.mean(VALUES, "").at(alpha) == pytest.approx([2.5, *expected])
    assert rule.mean(VALUES, "").times(-2).at(alpha) == pytest.approx(-2 * np.array([2.5, *expected[::-1]]))


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ({"above": 1.1}, "**Holds**"),
        ({"above": 1.2}, "Undecided"),
        ({"above": 3.8}, "Undecided"),
        ({"above": 3.9}, "**Fails**"),
        ({"below": 1.1}, "**Fails**"),
        ({"above": 1, "below": 4}, "**Holds**"),
        ({"above": 2, "below": 3}, "Undecided"),
    ],
)
def test_a_claim_follows_from_where_its_interval_lies(bounds, expected):
    assert verdict(rule.mean(VALUES, ""), **bounds) == expected


def test_one_part_can_fail_a_claim_and_is_the_one_shown():
    parts = {
        name: rule.mean(np.add(VALUES, shift), ".0f")
        for name, shift in zip("abcd", [9, -9, -2, 8], strict=True)
    }
    found = claim("", parts, above=0)
    assert found.verdict == "**Fails**" and found.ours.startswith("2/1/1; b −6")


@pytest.mark.parametrize(
    ("metric", "ours", "rivals", "percent"), [("accuracy", 0.55, 0.5, 10), ("loss", 2.1, 2.0, -5)]
)
def test_a_lead_is_positive_where_it_is_better(metric, ours, rivals, percent):
    gap = dict.fromkeys(("difference", "difference_low", "difference_high"), ours - rivals)
    row = pd.Series(gap | {"metric": metric, "seeds": 5, "cautions": ""})
    rival = pd.Series({"metric": metric, "mean": rivals})
    assert rule.lead(rule.difference(row), rival).value == pytest.approx(percent)


def test_a_true_claim_of_many_parts_seldom_fails():
    draws = np.random.default_rng(0).normal(size=(300, 8, 5))  # every part lies just at the bound
    parts = ({str(place): rule.mean(each, "") for place, each in enumerate(study)} for study in draws)
    assert np.mean([verdict(each, above=0) == "**Fails**" for each in parts]) < 0.05


@pytest.mark.parametrize(
    ("rates", "expected"),
    [([1], "untuned"), ([1, 2], "fixed start, tuning cut short"), ([1, 2, 3], "fixed start")],
)
def test_a_limit_of_tuning_is_named_beside_the_verdict(rates, expected):
    runs = pd.DataFrame(
        {
            "activation": name,
            "learning_rate": rate,
            "seed": seed,
            "validation_accuracy": score,
            "test_accuracy": score,
        }
        for name, level in {"a": 0.5, "b": 0.9}.items()
        for rate in rates
        for seed in range(3)
        for score in [level - 0.1 * abs(rate - 2) + 0.01 * seed * level]
    )
    row = aj.compare(runs, "a").iloc[1]
    assert verdict(rule.difference(row), above=0) == f"**Holds**, {expected}"
