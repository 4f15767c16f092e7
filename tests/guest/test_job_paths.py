# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""libucm-job finds a working path on nodes that are not one clean interface."""

import json

import pytest

from launcher import Job, mesh
from network import GIDS, add_vlan
from rig import apt
from tiers import some

RC_SEND_ONLY = 4
UDP_BTH_AND_ICRC = 24
FORK = "mpiexec.hydra -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1"
CONFIG = "/tmp/configfs"
RXE0 = f"{CONFIG}/rdma_cm/rxe0"


def each_method(quick=None, slow=()):
    return pytest.mark.parametrize("method", some({name: [name] for name in ("cm", "ud", "oob")},
                                                  [quick], slow))


def sends(cluster):
    return cluster.switch.messages("DATA", where=lambda packet: packet.opcode == RC_SEND_ONLY)


def remove_address(guest, address):
    guest.run(f"ip address delete {address} dev eth0")
    guest.defer(f"ip address add {address} dev eth0 {'nodad' if ':' in address else ''}")


def drop_roce(cluster, where):
    return [cluster.switch.drop(kind, where=where, count=None) for kind in (None, "DATA")]


@each_method(slow=["oob"])
def test_job_nodes_share_only_ipv6(cluster, method):
    guests = cluster.guests(2, "native")
    remove_address(guests[1], f"{guests[1].ipv4}/24")

    mesh(guests, "pmi1", 2, f"--method {method}")

    assert {packet.source for packet in sends(cluster)} == {guest.ipv6 for guest in guests}


@each_method(slow=["cm", "ud"])
def test_job_nodes_have_only_link_local_addresses(cluster, method):
    guests = cluster.guests(2, "native")
    for guest in guests:
        remove_address(guest, f"{guest.ipv4}/24")
        remove_address(guest, f"{guest.ipv6}/64")

    mesh(guests, "pmi1", 2, f"--method {method}")

    assert {packet.source[:6] for packet in sends(cluster)} == {"fe80::"}


@each_method(slow=["cm"])
def test_job_ranks_of_a_node_on_separate_rails(cluster, method):
    guests = cluster.guests(2, "native")
    for guest in guests:
        guest.add_rxe()
        guest.defer("rdma link delete rxe1")

    _, qps = mesh(guests, "pmi1", 4, f"--method {method} --pattern alltoall", connect_timeout="10s")

    assert len(qps) == 12 and {qp["ifname"] for qp in qps} == {"rxe0", "rxe1"}
    assert Job(guests, "pmi1", 4, "job-write").wait().stdout.count("was written to") == 4


@each_method(quick="cm", slow=["ud"])
def test_job_on_a_fabric_that_carries_roce_only_on_a_vlan(cluster, method):
    guests = cluster.guests(2, "native")
    add_vlan(guests, 100)
    guests[1].run("ip link set eth0.100 mtu 1000")
    rules = drop_roce(cluster, lambda packet: packet.vlan is None)

    mesh(guests, "pmi1", 2, f"--method {method} --size 4000", connect_timeout="10s")

    assert sum(rule.hits for rule in rules)
    lengths = {int.from_bytes(packet.udp[4:6]) for packet in cluster.switch.messages("DATA")}
    assert max(lengths) == 512 + UDP_BTH_AND_ICRC


@pytest.mark.full
def test_job_network_setting_and_failure_name_addresses(cluster):
    guests = cluster.guests(2, "native")
    add_vlan(guests, 100)
    for network in ("eth0.100", "203.0.113.0/24"):
        cluster.switch.forget()
        mesh(guests, "pmi1", 2, "", network=network)
        assert {packet.vlan for packet in cluster.switch.messages() + sends(cluster)} == {100}

    drop_roce(cluster, None)
    job = Job(guests, "pmi1", 2, "cep-mesh --json --timeout 5")
    errors = " ".join(failure["error"] for failure in job.report()["failures"])
    job.wait(check=False)
    assert "tried 192.0.2.1 (eth0) to 192.0.2.2, 203.0.113.1 (eth0.100) to 203.0.113.2" in errors


@pytest.mark.full
def test_job_in_a_namespace_takes_only_its_own_addresses(cluster):
    """Soft-RoCE carries nothing for a macvlan, so only the choice can be checked."""
    guest = cluster.guest("native")
    guest.defer("ip netns delete pod")
    in_pod = f"ip netns exec pod {FORK} -n 2 cep-mesh -t 2 -o verbose=info"
    guest.run("ip netns add pod && ip -n pod link set lo up")

    errors = guest.run(in_pod, check=False).stderr
    assert "in this network namespace has any of its addresses: fe80" in errors

    guest.run("ip link add net1 link eth0 netns pod type macvlan mode bridge && "
              "ip -n pod address add 192.0.2.50/24 dev net1 && ip -n pod link set net1 up")
    guest.wait_until(f"grep -qs c000:0232 {GIDS}")
    errors = guest.run(in_pod, check=False).stderr
    assert errors.count(": 192.0.2.50 (net1)\n") == 2 and f"{guest.ipv4} " not in errors


@each_method(slow=["cm", "ud"])
def test_job_new_pairs_connect_after_an_address_has_come_back(cluster, method):
    first, second = guests = cluster.guests(2, "native")
    gid_index = f"grep -ls c000:0202 {GIDS} || true"
    first.run("touch /tmp/hold")
    job = Job(guests, "pmi1", 4, "job-rounds /tmp/hold", methods=method, keepalive="off",
              shared_memory="off")
    job.process.wait_for("round 1 done")
    before = second.run(gid_index).stdout

    second.run(f"ip address delete {second.ipv4}/24 dev eth0")
    second.wait_until(f"! grep -qs c000:0202 {GIDS}")
    second.run(f"ip address add {second.ipv4}/24 dev eth0")
    second.wait_until(f"grep -qs c000:0202 {GIDS}")
    assert second.run(gid_index).stdout != before
    cluster.switch.forget()
    first.run("rm /tmp/hold")

    assert "round 2 done" in job.wait().stdout
    assert {packet.source for packet in sends(cluster)} == {first.ipv4, second.ipv4}


@each_method(slow=["cm", "oob"])
def test_job_takes_the_sites_traffic_class(cluster, method):
    guests = cluster.guests(2, "ours")
    add_vlan(guests, 100, "egress-qos-map 2:3")
    for guest in guests:
        guest.run(f"mkdir {CONFIG} && mount -t configfs none {CONFIG} && mkdir {RXE0} && "
                  f"echo 104 > {RXE0}/ports/1/default_roce_tos")
        guest.defer(f"rmdir {RXE0} && umount {CONFIG}")

    mesh(guests, "pmi1", 2, f"--method {method}", network="eth0.100")

    packets = cluster.switch.messages("DATA") + cluster.switch.messages()
    assert {packet.traffic_class & ~3 for packet in packets} == {104}


@pytest.mark.full
def test_job_without_an_srq(cluster):
    """The CQ starts too small for seven peers, and has to grow."""
    guests = cluster.guests(2, "native")

    report, _ = mesh(guests, "pmi1", 8, "--pattern alltoall --messages 100", srq="off")

    assert report["pairs_delivered"] == 56


@pytest.mark.full
def test_job_names_the_limit_on_locked_memory(cluster):
    guest = cluster.guest("native")

    result = guest.run(f"ulimit -l 64; {FORK} -wdir /tmp -n 1 cep-mesh", user="nobody", check=False)

    assert "locked memory is limited to 64 KiB (ulimit -l)" in result.stderr


SLURM_CONF = """\
ClusterName=test
SlurmctldHost=node1(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
SlurmdParameters=config_overrides
StateSaveLocation=/tmp/slurm
SlurmdSpoolDir=/tmp/slurm
NodeName=node1 NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node1 Default=YES
"""


@pytest.mark.full
def test_job_under_slurm(cluster):
    guest = cluster.guest("native")
    guest.discard()
    for package in ("slurm-wlm-basic-plugins", "slurm-client", "slurmctld", "slurmd"):
        guest.run(f"cd {apt.unpacked(package)}/usr && "
                  'for part in $(ls | grep -v share); do cp -rsn "$PWD/$part" /usr; done')
    guest.run("mkdir -p /etc/slurm /tmp/slurm && cat > /etc/slurm/slurm.conf", stdin=SLURM_CONF)
    guest.run("ln -s slurmstepd-wlm /usr/sbin/slurmstepd")
    guest.serve("slurmctld-wlm -D").wait_for("Running as primary controller")
    guest.serve("slurmd-wlm -D")
    guest.wait_until("sinfo | grep -w idle")

    values = guest.run("srun --mpi=pmi2 -n 2 job-victim never")
    report = guest.run("srun --mpi=pmi2 -n 4 cep-mesh --json --pattern alltoall")
    plain = guest.run("srun -n 2 cep-mesh", check=False)

    assert plain.returncode and "add --mpi=pmix or --mpi=pmi2" in plain.stderr
    assert values.stdout.count("by pmi1") == 2 and not values.stderr
    assert json.loads(report.stdout)["ok"]
