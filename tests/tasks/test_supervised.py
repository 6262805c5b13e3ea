import jax
import numpy as np
import pytest
from scipy import optimize, special
from sklearn import metrics

from activations_jax.data import Dataset, DataSettings, Preprocessing, Split
from activations_jax.tasks import Classification, Regression, TrainSettings

OUTPUTS = np.random.default_rng(0).standard_normal((40, 3), np.float32)
LABELS = np.array([0] * 30 + [1] * 7 + [2] * 3)
ONE_HOT, SIGMOID = np.eye(3)[LABELS], 1 / (1 + np.exp(-OUTPUTS))
AMOUNTS = np.exp(np.random.default_rng(1).standard_normal((40, 3), np.float32)) * np.float32([[1, 5, 0.1]])


def task(targets, **train):
    """Its inputs are `OUTPUTS`, so that the identity can stand in for a model."""
    if labelled := targets.ndim == 1:
        coding = {"classes": ("a", "b", "c")}
    else:
        coding = {"target_mean": tuple(targets.mean(0, float)), "target_scale": tuple(targets.std(0, float))}
    split, preprocessing = Split(OUTPUTS, targets), Preprocessing((3,), (0.0,), (1.0,), **coding)
    dataset = Dataset(
        split,
        split,
        split,
        task="",
        outputs=3,
        imbalanced=False,
        checksum="",
        notes=(),
        preprocessing=preprocessing,
    )
    return (Classification if labelled else Regression)(
        dataset, DataSettings(), TrainSettings(batch_size=8, **train)
    )


def measured(task, predictions=None):
    if predictions is None:
        scored = task.score(lambda x: x, jax.tree.map(jax.numpy.asarray, task.data), task.examples("test"))
    else:
        scored = task.judge(
            np.broadcast_to(np.float32(predictions), OUTPUTS.shape), task.dataset.test.targets
        )
    return task.measure("test", jax.device_get(scored))


@pytest.mark.parametrize(
    ("loss", "output_activation", "expected"),
    [
        ("softmax_cross_entropy", "identity", np.log(np.exp(OUTPUTS).sum(1)) - (OUTPUTS * ONE_HOT).sum(1)),
        ("sigmoid_cross_entropy", "identity", -np.log(np.where(ONE_HOT, SIGMOID, 1 - SIGMOID)).sum(1)),
        ("squared_error", "sigmoid", np.square(SIGMOID - ONE_HOT).sum(1)),
    ],
)
def test_losses_and_the_constant_that_minimises_them(loss, output_activation, expected):
    labels = task(LABELS, loss=loss, output_activation=output_activation)
    assert measured(labels)["test_loss"] == pytest.approx(expected.mean(), rel=1e-5)
    least = labels.score_constant("test").losses.mean()
    for nudge in np.vstack([np.eye(3), -np.eye(3)]):
        assert measured(labels, labels.constant() + 0.05 * nudge)["test_loss"] > least


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy"])
def test_accuracies(metric):
    expected = getattr(metrics, f"{metric}_score")(LABELS, OUTPUTS.argmax(1))
    assert measured(task(LABELS, metric=metric))[f"test_{metric}"] == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_an_output_activation_and_the_error_are_in_the_users_units(metric):
    expected = {
        "rmse": np.sqrt(metrics.mean_squared_error(AMOUNTS, SIGMOID)),
        "mae": metrics.mean_absolute_error(AMOUNTS, SIGMOID),
    }
    found = measured(task(AMOUNTS, metric=metric, output_activation="sigmoid"))
    assert found[f"test_{metric}"] == pytest.approx(expected[metric], rel=1e-5)


@pytest.mark.parametrize("unit", [1e-27, 1e25])
def test_an_error_whose_square_is_beyond_float32(unit):
    errors = (measured(task(AMOUNTS * np.float32(each)))["test_rmse"] for each in (1, unit))
    assert next(errors) * unit == pytest.approx(next(errors), rel=1e-5, abs=0)


def test_the_huber_loss_is_scipys_on_standardised_targets():
    errors = OUTPUTS - (AMOUNTS - AMOUNTS.mean(0)) / AMOUNTS.std(0)
    expected = special.huber(1, errors).mean()
    assert measured(task(AMOUNTS, loss="huber"))["test_loss"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("loss", "metric"), [("huber", "rmse"), ("huber", "mae"), ("huber", "loss")])
def test_no_constant_beats_the_constant_predictor_of_amounts(loss, metric):
    amounts, column = task(AMOUNTS, loss=loss, metric=metric), f"test_{metric}"
    best = optimize.minimize(lambda c: measured(amounts, c)[column], np.ones(3), method="Powell", tol=1e-4)
    ours = amounts.measure("test", amounts.score_constant("test"))[column]
    assert ours == pytest.approx(best.fun, rel=1e-3)
