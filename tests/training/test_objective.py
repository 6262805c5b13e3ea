import numpy as np
import pytest
from sklearn import metrics

import activations_jax as aj
from activations_jax.data import Preprocessing
from activations_jax.training.objective import Objective

CLASSES = Preprocessing((1,), (0.0,), (1.0,), classes=("a", "b", "c"))
NUMBERS = Preprocessing((1,), (0.0,), (1.0,), target_mean=(10.0, 0.5), target_scale=(4.0, 0.1))
OUTPUTS = np.random.default_rng(0).standard_normal((40, 3), np.float32)
LABELS = np.array([0] * 30 + [1] * 7 + [2] * 3)
ONE_HOT, SIGMOID = np.eye(3)[LABELS], 1 / (1 + np.exp(-OUTPUTS))


@pytest.mark.parametrize(
    ("loss", "output_activation", "expected"),
    [
        ("softmax_cross_entropy", aj.identity, np.log(np.exp(OUTPUTS).sum(1)) - (OUTPUTS * ONE_HOT).sum(1)),
        ("sigmoid_cross_entropy", aj.identity, -np.log(np.where(ONE_HOT, SIGMOID, 1 - SIGMOID)).sum(1)),
        ("squared_error", aj.sigmoid, np.square(SIGMOID - ONE_HOT).sum(1)),
    ],
)
def test_losses_and_the_constant_that_minimises_them(loss, output_activation, expected):
    objective = Objective(loss, "accuracy", output_activation, CLASSES)
    np.testing.assert_allclose(objective.losses(objective.predictions(OUTPUTS), LABELS), expected, rtol=1e-5)

    constant = np.tile(objective.constant(LABELS), (40, 1))
    least = objective.losses(constant, LABELS).mean()
    for nudge in np.vstack([np.eye(3), -np.eye(3)]):
        assert objective.losses(constant + np.float32(0.05 * nudge), LABELS).mean() > least


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy"])
def test_accuracies(metric):
    objective = Objective("softmax_cross_entropy", metric, aj.identity, CLASSES)
    score = objective.score(objective.example_scores(OUTPUTS, None, LABELS), LABELS)
    assert score == pytest.approx(getattr(metrics, f"{metric}_score")(LABELS, OUTPUTS.argmax(1)))


def test_an_output_activation_and_the_error_are_in_the_users_units():
    objective = Objective("squared_error", "rmse", aj.sigmoid, NUMBERS)
    targets, predictions = OUTPUTS[:, 1:], np.asarray(objective.predictions(OUTPUTS[:, :2]))
    score = objective.score(objective.example_scores(predictions, None, targets), targets)
    assert score == pytest.approx(np.sqrt(metrics.mean_squared_error(targets, SIGMOID[:, :2])), rel=1e-5)
