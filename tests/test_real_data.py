"""The bundled configs on the publishers' files, cut down to seconds."""

import activations_jax as aj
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
