"""No test here opens a socket: names are looked up in a table, and broadcasts are kept in a list."""

import contextlib
import errno
import socket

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


@pytest.fixture
def listens_at(monkeypatch):
    names = {"debian": ["127.0.1.1"], "both": ["192.0.2.7", "::1"], "node": ["192.0.2.7"]}
    names |= {"localhost": ["127.0.0.1"]} | {each: [each] for each in ("127.0.0.1", "192.0.2.7", "::1")}

    def look_up(host, port):
        if host not in names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(None, None, None, "", (address, port)) for address in names[host]]

    given = {}
    monkeypatch.setattr(jax.config, "update", lambda *_: None)
    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **options: given.update(options))

    def join(coordinator):
        hosts.join(coordinator, 2, 0)
        return given["coordinator_bind_address"]

    return join


@pytest.mark.parametrize("host", ["192.0.2.7", "node", "127.0.0.1", "[::1]", "localhost"])
def test_the_first_host_listens_only_where_it_was_told(listens_at, host):
    assert listens_at(f"{host}:7777") == f"{host}:7777"


@pytest.mark.parametrize("host", ["debian", "both"])
def test_a_name_that_is_loopback_only_here_does_not_shut_the_others_out(listens_at, caplog, host):
    assert listens_at(f"{host}:7777") is None
    assert "every interface" in caplog.text


@pytest.mark.parametrize(
    ("coordinator", "message"), [("node", "HOST:PORT"), ("ndoe:7777", "Cannot find ndoe")]
)
def test_a_wrong_coordinator_is_named(listens_at, coordinator, message):
    with pytest.raises(UsageError, match=message):
        listens_at(coordinator)
