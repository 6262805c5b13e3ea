"""A task of another kind, written here alone, goes through the whole workbench."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import activations_jax as aj
from activations_jax import tasks
from activations_jax.training import checkpoints
from tests.legibility import assert_fit_for_a_column
from tests.studies import assert_identical, run

WITHIN = tasks.Metric("within", "share within 0.1", higher_is_better=True, is_share=True)


class Antiderivative(tasks.Task):
    """Solve u′ = cos x with u(0) = 0. There is no data set: an example is a point, drawn afresh."""

    def batches(self, seed, epoch):
        shape = (self.steps_per_epoch, self.batch_size, 1)
        return np.random.default_rng([seed, epoch]).uniform(-3, 3, shape).astype(np.float32)

    def loss(self, model, data, examples, bits):
        slopes = jax.grad(lambda x: model(x).sum())(examples)
        return jnp.mean((slopes - jnp.cos(examples)) ** 2) + model(jnp.zeros((1, 1))).sum() ** 2

    def examples(self, split):
        return np.linspace(-3, 3, 100 + tasks.SPLITS.index(split), dtype=np.float32)[:, None]

    def score(self, model, data, examples):
        errors = (model(examples) - jnp.sin(examples))[:, 0]
        return tasks.Scored(errors**2, abs(errors) < 0.1)

    def score_constant(self, split):
        return jax.device_get(self.score(jnp.zeros_like, (), self.examples(split)))


def load(data, train, takes_indices):
    return Antiderivative(
        name="u′ = cos x",
        metric=WITHIN,
        one_input=np.zeros((1, 1), np.float32),
        outputs=1,
        batch_size=train.batch_size,
        steps_per_epoch=60,
    )


STUDY = {
    "data__name": "antiderivative",
    "activations": "tanh,identity",
    "optimizer__learning_rates": "0.01,0.03",
    "optimizer__tuning_trials": 4,
    "train__epochs": 3,
    "train__diagnostics": True,
}


def test_it_trains_resumes_is_reported_and_predicts(tmp_path, monkeypatch):
    monkeypatch.setitem(tasks.BY_DATA_NAME, "antiderivative", tasks.TaskKind(load))
    study = run(tmp_path / "whole", report=True, **STUDY)
    assert study.summary.metric[0] == "within" and study.summary["mean"][0] > 0.9 > study.summary["mean"][1]
    assert "share within 0.1" in study.report.headline and "u′ = cos x" in study.report.html
    assert {"trials", "learning_curves", "layers"} <= set(study.figures)
    assert_fit_for_a_column(study.figures)
    x = np.float32([[-2], [0.5], [1]])
    np.testing.assert_allclose(study.model("tanh").predict(x), np.sin(x), atol=0.1)

    save = checkpoints.save

    def save_and_interrupt(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoints, "save", save_and_interrupt)
        run(tmp_path / "stopped", train__checkpoint_seconds=0, **STUDY)
    assert_identical(study.workdir, run(tmp_path / "stopped", **STUDY).workdir)

    monkeypatch.delitem(tasks.BY_DATA_NAME, "antiderivative")
    assert aj.load_study(study.workdir).report.text == study.report.text  # from result files alone
