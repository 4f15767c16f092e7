# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm-job and cep-mesh on soft-RoCE, under real launchers."""

import collections
import itertools
import re

import pytest

from launcher import LAUNCHERS, Job, mesh
from rig.guest import eventually
from tiers import some

METHODS = ["cm", "ud", "oob"]
RC_SEND_ONLY, RC_ACKNOWLEDGE = 4, 17


def nodes(cluster, method, **hardware):
    """The methods that need no kernel CM run without one."""
    return cluster.guests(2, "native" if method == "cm" else "none", **hardware)


def check_pattern(guests, launcher, method, pattern, ranks, timeout=90, messages=8, **settings):
    report, qps = mesh(guests, launcher, ranks, f"--pattern {pattern} --method {method} "
                       f"--messages {messages} --timeout {timeout}", timeout, **settings)
    print(report)
    expected = {"ring": ranks, "alltoall": ranks * (ranks - 1) // 2,
                "random": report["connections"]}[pattern]
    assert report["methods"] == [method]
    assert report["connections"] == expected >= ranks
    assert [qp["state"] for qp in qps] == ["RTS"] * 2 * expected


@pytest.mark.parametrize("launcher, method, pattern", [
    ("pmi1", "cm", "alltoall"), ("pmi1", "oob", "random"),
    pytest.param("pmix", "ud", "ring", marks=pytest.mark.full)])
def test_job_small_mesh(cluster, launcher, method, pattern):
    check_pattern(nodes(cluster, "cm"), launcher, method, pattern, 6)


@pytest.mark.full
def test_job_small_mesh_at_5_percent_loss(cluster):
    guests = nodes(cluster, "cm")
    loss = cluster.switch.lose(0.05)
    check_pattern(guests, "pmix", "cm", "alltoall", 10, 45)
    assert loss.hits > 10
    assert any(packet.dropped for packet in cluster.switch.messages())


@pytest.mark.parametrize("opcode", some({"message": [RC_SEND_ONLY], "ack": [RC_ACKNOWLEDGE]},
                                        usual=["message"], slow=["ack"]))
def test_job_does_not_wait_for_the_qp_to_miss_its_last_packet(cluster, opcode):
    """Neither the QP's timer nor the keepalive would run out in time."""
    guests = nodes(cluster, "cm")
    loss = cluster.switch.drop("DATA", where=lambda packet: packet.opcode == opcode)

    mesh(guests, "pmi1", 2, "--messages 1 --timeout 30", ack_timeout="2min", keepalive="off")

    assert loss.hits == 1


@pytest.mark.full
def test_job_small_mesh_names_a_rank_killed_in_finalize(cluster):
    """Rank 0 holds the others in finalize, and is killed there."""
    first, _ = guests = nodes(cluster, "cm")
    first.run("touch /tmp/hold")
    rank = "bash -c 'echo $$ > /tmp/pid$PMI_RANK; exec cep-mesh -j -p alltoall --hold /tmp/hold'"
    job = Job(guests, "pmi1", 4, rank, survive=True, barrier_timeout="10s")
    assert job.report(45)["ok"]

    first.run("kill -KILL $(cat /tmp/pid0)")

    errors = job.wait(45, check=False).stderr
    for survivor in (1, 2, 3):
        assert re.search(f"rank {survivor}] .*lost rank 0; rank 0: it has exited", errors)


def combinations(*choices, slow):
    return some({"-".join(each): each for each in itertools.product(*choices)}, slow=slow)


@pytest.mark.parametrize("method, launcher, pattern", combinations(
    METHODS, LAUNCHERS, ["ring", "alltoall", "random"],
    slow=["cm-pmix-alltoall", "oob-pmi1-random"]))
def test_job_64_ranks(cluster, method, launcher, pattern):
    check_pattern(nodes(cluster, method, memory=2048), launcher, method, pattern, 64, 300,
                  messages=2, connect_timeout="150s")


@pytest.mark.parametrize("method, launcher",
                         combinations(METHODS, LAUNCHERS, slow=["ud-pmi1"]))
def test_job_64_ranks_at_5_percent_loss(cluster, method, launcher):
    guests = nodes(cluster, method, memory=2048)
    loss = cluster.switch.lose(0.05)
    check_pattern(guests, launcher, method, "alltoall", 64, 300, messages=2,
                  connect_timeout="150s")
    assert loss.hits > 200


@pytest.mark.full
@pytest.mark.parametrize("launcher, method, program", [
    # libpmix keeps memory to the end, and has no sanitizer of its own.
    ("pmix", "ud", "ASAN_OPTIONS=detect_leaks=0 cep-mesh-asan"),
    ("pmi1", "cm", "cep-mesh-asan"), ("pmi1", "ud", "cep-mesh-tsan")])
def test_job_under_sanitizers(cluster, launcher, program, method):
    check_pattern(nodes(cluster, method), launcher, method, "alltoall", 4, program=program)


@pytest.mark.parametrize("method", ["cm", *(pytest.param(method, marks=pytest.mark.full)
                                            for method in METHODS[1:])])
def test_job_two_rails_of_two_qps(cluster, method):
    guests = nodes(cluster, method)
    for guest in guests:
        guest.add_rxe()
        guest.defer("rdma link delete rxe1")

    report, qps = mesh(guests, "pmi1", 2, f"--method {method} --messages 40",
                       adapters=2, qps_per_port=2)

    assert (report["connections"], report["qps_used_per_pair"]) == (1, 4)
    assert collections.Counter(qp["ifname"] for qp in qps) == {"rxe0": 4, "rxe1": 4}
    for switch in (cluster.switch, cluster.management):
        for guest in guests:
            sends = switch.messages("DATA", guest, lambda packet: packet.opcode == RC_SEND_ONLY)
            assert len({packet.destination_qp for packet in sends}) == 2


@pytest.mark.parametrize("method", ["cm", pytest.param("ud", marks=pytest.mark.full)])
def test_job_examples(cluster, method):
    first, second = guests = nodes(cluster, method)

    hello = Job(guests, "pmi1", 2, "job-hello").wait().stdout
    write = Job(guests, "pmi1", 3, "job-write").wait().stdout
    jobs = [Job([first], "pmi1", 2, "job-join /shared/a /shared/b"),
            Job([second], "pmix", 3, "job-join /shared/b /shared/a")]
    small, large = (job.wait().stdout for job in jobs)

    assert 'rank 0 got "hello from rank 1"' in hello
    assert all(f"rank {(rank + 1) % 3} was written to by rank {rank}" in write for rank in range(3))
    assert small.count("greeted by all 3 ranks") == 2
    assert large.count("greeted by all 2 ranks") == 3


@pytest.mark.parametrize("launcher, method, stage", combinations(
    LAUNCHERS, ["cm", "ud"], ["start", "connect", "connected", "finalize"],
    slow=["pmi1-cm-start", "pmix-cm-connect", "pmi1-cm-connected", "pmi1-cm-finalize",
          "pmi1-ud-connect", "pmix-ud-finalize"]))
def test_job_killed_rank_is_named(cluster, launcher, method, stage):
    guests = nodes(cluster, "cm")
    job = Job(guests, launcher, 4, f"job-victim {stage}", survive=True, methods=method,
              barrier_timeout="15s", connect_timeout="10s", keepalive="500ms", ack_timeout="250ms",
              shared_memory="off")

    if launcher == "pmix":
        # mpirun 4.1 may never exit once it has lost a remote rank, even if that was a plain shell.
        eventually(lambda: job.process.stdout.count(": done") == 3, "the survivors to finish", 60)
        for guest in guests:
            guest.wait_until("! pidof job-victim")
        output = job.stop().stdout
    else:
        output = job.wait(60, check=False).stdout

    print(output)
    for rank in range(3):
        assert re.search(rf"rank {rank}: (start|send|event|finalize): .*rank 3\b", output)
        if method == "cm" and stage != "start":
            assert re.search(f"rank {rank}: .*rank 3: it has exited", output)
        # Hydra gives up on the job when it cannot tell a dead rank that a barrier is over.
        assert f"rank {rank}: done" in output or (launcher, stage) == ("pmi1", "finalize")
