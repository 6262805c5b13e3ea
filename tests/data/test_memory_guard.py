"""The cgroups here are folders laid out as the kernel documents them. The ulimits are real."""

import sys

import jax.numpy as jnp
import numpy as np
import psutil
import pytest

from activations_jax.data import memory_guard
from activations_jax.errors import UsageError
from tests.studies import run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")
MB = 10**6
NO_LIMIT_IN_V1 = 9223372036854771712


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    def lay_out(membership, file_system, root, levels):
        (tmp_path / "cgroup").write_text(membership)
        (tmp_path / "mountinfo").write_text(
            "21 1 8:1 / / rw shared:1 - ext4 /dev/sda rw\n"
            f"30 21 0:26 {root} {tmp_path}/mounted rw shared:4 - {file_system} none rw\n"
        )
        for level, files in levels.items():
            (tmp_path / "mounted" / level).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (tmp_path / "mounted" / level / f"memory.{name}").write_text(f"{content}\n")
        monkeypatch.setattr(memory_guard, "PROCESS", tmp_path)

    return lay_out


def total_and_free():
    return memory_guard.total_memory() / MB, memory_guard.free_memory() / MB


def test_version_2_with_limits_above_the_task(cgroups):
    cached = f"anon {150 * MB}\ninactive_file {20 * MB}\nactive_file {10 * MB}"
    levels = {
        "user": {"max": 300 * MB, "current": 290 * MB, "stat": cached},
        "user/job": {"max": 200 * MB, "current": 50 * MB, "stat": "anon 1"},
        "user/job/task": {"max": "max", "current": 50 * MB, "stat": "anon 1"},
        "user/other": {"max": MB, "current": 0, "stat": "anon 0"},
    }
    cgroups("0::/user/job/task\n", "cgroup2", "/", levels)
    assert total_and_free() == (200, 40)


def test_version_1_in_a_container_that_sees_only_its_own_part(cgroups):
    cached = f"inactive_file 0\ntotal_inactive_file {30 * MB}"
    levels = {
        "": {"limit_in_bytes": NO_LIMIT_IN_V1, "usage_in_bytes": 90 * MB},
        "inner": {"limit_in_bytes": 100 * MB, "usage_in_bytes": 90 * MB, "stat": cached},
    }
    cgroups("4:memory:/docker/abc/inner\n3:cpu,cpuacct:/\n0::/\n", "cgroup", "/docker/abc", levels)
    assert total_and_free() == (100, 40)


def test_version_1_with_a_limit_out_of_sight(cgroups):
    own = {
        "limit_in_bytes": NO_LIMIT_IN_V1,
        "usage_in_bytes": MB,
        "stat": f"hierarchical_memory_limit {80 * MB}",
    }
    cgroups("4:memory:/pod/abc\n", "cgroup", "/pod/abc", {"": own})
    assert total_and_free() == (80, 79)


def test_without_a_limit_it_is_the_machines_memory(cgroups):
    cgroups("0::/job\n", "cgroup2", "/", {"job": {"max": "max", "current": MB}})
    assert memory_guard.total_memory() == psutil.virtual_memory().total


def test_a_model_beyond_the_cgroup_is_refused(cgroups, tmp_path):
    cgroups("0::/\n", "cgroup2", "/", {"": {"max": 400 * MB, "current": 0}})
    with pytest.raises(UsageError, match=r"a device has 0\.4 GB\. Lower model\.hidden"):
        run(tmp_path / "study", model__hidden="4000,4000")


@pytest.mark.parametrize(("kind", "counted"), [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit_counts_what_is_mapped_already(kind, counted):
    process, kind = psutil.Process(), getattr(psutil, kind)
    before, limit = process.rlimit(kind), getattr(process.memory_info(), counted) + 500 * MB
    process.rlimit(kind, (limit, before[1]))
    try:
        assert memory_guard.total_memory() <= limit
        with pytest.raises(UsageError, match=r"needs about 0\.7 GB of memory, and 0\.5 GB is free"):
            memory_guard.require_memory(700 * MB, "a file", "")
    finally:
        process.rlimit(kind, before)


@pytest.mark.parametrize("zeros", [np.zeros, jnp.zeros], ids=["host", "device"])
def test_an_allocation_that_fails_all_the_same_is_a_refusal(tmp_path, monkeypatch, zeros):
    petabyte = (2**25, 2**25)
    monkeypatch.setattr("activations_jax.study.compiler.Programs", lambda *_: zeros(petabyte, np.uint8).max())
    with pytest.raises(UsageError, match=r"needs more memory than it can have .*allocat.* Lower model"):
        run(tmp_path)
