# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm-job on the host: over the simulated fabric, and under real launchers on loopback."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from job.strict_pmi import READ_SIZE, StrictLauncher
from rig import host

LAUNCHERS = {
    "pmi1": "mpiexec.hydra -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1",
    "pmix": "mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo",
}


def run(command, **variables):
    """libfabric loads libinfinipath, which would take a crash's signal from the sanitizers."""
    return subprocess.run(command.split(), env=os.environ | variables | {"IPATH_NO_BACKTRACE": "1"},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)


def simulate(commands, record_property, **variables):
    """They mostly wait for timers, so they run side by side."""
    results = host.parallel(lambda command: run(str(command), **variables), commands)
    output = "".join(result.stdout for result in results)
    passed = output.count("[       OK ]")
    record_property("cases", (passed, output.count("[ RUN      ]") - passed))
    for result in results:
        assert result.returncode == 0 and passed, result.stdout[-2000:] + result.stderr


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.soak)
                                       for seed in (2, 3))])
def test_job_simulated_under_sanitizers(programs, record_property, seed):
    simulate([programs / "job-sim-asan", programs / "job-sim-tsan"], record_property,
             SIM_SEED=str(seed))


def test_job_address_vector_at_a_million_ranks(programs, record_property):
    simulate([f"{programs}/job-sim a_million_ranks*"], record_property)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_job_launcher_is_found_and_carries_values(programs, launcher):
    result = run(f"{LAUNCHERS[launcher]} -n 3 {programs}/job-victim-sim never")

    assert sorted(result.stdout.splitlines()) == [
        line for rank in range(3) for line in
        (f"rank {rank}: done", f"rank {rank}: of 3, local rank {rank}, by {launcher}")], result


@pytest.mark.parametrize("store_name", ["17.0", "n" * 255], ids=["short", "longest"])
def test_job_long_values_fit_the_commands_that_slurm_reads(programs, store_name):
    launcher = StrictLauncher(2, store_name)

    outputs = launcher.run([programs / "job-victim-sim", "never"])

    assert outputs == [f"rank {rank}: of 2, local rank 0, by pmi1\nrank {rank}: done\n"
                       for rank in range(2)]
    assert max(map(len, launcher.lines)) >= READ_SIZE - 1


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_job_start_names_a_killed_rank(programs, launcher, tmp_path):
    survive = {"pmi1": f"-disable-auto-cleanup {Path(__file__).parent}/survive.sh {tmp_path}",
               "pmix": "--enable-recovery"}[launcher]

    result = run(f"{LAUNCHERS[launcher]} -n 3 {survive} {programs}/job-victim-sim start",
                 CEP_JOB_BARRIER_TIMEOUT="4s", CEP_JOB_CONNECT_TIMEOUT="1s")

    for rank in range(2):
        # mpirun's barrier may pass over a rank that is dead already; then the send finds out.
        assert re.search(rf"rank {rank}: (start|send): .*rank 2\b", result.stdout), result
        assert f"rank {rank}: done" in result.stdout


def test_job_log_names_host_and_rank(programs):
    result = run(f"{LAUNCHERS['pmi1']} -n 1 {programs}/cep-mesh-sim",
                 CEP_JOB_VERBOSE="info", CEP_JOB_COLOUR="red")

    prefix = f"cep-job [{os.uname().nodename} rank 0] "
    assert f"{prefix}connected to rank 0 by self" in result.stderr
    assert f"{prefix}CEP_JOB_COLOUR=red: no such setting" in result.stderr
    assert result.returncode == 0 and result.stdout.endswith("result         ok\n")


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_mesh_reports_each_pair_that_failed(programs, launcher):
    """Each process has a simulated fabric of its own, so no pair can succeed."""
    result = run(f"{LAUNCHERS[launcher]} -n 3 {programs}/cep-mesh-sim --pattern alltoall --json "
                 "--method ud --set connect_timeout=200ms")

    report = json.loads(result.stdout.splitlines()[0])
    assert result.returncode == 1 and not report["ok"]
    assert {(failure["from"], failure["to"]) for failure in report["failures"]} == {
        (a, b) for a in range(3) for b in range(3) if a != b}
    assert all(failure["error"].startswith("rank ") for failure in report["failures"])
    assert "; tried 127.0.0.1 (lo) to 127.0.0.1" in result.stdout


@pytest.mark.parametrize("variables", [{}, {"SLURM_NTASKS": "4"}, {"SLURM_STEP_NUM_TASKS": "1"}],
                         ids=["shell", "batch script", "srun -n 1"])
def test_job_without_a_launcher_is_a_job_of_one(programs, variables):
    result = run(f"{programs}/cep-mesh-sim --json --size 1024k", **variables)

    report = json.loads(result.stdout)
    assert (report["ok"], report["ranks"], report["launcher"]) == (True, 1, "none")


@pytest.mark.parametrize("variables, text", [
    ({"SLURM_STEP_NUM_TASKS": "4"}, "add --mpi=pmix or --mpi=pmi2"),
    ({"PMI_PORT": "localhost:1"}, "neither PMIX_NAMESPACE nor PMI_FD"),
])
def test_job_under_a_launcher_without_pmi_says_so(programs, variables, text):
    result = run(f"{programs}/cep-mesh-sim", **variables)

    assert result.returncode == 1 and text in result.stderr


def test_mesh_uses_shared_memory_only_if_told_to(programs):
    """Each process has a simulated fabric of its own, so nothing else could carry the data."""
    result = run(f"{LAUNCHERS['pmi1']} -n 3 {programs}/cep-mesh-sim --pattern alltoall --json "
                 "--size 1024k --messages 2 --set shared_memory=on")

    assert json.loads(result.stdout)["pairs_delivered"] == 6 and result.returncode == 0


@pytest.mark.parametrize("arguments, status, text", [
    ("--set launcher=pmi1", 1, "not started by one of that kind"),
    ("--pattern star", 2, "--pattern takes ring, alltoall or random"),
    ("--size -1", 2, "--size takes a number"),
    ("--set mtu=9000", 1, "mtu=9000: valid values are"),
])
def test_mesh_explains_wrong_use(programs, arguments, status, text):
    result = run(f"{programs}/../../bin/cep-mesh {arguments}")

    assert result.returncode == status and text in result.stderr
