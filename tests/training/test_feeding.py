import numpy as np
import pytest

from activations_jax.data import rows
from activations_jax.tasks import Task
from activations_jax.training import feeding
from tests.studies import TEXT, assert_identical, run

IMAGES = {"model__name": "alexnet", "model__width": 0.03, "data__augment": True, "train__batch_size": 16}


@pytest.mark.parametrize("changes", [IMAGES, TEXT | {"train__steps_per_epoch": 7}], ids=["images", "text"])
def test_fed_from_the_host_a_study_gives_the_same_bits(tmp_path, monkeypatch, changes):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).integers(0, 256, (180, 8, 8, 3), np.uint8))
    np.save(tmp_path / "y.npy", np.arange(180) % 2)
    changes = {"data__name": "file", "data__path": tmp_path} | changes
    run(tmp_path / "whole", **changes)
    monkeypatch.setattr(rows, "LARGE_BYTES", 0)
    monkeypatch.setattr(feeding, "CHUNK_BYTES", 1)  # two steps to a call, of an epoch's seven
    monkeypatch.setattr(feeding, "_ON_DEVICES", whole := dict[Task, object]())
    run(tmp_path / "fed", **changes)
    assert not whole
    assert_identical(tmp_path / "whole", tmp_path / "fed")
