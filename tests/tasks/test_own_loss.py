import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest

import activations_jax as aj
from tests.studies import run

PINBALL = """
import jax.numpy as jnp

def pinball(outputs, targets, share=0.5):
    return jnp.maximum(share * (targets - outputs), (share - 1) * (targets - outputs)).mean(-1)
"""


def test_a_loss_that_spells_the_built_in_one_trains_as_that_does(tmp_path):
    own = run(tmp_path / "own", train__loss=optax.softmax_cross_entropy_with_integer_labels)
    built_in, columns = run(tmp_path / "built_in"), ["train_loss", "validation_loss", "validation_accuracy"]
    np.testing.assert_allclose(own.history[columns], built_in.history[columns], rtol=1e-4)
    assert own.info["constant"] == pytest.approx(built_in.info["constant"])


def test_a_loss_from_a_file_works_in_the_users_units_and_an_edit_is_noticed(tmp_path):
    random, file = np.random.default_rng(0), tmp_path / "mine.py"
    file.write_text(PINBALL)
    table = pd.DataFrame({"x": random.random(3000), "y": 500 + 100 * random.random(3000)})
    changes = {"data__name": "file", "data__path": table, "data__target": "y", "train__metric": "loss"}
    changes |= {"train__loss": f"{file}:pinball(share=0.9)", "train__epochs": 4}
    study = run(tmp_path / "run", **changes)
    assert study.model().predict(table[["x"]]).mean() == pytest.approx(590, abs=3)
    assert study.info["constant"]["train_loss"] == pytest.approx(100 * 0.9 * 0.1 / 2, rel=0.05)
    assert study.info["config"]["train"]["loss"] == "mine.py:pinball(share=0.9)"
    file.write_text(PINBALL.replace("share - 1", "share - 1.01"))
    with pytest.raises(aj.UsageError, match="the loss or the equation has changed"):
        run(tmp_path / "run", **changes)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda outputs, targets: outputs.mean(), r"a real number for each example, .* of shape \(\)"),
        (lambda outputs, targets: outputs - targets, r"given outputs \(\d+, 10\) and targets"),
        (lambda outputs, targets: jnp.log(outputs).mean(-1), "It gets logits for classes"),
        ("nowhere.py:loss", "Cannot read"),
    ],
)
def test_mistakes_in_a_loss_are_named(tmp_path, loss, message):
    with pytest.raises(aj.UsageError, match=message):
        run(tmp_path, train__loss=loss)
