"""No test here opens a socket: what the hosts would broadcast is kept in a list."""

import contextlib
import errno

import jax
import numpy as np
import pytest

from activations_jax.errors import UsageError
from activations_jax.training import hosts


@pytest.fixture
def second_gets(monkeypatch):
    """Runs `from_first` as the first of two hosts, and then as the second."""
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    monkeypatch.setattr(hosts, "PIECE_BYTES", 64)

    def exchange(work):
        sent = []

        def receive(blank):
            assert (blank.shape, blank.dtype) == (sent[0].shape, sent[0].dtype)
            return sent.pop(0)

        monkeypatch.setattr(hosts, "is_first", lambda: True)
        monkeypatch.setattr(hosts, "broadcast_one_to_all", sent.append)
        with contextlib.suppress(UsageError, OSError):
            hosts.from_first(work)
        # So no array, and no size, grows with the message.
        assert all(each.size <= 64 if each.ndim else each <= 64 for each in sent)
        monkeypatch.setattr(hosts, "is_first", lambda: False)
        monkeypatch.setattr(hosts, "broadcast_one_to_all", receive)
        received = hosts.from_first(lambda: pytest.fail("the second host did the work"))
        assert not sent
        return received

    return exchange


def test_a_checkpoint_of_any_length_goes_in_bounded_pieces(second_gets):
    for length in range(300, 365):  # one of which fills its last piece exactly
        arrays = {"weights": np.random.default_rng(length).integers(0, 256, length, np.uint8)}
        np.testing.assert_equal(second_gets(arrays.copy), arrays)


@pytest.mark.parametrize("error", [UsageError("a mistake"), OSError(errno.ENOSPC, "a full disk")])
def test_what_stops_the_first_host_stops_the_second(second_gets, error):
    def fail():
        raise error

    with pytest.raises(type(error), match=error.args[-1]):
        second_gets(fail)
