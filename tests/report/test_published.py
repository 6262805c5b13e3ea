import numpy as np
import pandas as pd
import pytest
from scipy import stats

from activations_jax.report.published_gaps import published_gaps

PUBLISHED = {"relu": 0.70, "gcu": 0.60}
NOISE = np.array([-0.004, 0.001, 0.003])


def gaps(gap, seeds=3):
    relu = np.array([0.50, 0.52, 0.51])
    scores = {"relu": relu, "gcu": relu + gap + NOISE, "mine": relu}
    rows = [
        {"activation": name, "seed": seed, "validation_accuracy": values[seed]}
        for name, values in scores.items()
        for seed in range(seeds)
    ]
    runs = pd.DataFrame(rows).assign(learning_rate=0.001, test_accuracy=0.1)
    return published_gaps(runs, PUBLISHED, "relu").set_index("activation")


@pytest.mark.parametrize(
    ("gap", "judgement", "rank"),
    [
        (-0.1, "compatible", 2),
        (-0.2, "larger", 2),
        (-0.05, "smaller", 2),
        (0.001, "smaller", 1),
        (0.2, "reversed", 1),
    ],
)
def test_a_gap_is_judged_by_its_paired_interval_on_validation(gap, judgement, rank):
    row = gaps(gap).loc["gcu"]
    interval = stats.ttest_1samp(gap + NOISE, 0).confidence_interval()
    assert [row.difference_low, row.difference_high] == pytest.approx(list(interval))
    assert (row.judgement, row.published_rank, row["rank"]) == (judgement, 2, rank)


def test_one_seed_is_not_judged_and_an_unpublished_activation_is_left_out():
    assert gaps(-0.2, seeds=1).judgement.to_dict() == {"relu": "", "gcu": ""}
