import numpy as np
import pytest

from activations_jax.errors import UsageError
from activations_jax.training import checkpoints


def state(step):
    return {"weights": np.random.default_rng(step).standard_normal(50_000), "step": np.array(step)}


@pytest.fixture
def folder(tmp_path):
    for step in (5, 10, 15):
        checkpoints.save(tmp_path, step, state(step))
    return tmp_path


def test_the_latest_is_restored_and_two_are_kept(folder):
    np.testing.assert_equal(checkpoints.restore(folder), state(15))
    assert {path.name for path in folder.iterdir()} == {"10", "15"}


@pytest.mark.parametrize("damage", [lambda b: b[: len(b) // 2], lambda b: b[:9000] + bytes(8) + b[9008:]])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(folder, damage):
    largest = max((folder / "15").rglob("*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(damage(largest.read_bytes()))
    np.testing.assert_equal(checkpoints.restore(folder), state(10))
    checkpoints.save(folder, 12, state(12))
    np.testing.assert_equal(checkpoints.restore(folder), state(12))
    assert {path.name for path in folder.iterdir()} == {"10", "12"}


@pytest.mark.parametrize("room", [0, 100_000], ids=["at once", "midway"])
def test_a_full_disk_loses_no_checkpoint(folder, room):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)  # which fails TensorStore's writes as well as Python's
    with pytest.raises(OSError, match="too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            checkpoints.save(folder, 20, state(20))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name for path in folder.iterdir() if path.name.isdigit()} == {"10", "15"}
    np.testing.assert_equal(checkpoints.restore(folder), state(15))
    checkpoints.save(folder, 20, state(20))
    np.testing.assert_equal(checkpoints.restore(folder), state(20))
    assert {path.name for path in folder.iterdir()} == {"15", "20"}


@pytest.mark.parametrize(
    "error",
    [MemoryError("no memory"), PermissionError(13, "denied"), ValueError("RESOURCE_EXHAUSTED: no memory")],
)
def test_a_checkpoint_that_cannot_be_read_just_now_is_kept(folder, monkeypatch, error):
    def restore(*_):
        raise RuntimeError("while restoring") from error

    with (
        monkeypatch.context() as patch,
        pytest.raises(UsageError, match=r"(no memory|denied)\. It has been kept"),
    ):
        patch.setattr("orbax.checkpoint.Checkpointer.restore", restore)
        checkpoints.restore(folder)
    np.testing.assert_equal(checkpoints.restore(folder), state(15))
