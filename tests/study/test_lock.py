"""File systems whose flock fails, as that of Lustre or NFS can."""

import errno
import os
import subprocess
import sys

import pytest

from activations_jax.errors import UsageError
from activations_jax.study.workfolder import locked

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="Windows has no flock"),
    pytest.mark.filterwarnings("ignore:flock not supported"),
]
KILLED_ON_ANOTHER_NODE = """
import errno, fcntl, os, socket, sys
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock, socket.gethostname = flock, lambda: "another-node"
import filelock
with filelock.FileLock(sys.argv[1]):
    os._exit(0)
"""


def break_flock(monkeypatch, number):
    def flock(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", flock)


def test_without_flock_a_second_process_is_still_refused(tmp_path, monkeypatch):
    break_flock(monkeypatch, errno.ENOSYS)
    for _ in range(2):
        with locked(tmp_path), pytest.raises(UsageError, match="Another process"), locked(tmp_path):
            pass


def test_the_lock_that_a_kill_left_is_named_and_deleting_it_works(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-c", KILLED_ON_ANOTHER_NODE, tmp_path / ".lock"], check=True)
    break_flock(monkeypatch, errno.ENOSYS)
    with pytest.raises(UsageError) as refusal, locked(tmp_path):
        pass
    assert str(refusal.value).endswith(f"delete {tmp_path / '.lock'}.")
    (tmp_path / ".lock").unlink()
    with locked(tmp_path):
        assert (tmp_path / ".lock").exists()


def test_a_file_system_that_refuses_locks_is_named(tmp_path, monkeypatch):
    break_flock(monkeypatch, errno.ENOLCK)
    with pytest.raises(UsageError, match=r"No locks available\. Give another --workdir"), locked(tmp_path):
        pass
