# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Debian's Open MPI over the libfabric provider, with programs that know nothing of it."""

import contextlib
import re
from random import Random

import pytest

import fabtests
from fabric import Fabric
from launcher import Job, live_qps
from operator_tools import until
from rig import mpirun
from rig.guest import eventually
from rig.host import parallel
from tiers import some

RC_RDMA_WRITE_FIRST = 6
HPCC_TIMEOUT = 1500
LOSS_PERCENT = 5
# Its first draw is a loss, so that even one handshake has one.
LOSS_SEED = 31
# Debian's example, with a matrix of order 128 in blocks of 16.
HPCC_INPUT = "sed '6s/^[0-9]*/128/; 8s/^[0-9]*/16/' /usr/share/doc/hpcc/examples/_hpccinf.txt"


def mpi(guests, ranks, command, **settings):
    """The ranks share the host's CPUs, whatever slots the guests have."""
    return Job(guests, "pmix", ranks, command, **settings,
               options=f"{mpirun.USE_PROVIDER} --mca mpi_yield_when_idle 1 -wdir /tmp "
                       f"-x FI_PROVIDER_PATH={mpirun.PROVIDER_DIRECTORY}")


def check(guests, ranks, *checks, **settings):
    output = mpi(guests, ranks, f"mpi-check {' '.join(checks)}", **settings).wait(180)
    assert output.stdout.splitlines() == [f"{name}: ok" for name in checks]
    assert "cep-job" not in output.stderr
    eventually(lambda: not live_qps(guests), "the job's QPs to go")


def hpcc(guests):
    """Its rings send a gigabyte to and from one rank, whatever the input says."""
    guests[0].run(f"{HPCC_INPUT} > /tmp/hpccinf.txt; rm -f /tmp/hpccoutf.txt")
    mpi(guests, 4, "hpcc", slots=[3, 1] if guests[1:] else None).wait(HPCC_TIMEOUT)
    report = guests[0].read("/tmp/hpccoutf.txt")
    assert "\nSuccess=1\n" in report and "\nCommWorldProcs=4\n" in report, report[-3000:]
    assert "FAILED" not in report


def netpipe(guests, **settings):
    """It stops early once a message takes a second, but not before they have gone by RDMA."""
    result = mpi(guests, 2, "NPopenmpi -i -n 2 -u 1600000", **settings).wait(240)
    sizes = re.findall(r"(\d+) bytes .* Integrity check passed", result.stderr)
    print(f"NetPIPE checked {len(sizes)} sizes, up to {sizes[-1]}")
    assert int(sizes[-1]) > 64 << 10 and "failed" not in result.stderr


def alltoall(guests):
    check(guests, 8, "alltoall")


def lose_on_roce(cluster):
    random = Random(LOSS_SEED)
    return [cluster.switch.drop(count=None, where=lambda _: random.random() < LOSS_PERCENT / 100)]


def lose_on_infiniband(fabric):
    """The adapter's draws have no seed, so each node's first REQ is lost as well."""
    return [fault for host in fabric for fault in (
        host.port.fault("drop", "REQ"), host.port.fault("drop", count=None, percent=LOSS_PERCENT))]


@contextlib.contextmanager
def network(cluster, kind, count, lossy=False):
    """Either way with packets of 4 KiB, since the switch's cost is by the packet."""
    with contextlib.ExitStack() as stack:
        if kind == "roce":
            guests = cluster.guests(count, "native")
            for guest in guests:
                guest.defer("ip link set eth0 mtu 1500")
                guest.run("ip link set eth0 mtu 9000")
            losses = lose_on_roce(cluster) if lossy else []
        else:
            fabric = stack.enter_context(Fabric(cluster, ["native"] * count, ipoib=None))
            parallel(lambda host: host.remove_roce(), fabric.hosts)
            guests = fabric.guests
            losses = lose_on_infiniband(fabric) if lossy else []
        parallel(mpirun.hide_kernel_symbols, guests)
        yield guests
        assert any(loss.hits for loss in losses) == lossy


@pytest.mark.full
def test_mpi_across_two_guests(cluster):
    guests = cluster.guests(2, "native")

    check(guests, 2, "busy", "probe", "remap")

    assert cluster.switch.messages("REP")
    assert any(packet.opcode == RC_RDMA_WRITE_FIRST for packet in cluster.switch.messages("DATA"))


@pytest.mark.full
def test_mpi_connections_are_listed_with_job_and_rank(cluster):
    guests = cluster.guests(2, "native")
    parallel(lambda guest: guest.run("touch /tmp/hold"), guests)
    job = mpi(guests, 4, "mpi-hello /tmp/hold")
    for _ in range(4):
        job.process.wait_for("has heard from 0 on node1, .* 3 on node2")

    for guest, ranks in zip(guests, ([0, 0, 1, 1], [2, 2, 3, 3])):
        entries = until(guest, "list --state established")
        assert sorted(entry["rank"] for entry in entries) == ranks
    assert len(live_qps(guests)) == 8
    parallel(lambda guest: guest.run("rm /tmp/hold"), guests)
    job.wait()


@pytest.mark.parametrize("kind", some({"roce": ["roce"], "infiniband": ["infiniband"]},
                                      slow=["roce"]))
def test_mpi_calls_fail_when_a_rank_is_killed(cluster, kind):
    """mpirun is told to leave the others running. Rank 2 shares memory with the victim."""
    with network(cluster, kind, 2) as guests:
        job = mpi(guests, 4, "mpi-check death", survive=True)
        eventually(lambda: job.process.stdout.count("the call") == 3 <= job.process.stderr.count(
            "] rank 3: it has exited"), "the survivors to notice", 90)

        assert job.stop().stdout.count("the call failed") == 3


@pytest.mark.extra
def test_mpi_job_ends_with_an_error_when_a_rank_is_killed(cluster):
    guests = cluster.guests(2, "native")

    assert mpi(guests, 4, "mpi-check death").wait(check=False).returncode

    eventually(lambda: not live_qps(guests), "the job's QPs to go")


SETUPS = {f"{kind}-{count}": (kind, count) for kind in ("roce", "infiniband") for count in (1, 2)}


@pytest.mark.parametrize("kind, count", some(SETUPS, slow=["infiniband-2"]))
def test_mpi_netpipe(cluster, kind, count):
    """In one guest, both through shared memory and through the adapter."""
    with network(cluster, kind, count) as guests:
        netpipe(guests)
        if count == 1:
            netpipe(guests, shared_memory="off")


@pytest.mark.time_limit(HPCC_TIMEOUT + 100)
@pytest.mark.parametrize("kind, count", some(SETUPS))
def test_mpi_hpcc(cluster, kind, count):
    with network(cluster, kind, count) as guests:
        hpcc(guests)


@pytest.mark.extra
@pytest.mark.time_limit(HPCC_TIMEOUT + 500)
@pytest.mark.parametrize("program", [netpipe, alltoall, hpcc], ids=lambda program: program.__name__)
@pytest.mark.parametrize("kind", ["roce", "infiniband"])
def test_mpi_at_5_percent_loss_of_cm_packets(cluster, kind, program):
    with network(cluster, kind, 2, lossy=True) as guests:
        program(guests)


@pytest.mark.extra
def test_mpi_provider_passes_fabtests(cluster):
    """They trade addresses through a socket, since the provider resolves no host names."""
    server, client = guests = cluster.guests(2, "native", memory=2048)
    prefix = (f"FI_PROVIDER=cep FI_PROVIDER_PATH={mpirun.PROVIDER_DIRECTORY} "
              f"{fabtests.programs()}/fi_")
    parallel(mpirun.hide_kernel_symbols, guests)

    for test in fabtests.ALONE:
        assert "FAIL" not in server.run(f"{prefix}{test} -p cep").output
    for port, test in enumerate(fabtests.PAIRS, 20000):
        command = f"{prefix}{test} -p cep -E={port}"
        listener = server.start(command)
        server.wait_until(f"grep -q ':{port:04X} 0*:0000 0A' /proc/net/tcp")
        client.run(f"{command} {server.eth1.ipv4}")
        listener.wait()
    assert len(cluster.switch.messages("REP")) >= len(fabtests.PAIRS)
