"""The bundled configs on the publishers' files, cut down to seconds."""

import numpy as np
from scipy.io import loadmat

import activations_jax as aj
from activations_jax.api import make_runner
from activations_jax.data.bundled_equations import cole_hopf
from tests.studies import finish, launch


def test_mnist_mlp(real_data, tmp_path):
    changes = [
        "activations=relu",
        "seeds=1",
        "optimizer.learning_rates=3e-3",
        f"data.path={real_data / 'mnist'}",
    ]
    finish(
        launch(
            ["run", "--config=mnist_mlp", f"--workdir={tmp_path}", *(f"--config.{each}" for each in changes)]
        )
    )
    assert aj.load_study(tmp_path).runs.test_accuracy[0] > 0.975


def test_alexnet_learns_cifar10_through_the_fast_layers(real_data, tmp_path):
    changes = [
        "activations=relu", "seeds=1", "optimizer.learning_rates=1e-3", f"data.path={real_data / 'cifar10'}",
        "model.width=0.125", "data.train_size=6400", "data.validation_size=500", "train.epochs=2",
    ]  # fmt: skip
    words = [
        "run",
        "--config=cifar10_alexnet",
        f"--workdir={tmp_path}",
        *(f"--config.{each}" for each in changes),
    ]
    finish(launch(words))
    assert aj.load_study(tmp_path).runs.test_accuracy[0] > 0.3


def test_the_exact_burgers_solution_is_the_published_one(real_data):
    published = loadmat(real_data / "burgers" / "burgers_shock.mat")
    x, t = np.meshgrid(published["x"], published["t"], indexing="ij")
    np.testing.assert_allclose(cole_hopf(x, t), published["usol"], atol=1e-4)


def test_shakespeare_gpt_has_the_published_size_and_holds_out_the_last_tenth(real_data, tmp_path):
    changes = {"data.path": real_data / "shakespeare", "activations": "gelu,swiglu"}
    record = make_runner(aj.load_config("shakespeare_gpt", changes), tmp_path).record
    gelu, swiglu = (entry.parameters for entry in record.activations.values())
    assert gelu == 804_096 and abs(swiglu / gelu - 1) < 0.001
    assert record.data.name == "shakespeare"
    assert record.data.outputs == 65 and record.data.sizes["test"] == 1_115_394 // 20 // 64
