# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What doctor, ping and probe conclude from staged evidence."""

import re

import pytest

HCA = "sys/class/infiniband/hca0/ports/1"
HARDWARE_ADDRESS = "80:00:00:48:fe:80:00:00:00:00:00:00:00:00:00:00:00:00:00:02"
BROADCAST = "00:ff:ff:ff:ff:12:40:1b:{}:00:00:00:00:00:00:ff:ff:ff:ff".format
INFINIBAND = {
    "sys/class/infiniband/hca0/node_type": "1: CA",
    f"{HCA}/state": "4: ACTIVE",
    f"{HCA}/link_layer": "InfiniBand",
    f"{HCA}/lid": "0x1",
    f"{HCA}/sm_lid": "0x9",
    f"{HCA}/gids/0": "fe80:0000:0000:0000:0000:0000:0000:0002",
    f"{HCA}/pkeys/0": "0xffff",
    f"{HCA}/pkeys/1": "0x0000",
    f"{HCA}/pkeys/2": "0x8002",
    "sys/class/net/ib0/broadcast": BROADCAST("ff:ff"),
    "sys/class/net/ib0/address": HARDWARE_ADDRESS,
    "sys/class/net/ib9/broadcast": BROADCAST("80:09"),
    "sys/class/net/ib9/address": HARDWARE_ADDRESS[:-1] + "3",
}


@pytest.fixture
def subnet(stage):
    stage.write(INFINIBAND)
    return stage


def assert_match(found, *patterns):
    assert len(found) == len(patterns), found
    for text, pattern in zip(found, patterns):
        assert re.search(pattern, text), found


def test_a_healthy_host_draws_no_warning(subnet):
    assert subnet.warnings() == []
    assert "causes" not in subnet.ask("probe lid:26")
    port, = subnet.ask("ports hca0")
    assert [(each["type"], each["address"]) for each in port["addresses"]] == [
        ("LID", "lid:1"), ("GID", "gid:fe80::2"), ("IPoIB", "203.0.113.2")]


def test_doctor_explains_the_last_day(busy):
    assert_match(
        busy.warnings(),
        r"^port 7000: .* either it was stopped, or too busy \(1 waiting now, for rping/41\)",
        r"^192.0.2.3: loss in one direction: .* \(at .*, for \\x1b\[2J/9\)",
        r"^192.0.2.9: no answer: either .*, or its answers are lost \(40 times, last at",
        r"^port 7471: rdma_listen\(\) failed with EINVAL .* holds the port: holder/50 .*server/70")
    assert_match(busy.warnings("--since 1h"), "port 7000", "port 7471")
    assert "192.0.2.7: no answer to keepalive" in busy.warnings("--since 4d")[-1]


@pytest.mark.parametrize("status, stopped", [("41 (rping) T 1", True), ("41 (a) S b) t 1", True),
                                             ("41 (a) T b) S 1", False)])
def test_doctor_tells_a_stopped_server_from_a_busy_one(busy, status, stopped):
    busy.write({"proc/41/stat": status})

    assert_match(busy.warnings("--since now"),
                 r"the listener rping/41 is stopped \$ kill -CONT 41" if stopped else "too busy")


@pytest.mark.parametrize("entries, refusals, full", [(1024, 3, True), (1024, 0, False),
                                                     (900, 3, False)])
def test_doctor_reads_the_neighbour_table(stage, entries, refusals, full):
    stage.write({"proc/sys/net/ipv6/neigh/default/gc_thresh3": "1024",
                 "proc/net/stat/ndisc_cache": "entries allocs table_fulls\n"
                 f"{entries:08x} 00000007   {refusals:08x}\n{entries:08x} 00000007   00000000\n"})

    assert_match(stage.warnings(), *[r"ipv6 .* is full, at 1024 .*gc_thresh3=16384"] * full)


@pytest.mark.parametrize("port, causes", [
    (9, ["requests do not reach a CM there", "answers are lost on the way back"]),
    (10, ["is stopped", "too busy"]),
    (11, ["too many neighbours"]),
    (12, ["host is down", "ARP or neighbour discovery is lost"]),
])
def test_ping_gives_every_cause_that_fits(stage, port, causes):
    assert_match(stage.ask(f"probe 192.0.2.1:{port}")["causes"], *causes)
    _, *rows = stage.rows(f"probe 192.0.2.1:{port}")
    assert_match(rows[:len(causes)], *(["^either: ", "^or: "] if causes[1:] else ["^cause: "]))


def test_a_repeated_failure_is_explained_once(stage):
    assert stage.run("ping 192.0.2.1:11 --count 3").stdout.count("cause:") == 1
    assert all("causes" in each for each in stage.ask("ping 192.0.2.1:11 --count 3"))


@pytest.mark.parametrize("state, sm_lid, words", [
    ("2: INIT", "0x0", "no subnet manager has found the port"),
    ("2: INIT", "0x9", "stuck in INIT: the subnet manager at LID 9"),
    ("3: ARMED", "0x9", "stuck in ARMED"),
])
def test_a_port_that_is_not_active(subnet, state, sm_lid, words):
    subnet.write({f"{HCA}/state": state, f"{HCA}/sm_lid": sm_lid})
    subnet.variables["SA"] = "gone"

    assert_match(subnet.warnings(), f"^hca0/1: {words}")
    assert_match(subnet.ask("ping lid:26")[0]["causes"], f"^hca0/1: {words}")


def test_a_silent_or_slow_sa(subnet):
    subnet.variables["SA"] = "silent"
    assert_match(subnet.warnings(), "did not answer .* either there is no subnet manager")
    assert_match(subnet.ask("probe lid:26")["causes"], "no subnet manager", "is slow")
    subnet.variables["SA"] = "slow"
    assert_match(subnet.warnings(), "the subnet administrator is slow")


def test_wrong_pkeys(subnet):
    assert_match(subnet.ask("probe lid:26 --pkey 0x8005")["causes"],
                 "no port here is in partition 0x8005; the P_Keys are 0xffff, 0x8002$")
    assert subnet.ask("probe lid:30")["fix"].endswith("--pkey 0x8002")
    assert_match(subnet.ask("probe lid:31")["causes"], "no active port", "P_Key is wrong")
    assert "P_Key" in subnet.ask("probe 203.0.113.1:12")["causes"][-1]

    subnet.write({f"{HCA}/pkeys/0": "0x7fff", f"{HCA}/pkeys/2": "0x0002",
                  "sys/class/net/ib0.8005/broadcast": BROADCAST("80:05"),
                  "sys/class/net/ib0.8005/address": HARDWARE_ADDRESS})
    assert_match(subnet.warnings(), "^hca0/1: a full member of no partition",
                 "^ib0.8005: wrong P_Key: hca0/1 is not in partition 0x8005")
