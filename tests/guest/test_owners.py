# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Whose each connection is, and ending it."""

import signal

import pytest

from cep import SECOND, Driver, connect
from crowd import ALICE, BOB
from launcher import Job
from operator_tools import ask, idle_rping, rping_server, until
from rig.guest import eventually
from storage import Nfs, Nvme, prepare_target
from tiers import portable


@portable
def test_librdmacm_programs_are_named_and_can_be_disconnected(cluster):
    server, client = cluster.guests(2, "ours")
    serving = rping_server(server, 7000, ALICE)
    calling = idle_rping(client, server, 7000, BOB)
    pid = int(server.query("pidof rping"))

    listener, passive = sorted(ask(server, f"list --pid {pid} --owner rping", user=ALICE),
                               key=lambda cep: cep["state"] != "LISTEN")
    active, = ask(client, "list", user=BOB)
    assert (listener["uid"], listener["pending"], listener["local"]) == (ALICE, 0, "0.0.0.0:7000")
    assert (passive["uid"], passive["state"], passive["mtu"]) == (ALICE, "ESTABLISHED", 1024)
    assert (active["owner"], active["uid"], active["flags"]) == ("rping", BOB, ["ib_cm"])
    assert active["local"] == passive["peer"] != client.ipv4
    assert 0 < passive["age_us"] < listener["age_us"] and "remaining_us" not in active

    assert ask(server, "list", user=BOB) == ask(server, "kill --all", user=BOB, check=False) == []
    assert len(ask(server, "kill --port 7000 --dry-run")) == 1
    assert not cluster.switch.messages("DREQ")

    killed, = ask(server, f"kill --peer {client.ipv4}", user=ALICE)
    calling.signal(signal.SIGCONT)
    assert killed["local_id"] == passive["local_id"]
    for process in (serving, calling):
        process.wait_for("DISCONNECT EVENT")
    record, = ask(server, "history", user=ALICE)
    assert (record["cause"], record["owner"], record["pid"]) == ("KILLED", "rping", pid)


@pytest.mark.full
def test_both_native_ends_see_an_ordinary_disconnect(cluster):
    server, client = map(Driver, cluster.guests(2, "ours"))
    listener, active, spared = server.listen(), client.reach(server), client.reach(server)
    passive = connect(listener, active)
    connect(listener, spared)

    assert len(ask(client.guest, f"kill --qp {active.qp.qpn} --peer {server.guest.ipv4} "
                   f"--local {active.describe().local.text}")) == 1

    for cep in (active, passive):
        cep.expect("DISCONNECT_REQUEST")
        cep.disconnect()
    for cep in (active, passive):
        cep.expect("DISCONNECTED")
    assert spared.describe().state == "ESTABLISHED"


@pytest.mark.full
def test_storage_is_named_by_its_module(cluster):
    target, initiator = cluster.guests(2, "ours")
    prepare_target(target)
    nvme, nfs = both = [kind(cluster, target, initiator) for kind in (Nvme, Nfs)]
    for storage in both:
        storage.start_target()
        storage.connect()

    def owners(guest):
        ceps = ask(guest, "list --state listen,established")
        assert all("kernel" in cep["flags"] and "pid" not in cep for cep in ceps), ceps
        return {(cep["ip_port"], cep["state"], cep["owner"]) for cep in ceps}

    assert owners(initiator) == {(nvme.PORT, "ESTABLISHED", "nvme_rdma"),
                                 (nfs.PORT, "ESTABLISHED", "rpcrdma")}
    assert owners(target) == {(port, state, owner) for state in ("LISTEN", "ESTABLISHED")
                              for port, owner in ((nvme.PORT, "nvmet_rdma"), (nfs.PORT, "rpcrdma"))}
    assert ask(initiator, "list", user=ALICE) == []
    assert "rpcrdma has connections" in ask(initiator, "switch stock -n", check=False)["errors"]

    killed = {cep["local_id"] for cep in ask(initiator, "kill --owner nvme-rdma")}
    eventually(lambda: len({cep["local_id"] for cep in
                            ask(initiator, "list --owner nvme_rdma --state established")} - killed)
               == len(killed), "NVMe to connect again")
    initiator.wait_until(f"dd if={nvme.file} iflag=direct count=1")
    assert ask(initiator, "history --cause killed")[0]["owner"] == "nvme_rdma"
    for storage in both:
        storage.disconnect()


@pytest.mark.full
def test_a_job_shows_its_ranks_and_has_keepalive(cluster):
    guests = cluster.guests(2, "ours")
    guests[0].run("touch /tmp/hold")
    job = Job(guests, "pmi1", 2, "env SLURM_JOB_ID=8841 cep-mesh --json --hold /tmp/hold")
    assert job.report()["ok"]

    for rank, guest in enumerate(guests):
        cep, = until(guest, "list --job 8841 --state established")
        assert (cep["owner"], cep["rank"], cep["keepalive_us"]) == ("cep-mesh", rank, 47 * SECOND)
    guests[0].run("rm /tmp/hold")
    job.wait()
