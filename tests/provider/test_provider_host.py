# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The provider in Debian's libfabric and Open MPI, on the host.

Each process has a simulated adapter that reaches no other, so all goes through shared memory.
The provider's own cases are part of job-sim; see tests/job/test_job_host.py.
"""

import re

import pytest

from job.test_job_host import LAUNCHERS, run
from rig import host
from rig.mpirun import USE_PROVIDER


@pytest.fixture
def provider(programs):
    return (f"env LD_PRELOAD={programs}/one-adapter.so FI_PROVIDER=cep "
            f"FI_PROVIDER_PATH={host.BUILD}/lib/libfabric")


def test_provider_is_found_and_exports_only_its_entry_point(provider):
    symbols = run(f"nm -Dj --defined-only {host.BUILD}/lib/libfabric/libcep-fi.so").stdout

    assert symbols.split() == ["fi_prov_ini"]
    assert re.search("provider: cep\n.*FI_EP_RDM", run(f"{provider} fi_info").stdout, re.DOTALL)


def test_provider_carries_mpi(provider, programs):
    checks = ["busy", "probe", "remap", "alltoall"]

    result = run(f"{LAUNCHERS['pmix']} {USE_PROVIDER} -n 4 {provider} {programs}/mpi-check "
                 + " ".join(checks))

    assert result.stdout.splitlines() == [f"{name}: ok" for name in checks], result
    assert result.returncode == 0 and not result.stderr


def test_provider_fails_calls_that_wait_for_a_killed_rank(provider, programs):
    result = run(f"{LAUNCHERS['pmix']} {USE_PROVIDER} --enable-recovery -n 4 {provider} "
                 f"{programs}/mpi-check death")

    assert sorted(result.stdout.splitlines()) == [f"rank {rank}: the call failed"
                                                  for rank in range(3)], result
    assert result.stderr.count("] rank 3: it has exited") == 3


@pytest.mark.full
def test_provider_is_left_out_without_libfabric(tmp_path):
    for name in ("Makefile", "kernel", "scripts", "tests", "uapi", "user"):
        (tmp_path / name).symlink_to(host.CHECKOUT / name)

    plan = run(f"make -n -C {tmp_path} user", PKG_CONFIG_LIBDIR=str(tmp_path))

    assert plan.returncode == 0 and "libucm-job.so.1" in plan.stdout
    assert "user/provider" not in plan.stdout
